import { Problem, address, api, formWith } from "../common/api.js";
import { all, byId, fill } from "../common/dom.js";
import { count, counted } from "../common/numbers.js";
import { checkFile, isStale, onPicked, showPicked } from "../common/picker.js";
import { attempt, latestOnly, withWayOut } from "../common/problems.js";
import { READING_FIELDS, checkControls } from "../common/reading.js";
import { showColumns, unreadableColumns } from "./columns.js";
import { stateLike } from "./earlier.js";
import { showApplicable, showOptions, showOthers } from "./options.js";
import { ROLES, bareFields, freshState, tableFields, takeClasses, takeNames, trainingFields } from "./state.js";

const RENAMING = ["encoding", "separator", "sheet", "header_row", "skip_rows", "column_names"];
const REREADING = [...READING_FIELDS, ...ROLES, "task", "independent_rows", "timezone"];

const form = byId("upload");
const nextSignal = latestOnly();
const earlier = byId("earlier") && JSON.parse(byId("earlier").dataset.model);
const firstState = () => (earlier ? stateLike(earlier, form) : freshState());
let state = history.state ? { ...freshState(), ...history.state } : firstState();
let namesReadWith; // The file and options that `state.names` came from.
let reading = Promise.resolve();
let hasFailed = false; // The last reading.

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
  const [bare, source] = [bareFields(state), JSON.stringify(RENAMING.map((name) => state.typed[name]))];
  const hasNewNames = namesReadWith !== source;
  if (hasNewNames) {
    const first = await preview(bare).catch((problem) => {
      if (!signal.aborted) state.preview = null;
      throw problem;
    });
    takeNames(state, first.columns.map(({ name }) => name));
    [state.preview, namesReadWith] = [first, source];
  }
  const fields = tableFields(state);
  if (!hasNewNames || JSON.stringify(fields) !== JSON.stringify(bare)) state.preview = await preview(fields);
  takeClasses(state);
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
      if (!signal.aborted) throw withWayOut(problem, "Read it again", reread);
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
 * one may have moved, so none is skipped unasked. Back on this page, the name alone tells.
 */
async function takeFile(file) {
  nextSignal();
  const { name, size, lastModified } = file;
  const isSame = JSON.stringify(state.picked) === JSON.stringify({ name, size, lastModified });
  const isBack = !state.file || state.wasSent;
  const isCorrected = !isSame && state.picked?.name === name && (isBack || (await isStale(state.file)));
  if (isCorrected) edit((own) => { own.typed.skip_rows = ""; });
  else if (state.picked && !isSame) state = firstState();
  Object.assign(state, { file, picked: { name, size, lastModified }, isRead: false, wasSent: false });
  hasFailed = false;
  namesReadWith = undefined;
  show();
  reread();
}

async function submit() {
  state.requestKey ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const body = formWith(state.file, trainingFields(state));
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
show();
if (earlier) for (const part of all("details", form)) part.open = all("input, select", part).some((control) => control.value);
onPicked(takeFile);
