import { all, element, fill } from "./dom.js";

/** What the pages call the API's fields. */
export const FIELD_LABELS = {
  missing_values: "Values that mean missing",
  decimal: "Decimal mark",
  date_order: "Order of dates",
  separator: "Separator",
  header_row: "Header row",
  skip_rows: "Rows to skip",
  ragged_rows: "Rows of another length",
  column_names: "Column names",
  sheet: "Sheet",
  encoding: "Encoding",
  timezone: "Time zone",
  target: "Column to predict",
  task: "Task",
  name: "Name",
  description: "Description",
  algorithm: "Kind of model",
  max_depth: "Greatest depth",
  leaf_budget: "Most leaves",
  max_leaf_nodes: "Most leaves",
  leaf_model: "Leaves hold",
  min_samples_leaf: "Fewest rows in a leaf",
  interactions: "Pairs of columns",
  n_estimators: "Trees or rounds",
  criterion: "Criterion",
  tweedie_power: "Tweedie power",
  guess_missing: "Numbers such as -999",
  group: "Group column",
  time: "Time column",
  weight: "Weight column",
  independent_rows: "Copies, groups and drift",
  costs: "Costs of wrong answers",
  monotonic: "Monotonic limits",
  threshold: "Threshold",
  ordered: "Ordered categories",
  case_sensitive: "Columns where case counts",
  positive_class: "Positive class",
  column_types: "Read as",
  ignore: "Leave out",
  by: "Score by column",
  by_edges: "Bands start at",
  reference: "Reference group",
  key: "Key column",
};

const VALUE_LABELS = {
  regression: "A number",
  classification: "Classes",
  number: "Numbers",
  category: "Categories",
  datetime: "Dates or times",
  text: "Text",
  skip: "Skip them",
  pad: "Pad short ones",
  poisson: "A count",
  day_first: "Day first",
  month_first: "Month first",
  json: "JSON",
  onnx: "ONNX",
  rules: "Rules",
};

/** Advice that the form has no field for, and what stands in its place. */
const REWORDINGS = [
  [/^In `data`, row 0, column/, "In"],
  [/^In `(file|data)`, (\w)/, (whole, field, letter) => letter.toUpperCase()],
  [/^`(file|data)`/, "The file"],
  [/`file`/g, "the file"],
  [/`test_file`/g, "the table to score on"],
  [/`validation_file`/g, "the table to prune on"],
  [/ To keep it as a value, set `guess_missing` to false\./, ""],
  [/give it in `ordered`/, "choose `ordered` under `column_types`"],
  [/ because [0-9a-f]{32} left them out of its own file\..*/, ", as they were from the earlier model’s own file."],
  [/ Set `case_sensitive` to false for the column to merge them\./, ""],
  [/Name it in `column_types` to keep it/, "Choose its type under “Read as” to keep it"],
  [/list it in `ignore`/, "leave it out"],
  [/set `independent_rows`/, "say so under `independent_rows`"],
  [/, or send an empty list there for a group of each number/, ""],
  [/ If it is a real class, list it in `new_classes`\./, ""],
  [/"(day_first|month_first)"/g, "`$1`"],
];

const API_NAME = /`(?:hyperparameters\.)?(\w+)(?:\.\w+)*`/g;

export const labelOf = (name) =>
  (Object.hasOwn(FIELD_LABELS, name) ? FIELD_LABELS[name] : Object.hasOwn(VALUE_LABELS, name) && VALUE_LABELS[name]) || null;

/** A message of the API, in the form's words. */
export function inLabels(message) {
  const reworded = REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), message);
  return reworded.replace(API_NAME, (whole, name) => `“${labelOf(name) ?? whole.slice(1, -1)}”`).replace(/`([^`]*)`/g, "“$1”");
}

/** The same for the messages that a page came with. */
export function showMessages() {
  for (const place of all("[data-message]")) fill(place, inLabels(place.textContent));
}

/** A text about the API's own names, which then stand as code. */
export const inCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

export const fieldsNamedIn = (message) => [...message.matchAll(API_NAME)].map((match) => match[1]);

/** The service takes names that differ only in case or spacing for one. */
export const spellingKey = (name) => String(name).normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();

/** So it does with classes, of which 1 and 1.0 are one too. */
export const isSameClass = (one, other) => spellingKey(one) === spellingKey(other) || Number(String(one)) === Number(String(other));
