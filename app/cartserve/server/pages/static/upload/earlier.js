import { readingOptions } from "../common/reading.js";
import { ROLES, SIZES, choose, costKey, freshState, leavesField } from "./state.js";

const TYPED_AS_IS = [
  ...[...ROLES, "task", "name", "description", "algorithm", "independent_rows", "positive_class", "timezone"],
  ...["decimal", "date_order", "separator", "ragged_rows", "sheet", "encoding", "header_row"],
];
const TYPED_LISTS = ["missing_values", "skip_rows", "column_names"];
const USUAL = { algorithm: "tree", ragged_rows: "refuse", independent_rows: false, leaf_model: "constant" };
const KEPT_BY_KEY = ["ordered", "case_sensitive"];

/** Types the value into its control, and tells whether that can hold it. */
function type(state, form, name, value) {
  const [control, text] = [form.elements[name], value === USUAL[name] ? "" : String(value)];
  const hasOwnOptions = control.options && !ROLES.includes(name) && name !== "positive_class";
  const fits = hasOwnOptions ? [...control.options].some((option) => option.value === text) : !control.min || value >= Number(control.min);
  if (fits) state.typed[name] = text;
  return fits;
}

/** An item that holds a separator, say, would not come back from the field as it went in. */
function typeList(state, name, items) {
  const text = items.join("; ");
  const fits = JSON.stringify(readingOptions({ [name]: text })[name]?.map(String)) === JSON.stringify(items.map(String));
  if (fits) state.typed[name] = text;
  return fits;
}

function takeHyperparameter(state, form, name, value, { algorithm = "tree" }) {
  if (name === "monotonic") {
    for (const [column, limit] of Object.entries(value)) choose(state, column, { limit: limit ? String(limit) : "" });
    return true;
  }
  if (name === leavesField(algorithm)) return type(state, form, "leaf_budget", value);
  return [...SIZES, "leaf_model", "criterion"].includes(name) && type(state, form, name, value);
}

/** Tells whether the form has a place for the field. */
function takeField(state, form, name, value) {
  if (TYPED_AS_IS.includes(name)) return type(state, form, name, value);
  const entries = Object.entries(value);
  if (name === "ignore") value.forEach((column) => choose(state, column, { type: "ignore" }));
  else if (name === "column_types") entries.forEach(([column, own]) => choose(state, column, { type: own }));
  else if (name === "missing_values" && !Array.isArray(value)) entries.forEach(([column, markers]) => choose(state, column, { markers }));
  else if (name === "missing_values" && !value.length) state.keepsSentinels = true;
  else if (name === "costs") {
    for (const [truth, byAnswer] of entries) {
      for (const [answer, cost] of Object.entries(byAnswer)) state.costs.set(costKey(truth, answer), String(cost));
    }
  } else return TYPED_LISTS.includes(name) && typeList(state, name, value);
  return true;
}

/** The columns that the earlier table is known to have had. */
function expectedTable(state, { task, classes, features }) {
  const known = new Map(features.map((feature) => [feature.name, feature]));
  const names = new Set([...known.keys(), ...ROLES.map((role) => state.typed[role]).filter(Boolean), ...state.columns.keys()]);
  return { task, classes, warnings: [], columns: [...names].map((name) => ({ name, ...known.get(name), missing: null, levels: null, low: null })) };
}

/** The form, filled in with an earlier model's request. What it has no control for is kept as it is. */
export function stateLike(model, form) {
  const state = freshState();
  const { hyperparameters, ignore, ...fields } = { target: model.target, ...model.request };
  for (const [field, value] of Object.entries({ ...fields, ignore: ignore ?? [] })) {
    if (KEPT_BY_KEY.includes(field)) state.others.push(...Object.entries(value).map(([key, own]) => ({ field, key, value: own })));
    else if (!takeField(state, form, field, value)) state.others.push({ field, value });
  }
  for (const [key, value] of Object.entries(hyperparameters ?? {})) {
    if (value !== null && !takeHyperparameter(state, form, key, value, fields)) state.others.push({ field: "hyperparameters", key, value });
  }
  state.expected = expectedTable(state, model);
  return state;
}
