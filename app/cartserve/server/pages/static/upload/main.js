import { Problem, address, api, formWith } from "../common/api.js";
import { all, byId, fill } from "../common/dom.js";
import { showMessages } from "../common/labels.js";
import { count, counted } from "../common/numbers.js";
import { checkFile, isStale, onPicked, showPicked } from "../common/picker.js";
import { attempt, latestOnly, withWayOut } from "../common/problems.js";
import { READING_FIELDS, checkControls } from "../common/reading.js";
import { showColumns, unreadableColumns } from "./columns.js";
import { changesBetween, stateLike, untouchedState } from "./earlier.js";
import { showApplicable, showOptions, showOthers } from "./options.js";
import { asJson } from "./settings.js";
import { ROLES, bareFields, freshState, requestOf, takeClasses, takeNames } from "./state.js";

const RENAMING = ["encoding", "separator", "sheet", "header_row", "skip_rows", "column_names"];
const REREADING = [...READING_FIELDS, ...ROLES, "task", "criterion", "independent_rows", "timezone", "guess_missing", "case_sensitive"];
const OTHER_TABLES = ["test_file", "validation_file"];
const MOST_READINGS = 3;

const form = byId("upload");
const nextSignal = latestOnly();
const earlier = byId("earlier") && JSON.parse(byId("earlier").dataset.model);
let state = history.state ? { ...freshState(), ...history.state } : earlier ? stateLike(earlier, form) : freshState();
let namesReadWith; // The file and options that `state.names` came from.
let reading = Promise.resolve();
let hasFailed = false; // The last reading.

/** Beside `like`, only what differs from the form as it was first filled in. */
function fieldsToSend(fieldsOf = requestOf) {
  let fields = fieldsOf(state);
  if (earlier) {
    const confirmed = state.confirmsSkipped && fields.skip_rows && { skip_rows: fields.skip_rows };
    fields = { ...changesBetween(fieldsOf(untouchedState(earlier, form)), fields), ...confirmed, like: earlier.id };
  }
  return { ...fields, hyperparameters: fields.hyperparameters && asJson(fields.hyperparameters) };
}

const say = (text) => fill(byId("state"), text);

/** A browser may drop a state that holds a file. */
const remember = () => history.replaceState({ ...state, file: null, isRead: false }, "");

function summary({ file, picked, preview }) {
  if (picked && !file) return `Choose ${picked.name} again to go on with these choices.`;
  if (hasFailed) return "The file could not be read with these choices.";
  if (!preview) return earlier && !file ? "Choose the new table." : "";
  const size = `${counted(preview.columns.length, "column")} and ${counted(preview.rows, "row")}`;
  if (!preview.task) return `${size}.`;
  const kind = preview.classes ? counted(preview.classes.length, "class", "classes") : "a number";
  return `${size}, ${count(preview.labelled_rows)} with a label, for ${kind}.`;
}

/** What was typed into a control stays. */
function show() {
  showPicked(state.file);
  showOptions(form, state, edit);
  showOthers(state, change);
  for (const control of all("[name]", form)) {
    const value = state.typed[control.name] ?? "";
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (isOffered && control.value !== value) control.value = value;
  }
  showColumns(form, state, change);
  say(summary(state));
  byId("read").classList.toggle("stale", hasFailed);
  byId("stale").hidden = !hasFailed;
  const nUnreadable = unreadableColumns(state).length;
  fill(byId("trouble"), nUnreadable > 0 && `${counted(nUnreadable, "column")} cannot be read.`);
  remember();
}

