import { Problem, address, api, formWith } from "../common/api.js";
import { all, byId, fill } from "../common/dom.js";
import { count, counted } from "../common/numbers.js";
import { checkFile, isStale, onPicked, showPicked } from "../common/picker.js";
import { attempt, latestOnly } from "../common/problems.js";
import { READING_FIELDS, checkControls, readingOptions } from "../common/reading.js";
import { showColumns } from "./columns.js";
import { showApplicable, showOptions } from "./options.js";
import { ROLES, freshState, tableFields, takeNames, trainingFields } from "./state.js";

const RENAMING = ["encoding", "separator", "sheet", "header_row", "skip_rows", "column_names"];
const REREADING = [...READING_FIELDS, ...ROLES, "task", "independent_rows"];

const form = byId("upload");
const nextSignal = latestOnly();
let state = history.state ?? freshState();
let namesReadWith; // The file and options that `state.names` came from.
let reading = Promise.resolve();

const say = (text) => fill(byId("state"), text);

function summary({ file, picked, preview }) {
  if (picked && !file) return `Choose ${picked.name} again to go on with these choices.`;
  if (!preview) return "";
  const size = `${counted(preview.columns.length, "column")} and ${counted(preview.rows, "row")}`;
  if (!preview.task) return `${size}.`;
  const kind = preview.classes ? counted(preview.classes.length, "class", "classes") : "a number";
  return `${size}, ${count(preview.labelled_rows)} with a label, for ${kind}.`;
}

/** Controls that are made anew keep the focus, and what was typed into the others stays. */
function show() {
  const focused = document.activeElement.ariaLabel;
  showPicked(state.file);
  showOptions(form, state, edit);
  for (const control of all("[name]", form)) {
    const value = state.typed[control.name] ?? "";
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (isOffered && control.value !== value) control.value = value;
  }
  showColumns(form, state, change);
  say(summary(state));
  if (focused && !form.contains(document.activeElement)) {
    all("[aria-label]", form).find((control) => control.ariaLabel === focused)?.focus();
  }
}

/** Choices name columns, so after a change that can rename those, the names are read first. */
async function readTable(signal) {
  const preview = (fields) => api("/preview", { method: "POST", body: formWith(state.file, fields), signal });
  await checkFile(state.file);
  const [bare, source] = [readingOptions(state.typed), JSON.stringify(RENAMING.map((name) => state.typed[name]))];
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
}

function reread() {
  if (!state.file) return show();
  const signal = nextSignal();
  say("Reading the file…");
  reading = attempt("problem", () => readTable(signal).finally(() => signal.aborted || show()), form);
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
 * one may have moved, so none is skipped unasked.
 */
async function takeFile(file) {
  nextSignal();
  const { name, size, lastModified } = file;
  const isSame = JSON.stringify(state.picked) === JSON.stringify({ name, size, lastModified });
  const isCorrected = state.file?.name === name && (await isStale(state.file));
  if (isCorrected) edit((own) => { own.typed.skip_rows = ""; });
  else if (state.picked && !isSame) state = freshState();
  Object.assign(state, { file, picked: { name, size, lastModified } });
  namesReadWith = undefined;
  show();
  reread();
}

async function submit() {
  state.requestKey ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const body = formWith(state.file, trainingFields(state));
  return api("/models", { method: "POST", body, headers: { "Idempotency-Key": state.requestKey } });
}

async function train() {
  await reading;
  await checkFile(state.file);
  checkControls(form);
  if (state.preview && !state.names.includes(state.typed.target)) throw new Problem("Choose the `target`.");
  say("Sending the table…");
  const isRetry = state.requestKey !== null;
  let model = await submit();
  if (isRetry && model.status === "failed") {
    state.requestKey = null;
    model = await submit();
  }
  history.replaceState({ ...state, file: null }, ""); // A browser may drop a state that holds a file.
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
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("train").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  await attempt("problem", train, form);
  target.disabled = false;
  say(summary(state));
});
show();
onPicked(takeFile);
