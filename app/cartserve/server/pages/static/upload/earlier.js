// Training again. The API takes the earlier request by itself, and is sent only what was changed.
import { spellingKey } from "../common/labels.js";
import { itemsOf, readingOptions } from "../common/reading.js";
import { SETTINGS } from "./settings.js";
import { ROLES, choose, costKey, freshState, leavesField } from "./state.js";

const TYPED_AS_IS = [
  ...[...ROLES, "task", "name", "description", "algorithm", "independent_rows", "positive_class", "threshold", "timezone"],
  ...["decimal", "date_order", "separator", "ragged_rows", "sheet", "encoding", "header_row", "guess_missing"],
];
const TYPED_LISTS = ["missing_values", "skip_rows", "column_names"];
const USUAL = { algorithm: "tree", ragged_rows: "refuse", independent_rows: false, guess_missing: true, leaf_model: "constant" };
const OVERRIDDEN_BY_KEY = ["hyperparameters", "column_types", "case_sensitive", "ordered"];

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Types the text into its control, and tells whether that can hold it. */
function type(state, form, name, value, text = value === USUAL[name] ? "" : String(value)) {
  const control = form.elements[name];
  const hasOwnOptions = control.options && !ROLES.includes(name) && name !== "positive_class";
  const fits = hasOwnOptions ? [...control.options].some((option) => option.value === text) : !control.min || value >= Number(control.min);
  if (fits) state.typed[name] = text;
  return fits;
}

/** An item that holds a separator, say, would not come back from the field as it went in. */
function typeList(state, name, items) {
  const text = items.join("; ");
  const fits = isSame(readingOptions({ [name]: text })[name]?.map(String), items.map(String));
  if (fits) state.typed[name] = text;
  return fits;
}

function comesBack({ read, write }, value) {
  try {
    return isSame(read(write(value)), value) || write(read(write(value))) === value;
  } catch {
    return false;
  }
}

function takeHyperparameter(state, form, name, value, { algorithm = "tree" }) {
  if (name === "monotonic") {
    for (const [column, limit] of Object.entries(value)) choose(state, column, { limit: limit ? String(limit) : "" });
    return true;
  }
  if (name === leavesField(algorithm)) return type(state, form, "leaf_budget", value);
  const setting = SETTINGS.get(name);
  return Boolean(setting) && comesBack(setting, value) && type(state, form, name, value, value === USUAL[name] ? "" : setting.write(value));
}

function takeCase(state, column, counts) {
  if (!counts) choose(state, column, { foldsCase: true });
  else if (isSame(itemsOf(column, ";"), [column])) state.typed.case_sensitive = [state.typed.case_sensitive, column].filter(Boolean).join("; ");
  else state.others.push({ field: "case_sensitive", key: column, value: counts });
}

/** Tells whether the form has a place for the field. */
function takeField(state, form, name, value) {
  if (TYPED_AS_IS.includes(name)) return type(state, form, name, value);
  const entries = Object.entries(value);
  if (name === "ignore") value.forEach((column) => choose(state, column, { type: "ignore" }));
  else if (name === "column_types") entries.forEach(([column, own]) => choose(state, column, { type: own }));
  else if (name === "ordered") entries.forEach(([column, order]) => choose(state, column, { order }));
  else if (name === "case_sensitive") entries.forEach((entry) => takeCase(state, ...entry));
  else if (name === "missing_values" && !Array.isArray(value)) entries.forEach(([column, markers]) => choose(state, column, { markers }));
  else if (name === "costs") {
    for (const [truth, byAnswer] of entries) {
      for (const [answer, cost] of Object.entries(byAnswer)) state.costs.set(costKey(truth, answer), String(cost));
    }
  } else return TYPED_LISTS.includes(name) && typeList(state, name, value);
  return true;
}

/** The columns that the earlier table is known to have had. */
function expectedTable(state, { task, classes, features }) {
  const asked = [...ROLES.map((role) => state.typed[role]).filter(Boolean), ...state.columns.keys()];
  const asAsked = (name) => (asked.includes(name) ? name : asked.find((each) => spellingKey(each) === spellingKey(name)) ?? name);
  const known = new Map(features.map((feature) => [asAsked(feature.name), feature]));
  const names = new Set([...known.keys(), ...asked]);
  return { task, classes, warnings: [], columns: [...names].map((name) => ({ ...known.get(name), name, missing: null, levels: null, low: null })) };
}

/** The form, filled in with an earlier model's request. What it has no control for is kept as it is. */
export function stateLike(model, form) {
  const state = freshState();
  const { hyperparameters, ignore, ...fields } = { target: model.target, ...model.request };
  for (const [field, value] of Object.entries({ ...fields, ignore: ignore ?? [] })) {
    if (!takeField(state, form, field, value)) state.others.push({ field, value });
  }
  for (const [key, value] of Object.entries(hyperparameters ?? {})) {
    if (value !== null && !takeHyperparameter(state, form, key, value, fields)) state.others.push({ field: "hyperparameters", key, value });
  }
  state.expected = expectedTable(state, model);
  return state;
}

/** The same form as it would be with every column that it names in the file, and nothing ruled out. */
export function untouchedState(model, form) {
  const state = stateLike(model, form);
  return { ...state, names: state.expected.columns.map(({ name }) => name), expected: null };
}

/** Lists and maps are compared whatever their order, which follows the file's columns. */
function inOrder(name, value) {
  if (name === "ignore") return value?.toSorted();
  const isMap = typeof value === "object" && value !== null && !Array.isArray(value);
  return isMap ? Object.keys(value).sort().map((key) => [key, inOrder(null, value[key])]) : value === "" ? undefined : value;
}

/** What turns the fields `before` into those `after`. Null drops one. */
export function changesBetween(before, after, byKey = OVERRIDDEN_BY_KEY) {
  const [old, now] = [before, after].map((fields) => new Map(Object.entries(fields ?? {})));
  const changed = [...new Set([...old.keys(), ...now.keys()])].filter((name) => !isSame(inOrder(name, old.get(name)), inOrder(name, now.get(name))));
  return Object.fromEntries(changed.map((name) => {
    if (byKey.includes(name) && now.get(name)) return [name, changesBetween(old.get(name), now.get(name), [])];
    return [name, now.get(name) === "" ? null : now.get(name) ?? null];
  }));
}