/** Choices name columns, so after a change that can rename those, the names are read first. */
async function readTable(signal) {
  const preview = (fields) => api("/preview", { method: "POST", body: formWith(state.file, fields), signal });
  await checkFile(state.file);
  const source = JSON.stringify(RENAMING.map((name) => state.typed[name]));
  let sent;

  async function read(fields) {
    state.preview = await preview(fields);
    sent = JSON.stringify(fields);
    takeClasses(state);
  }

  if (namesReadWith !== source) {
    // The earlier request helps to find the header, but may name a column that this file lacks.
    const readBare = () => read(bareFields(state));
    await (earlier ? read(fieldsToSend(bareFields)).catch(readBare) : readBare()).catch((problem) => {
      if (!signal.aborted) state.preview = null;
      throw problem;
    });
    takeNames(state, state.preview.columns.map(({ name }) => name));
    namesReadWith = source;
  }
  // What is sent depends on the classes that were read, which can depend on what was sent.
  for (let round = 0; round < MOST_READINGS && sent !== JSON.stringify(fieldsToSend()); round += 1) await read(fieldsToSend());
  state.isRead = true;
}

function reread() {
  if (!state.file) return show();
  const signal = nextSignal();
  state.isRead = false;
  say("Reading the file…");
  reading = attempt("problem", async () => {
    try {
      await readTable(signal);
    } catch (problem) {
      if (signal.aborted) return;
      const mayBeCriterion = state.typed.criterion && problem.column === state.typed.target;
      throw mayBeCriterion
        ? withWayOut(problem, "Use the usual criterion", () => change((own) => { own.typed.criterion = ""; }))
        : withWayOut(problem, "Read it again", reread);
    } finally {
      if (!signal.aborted) {
        hasFailed = !state.isRead;
        show();
      }
    }
  }, form);
}

function edit(apply) {
  apply(state);
  state.requestKey = null;
}

function change(apply) {
  edit(apply);
  reread();
}

/**
 * Only the same file, or one that was corrected on disk, keeps its choices. The rows of a corrected
 * one may have moved, so none is skipped unasked. Back on this page, the name alone tells. Training
 * again is meant for another file, so there all choices stay.
 */
async function takeFile(file) {
  nextSignal();
  const { name, size, lastModified } = file;
  const isSame = JSON.stringify(state.picked) === JSON.stringify({ name, size, lastModified });
  const isBack = !state.file || state.wasSent;
  const isCorrected = !isSame && state.picked?.name === name && (isBack || (await isStale(state.file)));
  if (!isSame) edit((own) => { own.confirmsSkipped = false; });
  if (isCorrected && !earlier) state.typed.skip_rows = "";
  else if (state.picked && !isSame && !earlier) state = freshState();
  Object.assign(state, { file, picked: { name, size, lastModified }, isRead: false, wasSent: false });
  hasFailed = false;
  namesReadWith = undefined;
  show();
  reread();
}

async function submit() {
  state.requestKey ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const body = formWith(state.file, fieldsToSend());
  for (const part of OTHER_TABLES) for (const table of byId(part).files) body.set(part, table);
  return api("/models", { method: "POST", body, headers: { "Idempotency-Key": state.requestKey } });
}

async function latestReading() {
  for (let awaited; awaited !== reading;) await (awaited = reading);
}

async function train() {
  await checkFile(state.file);
  if (hasFailed) reread(); // What is sent depends on what was read.
  await latestReading();
  if (!state.isRead) return;
  checkControls(form);
  if (!state.names.includes(state.typed.target)) throw new Problem("Choose the `target`.");
  say("Sending the table…");
  const isRetry = state.requestKey !== null;
  let model = await submit();
  if (isRetry && model.status === "failed") {
    state.requestKey = null;
    model = await submit();
  }
  state.wasSent = true;
  remember();
  location.assign(address(`/ui/models/${model.id}`));
}

function takeTyped({ target: { name, value } }) {
  if (name && (state.typed[name] ?? "") !== value) edit((own) => { own.typed[name] = value; });
}

form.addEventListener("input", takeTyped);
form.addEventListener("change", (event) => {
  takeTyped(event);
  if (OTHER_TABLES.includes(event.target.id)) state.requestKey = null;
  if (REREADING.includes(event.target.name)) reread();
  else showApplicable(form, state);
  remember();
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("train").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  await attempt("problem", train, form);
  target.disabled = false;
  say(summary(state));
});
showMessages();
show();
if (earlier) for (const part of all("details", form)) part.open = all("input, select", part).some((control) => control.value);
onPicked(takeFile);
