import { readingOptions } from "../common/reading.js";

export const ROLES = ["target", "group", "time", "weight"];
const SIZES = ["max_depth", "min_samples_leaf", "n_estimators"];

/**
 * All that the form knows. But for the file it is plain data, so the browser's history can hold it.
 *
 * Choices go by a column's name. One for a name that the table now lacks rests until that is back.
 */
export function freshState() {
  return {
    file: null,
    picked: null, // The file's name, size and time.
    typed: {}, // What each named control holds.
    columns: new Map(), // To { type, limit, markers, foldsCase }.
    costs: new Map(), // From the JSON of a true class and an answer.
    keepsSentinels: false,
    names: [], // The columns as last read, and the sheet that they came from.
    sheet: undefined,
    preview: null,
    requestKey: null, // The same until something changes, so a retry makes no second model.
  };
}

export function choose(state, name, choice) {
  state.columns.set(name, { ...state.columns.get(name), ...choice });
}

/** A new header or encoding can rename the same columns. Their choices then go by position. */
export function takeNames(state, names) {
  const isSameTable = names.length === state.names.length && state.sheet === state.typed.sheet;
  const renamed = isSameTable ? state.names.map((old, place) => [old, names[place]]) : [];
  for (const [old, name] of renamed.filter(([old]) => !names.includes(old))) {
    if (state.columns.has(old)) state.columns.set(name, state.columns.get(old));
    state.columns.delete(old);
    for (const role of ROLES) if (state.typed[role] === old) state.typed[role] = name;
  }
  Object.assign(state, { names, sheet: state.typed.sheet });
}

export const roleOf = (state, name) => ROLES.find((role) => state.typed[role] === name);
export const classesOf = ({ preview }) => (preview?.classes ?? []).map(String);

/** Names with the chosen value of one kind. */
const chosen = (state, kind) => state.names
  .map((name) => [name, state.columns.get(name)?.[kind]])
  .filter(([, value]) => value);
const asMap = (pairs) => (pairs.length ? Object.fromEntries(pairs) : undefined);

/** The API takes one list for all columns, or a list for each. An empty one keeps sentinels. */
function missingValues(state, shared) {
  const own = new Map(chosen(state, "markers"));
  if (!own.size) return shared ?? (state.keepsSentinels ? [] : undefined);
  const lists = state.names.map((name) => [name, [...(shared ?? []), ...(own.get(name) ?? [])]]);
  return asMap(lists.filter(([, list]) => list.length || state.keepsSentinels));
}

/** The fields that bear on how the table is read. */
export function tableFields(state) {
  const { typed, names } = state;
  const reading = readingOptions(typed);
  const types = chosen(state, "type").filter(([name]) => !roleOf(state, name));
  const ignored = types.filter(([, type]) => type === "ignore").map(([name]) => name);
  return {
    ...reading,
    ...asMap(ROLES.map((role) => [role, typed[role]]).filter(([, name]) => names.includes(name))),
    task: typed.task,
    independent_rows: typed.independent_rows ? true : undefined,
    missing_values: missingValues(state, reading.missing_values),
    ignore: ignored.length ? ignored : undefined,
    column_types: asMap(types.filter(([, type]) => type !== "ignore")),
    case_sensitive: asMap(chosen(state, "foldsCase").map(([name]) => [name, false])),
  };
}

/** The columns that can have a monotonic limit. */
export function orderedColumns(state) {
  const isOrdered = ({ name, type, ordered }) => (ordered || ["number", "datetime"].includes(type)) &&
    state.columns.get(name)?.type !== "ignore" && [undefined, "time"].includes(roleOf(state, name));
  const takesLimits = state.preview?.task === "regression" || classesOf(state).length === 2;
  return takesLimits ? state.preview.columns.filter(isOrdered).map(({ name }) => name) : [];
}

export const takesFormulas = ({ preview, typed }) => preview?.task === "regression" && !typed.algorithm;

export const costKey = (truth, answer) => JSON.stringify([truth, answer]);

function costs(state) {
  const classes = classesOf(state);
  const given = [...state.costs].map(([key, cost]) => [...JSON.parse(key), cost])
    .filter(([truth, answer, cost]) => cost !== "" && classes.includes(truth) && classes.includes(answer));
  const answersFor = (truth) => asMap(given.filter(([own]) => own === truth).map(([, answer, cost]) => [answer, Number(cost)]));
  return asMap(given.map(([truth]) => [truth, answersFor(truth)]));
}

/** Only what the form now shows is sent. */
export function trainingFields(state) {
  const { typed } = state;
  const [classes, ordered] = [classesOf(state), orderedColumns(state)];
  const sizes = SIZES.filter((name) => typed[name] && (typed.algorithm || name !== "n_estimators"));
  const limits = chosen(state, "limit").filter(([name]) => ordered.includes(name));
  return {
    ...tableFields(state),
    name: typed.name,
    description: typed.description,
    algorithm: typed.algorithm,
    costs: costs(state),
    positive_class: classes.length === 2 && classes.includes(typed.positive_class) ? typed.positive_class : "",
    hyperparameters: {
      ...asMap(sizes.map((name) => [name, Number(typed[name])])),
      // One tree is the best of its size. The trees of an ensemble just stop there.
      [typed.algorithm ? "max_leaf_nodes" : "leaf_budget"]: Number(typed.leaf_budget) || undefined,
      leaf_model: (takesFormulas(state) && typed.leaf_model) || undefined,
      criterion: (!classes.length && typed.criterion) || undefined,
      monotonic: asMap(limits.map(([name, limit]) => [name, Number(limit)])),
    },
  };
}
