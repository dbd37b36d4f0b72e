import { Problem } from "../common/api.js";
import { isSameClass, spellingKey } from "../common/labels.js";
import { READING_FIELDS, readingOptions } from "../common/reading.js";

export const ROLES = ["target", "group", "time", "weight"];
export const SIZES = ["max_depth", "min_samples_leaf", "n_estimators"];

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
    isRead: false, // Whether the preview is of this file, under these choices.
    expected: null, // Stands in for the preview, by an earlier model, until there is a file.
    others: [], // An earlier request's settings that have no control: { field, key, value }.
    wasSent: false,
    requestKey: null, // The same until something changes, so a retry makes no second model.
  };
}

const namesWithChoices = ({ columns, typed }) => [...new Set([...ROLES.map((role) => typed[role]).filter(Boolean), ...columns.keys()])];

export function choose(state, name, choice) {
  state.columns.set(name, { ...state.columns.get(name), ...choice });
}

/**
 * A new header or encoding can rename the same columns. Their choices then go by position. They also
 * follow a name that is spelled in another case.
 */
export function takeNames(state, names) {
  const isSameTable = names.length === state.names.length && state.sheet === state.typed.sheet;
  const moved = isSameTable ? state.names.map((old, place) => [old, names[place]]) : [];
  const byKey = new Map(names.map((name) => [spellingKey(name), name]));
  const respelled = namesWithChoices(state).map((old) => [old, byKey.get(spellingKey(old))]);
  for (const [old, name] of [...respelled, ...moved].filter(([old, name]) => name && !names.includes(old))) {
    if (state.columns.has(old)) state.columns.set(name, state.columns.get(old));
    state.columns.delete(old);
    for (const role of ROLES) if (state.typed[role] === old) state.typed[role] = name;
  }
  Object.assign(state, { names, sheet: state.typed.sheet });
}

export const roleOf = (state, name) => ROLES.find((role) => state.typed[role] === name);
export const tableOf = ({ preview, expected }) => preview ?? expected;
export const classesOf = (state) => (tableOf(state)?.classes ?? []).map(String);

/** Costs and the positive class follow the table's own spelling of a class. */
export function takeClasses(state) {
  const classes = classesOf(state);
  const own = (label) => (classes.includes(label) ? label : classes.find((each) => isSameClass(each, label)) ?? label);
  state.costs = new Map([...state.costs].map(([key, cost]) => [costKey(...JSON.parse(key).map(own)), cost]));
  state.typed.positive_class &&= own(state.typed.positive_class);
}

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
  return asMap(lists.filter(([name, list]) => list.length || own.has(name) || state.keepsSentinels));
}

/** A column that is the time can still be left out of the features, but these two must be read. */
export const mustBeRead = (state, name) => ["target", "weight"].includes(roleOf(state, name));

/** Adds the settings that have no control. */
function withOthers(fields, others) {
  for (const { field, key, value } of others) {
    const [holder, name] = key === undefined ? [fields, field] : [(fields[field] ??= {}), key];
    if (![undefined, "", value].includes(holder[name])) throw new Problem(`\`${name}\` is also among the other settings that are kept. Remove it there first.`);
    holder[name] = value;
  }
  return fields;
}

const isForTraining = ({ field }) => ["hyperparameters", "threshold"].includes(field);

/** Those that name no column, and so can be sent before the names are known. */
export const bareFields = ({ typed, others }) =>
  withOthers(readingOptions(typed), others.filter(({ field }) => READING_FIELDS.includes(field)));

/** The fields that bear on how the table is read. */
export function tableFields(state) {
  const { typed, names } = state;
  const reading = readingOptions(typed);
  const types = chosen(state, "type").filter(([name, type]) => type !== "ignore" || !mustBeRead(state, name));
  const ignored = types.filter(([, type]) => type === "ignore").map(([name]) => name);
  return withOthers({
    ...reading,
    ...asMap(ROLES.map((role) => [role, typed[role]]).filter(([, name]) => names.includes(name))),
    task: typed.task,
    timezone: typed.timezone?.trim(),
    independent_rows: typed.independent_rows ? true : undefined,
    missing_values: missingValues(state, reading.missing_values),
    ignore: ignored.length ? ignored : undefined,
    column_types: asMap(types.filter(([, type]) => type !== "ignore")),
    case_sensitive: asMap(chosen(state, "foldsCase").map(([name]) => [name, false])),
  }, state.others.filter((each) => !isForTraining(each)));
}

/** The columns that can have a monotonic limit. */
export function orderedColumns(state) {
  const isOrdered = ({ name, type, ordered }) => (ordered || ["number", "datetime"].includes(type)) &&
    state.columns.get(name)?.type !== "ignore" && [undefined, "time"].includes(roleOf(state, name));
  const takesLimits = tableOf(state)?.task === "regression" || classesOf(state).length === 2;
  return takesLimits ? tableOf(state).columns.filter(isOrdered).map(({ name }) => name) : [];
}

export const takesFormulas = (state) => tableOf(state)?.task === "regression" && !state.typed.algorithm;

export const takesRounds = (state) => ["forest", "boosting"].includes(state.typed.algorithm);

/** A tree or a scorecard is made to suit its size. The trees of an ensemble just stop there. */
export const leavesField = (algorithm) => (["forest", "boosting"].includes(algorithm) ? "max_leaf_nodes" : "leaf_budget");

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
  const sizes = SIZES.filter((name) => typed[name] && (takesRounds(state) || name !== "n_estimators"));
  const limits = chosen(state, "limit").filter(([name]) => ordered.includes(name));
  const fields = withOthers({
    ...tableFields(state),
    name: typed.name,
    description: typed.description,
    algorithm: typed.algorithm,
    costs: costs(state),
    positive_class: classes.length === 2 && classes.includes(typed.positive_class) ? typed.positive_class : "",
    hyperparameters: {
      ...asMap(sizes.map((name) => [name, Number(typed[name])])),
      [leavesField(typed.algorithm)]: Number(typed.leaf_budget) || undefined,
      leaf_model: (takesFormulas(state) && typed.leaf_model) || undefined,
      criterion: (!classes.length && typed.criterion) || undefined,
      monotonic: asMap(limits.map(([name, limit]) => [name, Number(limit)])),
    },
  }, state.others.filter(isForTraining));
  return { ...fields, hyperparameters: asMap(Object.entries(fields.hyperparameters).filter(([, value]) => value !== undefined)) };
}

/** In words, the choices that this table has no place for, and that are therefore not sent. */
export function restingChoices(state) {
  if (!state.isRead) return [];
  const [classes, ordered] = [classesOf(state), orderedColumns(state)];
  const absent = namesWithChoices(state).filter((name) => !state.names.includes(name));
  const sentences = absent.length ? [`The file has no column ${absent.join(", ")}, so what was chosen for that is not sent.`] : [];
  if (!state.preview.task) return sentences;
  const named = [...state.costs].filter(([, cost]) => cost !== "").flatMap(([key]) => JSON.parse(key));
  const strangers = [...new Set(named)].filter((label) => !classes.includes(label));
  const unlimited = chosen(state, "limit").map(([name]) => name).filter((name) => !ordered.includes(name));
  return [
    ...sentences,
    strangers.length > 0 && `The target has no class ${strangers.join(", ")}, so the costs for that are not sent.`,
    unlimited.length > 0 && `No limit can apply to ${unlimited.join(", ")} here, so none is sent.`,
  ].filter(Boolean);
}
