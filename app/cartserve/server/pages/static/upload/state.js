import { Problem } from "../common/api.js";
import { inLabels, isSameClass, spellingKey } from "../common/labels.js";
import { READING_FIELDS, itemsOf, readingOptions } from "../common/reading.js";
import { SETTINGS } from "./settings.js";

export const ROLES = ["target", "group", "time", "weight"];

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
    columns: new Map(), // To { type, order, limit, markers, foldsCase }.
    costs: new Map(), // From the JSON of a true class and an answer.
    confirmsSkipped: false, // Whether an earlier file's rows to skip were said to hold for this one.
    names: [], // The columns as last read, and the file and the sheet that they came from.
    namesFrom: undefined,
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
 * A new header or encoding can rename the same columns of the same file. Only then do their choices
 * go by position. They also follow a name that is spelled in another case.
 */
export function takeNames(state, names) {
  const namesFrom = JSON.stringify([state.picked, state.typed.sheet ?? ""]);
  const isSameTable = names.length === state.names.length && state.namesFrom === namesFrom;
  const moved = isSameTable ? state.names.map((old, place) => [old, names[place]]) : [];
  const byKey = new Map(names.map((name) => [spellingKey(name), name]));
  const respelled = namesWithChoices(state).map((old) => [old, byKey.get(spellingKey(old))]);
  for (const [old, name] of [...respelled, ...moved].filter(([old, name]) => name && !names.includes(old))) {
    if (state.columns.has(old)) choose(state, name, state.columns.get(old));
    state.columns.delete(old);
    for (const role of ROLES) if (state.typed[role] === old) state.typed[role] = name;
  }
  Object.assign(state, { names, namesFrom });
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

/** The API takes one list for all columns, or a list for each. */
function missingValues(state, shared) {
  const own = new Map(chosen(state, "markers"));
  if (!own.size) return shared;
  const lists = state.names.map((name) => [name, [...(shared ?? []), ...(own.get(name) ?? [])]]);
  return asMap(lists.filter(([name, list]) => list.length || own.has(name)));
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

/** Those that name no column, and so can be sent before the names are known. */
export const bareFields = ({ typed, others }) =>
  withOthers(readingOptions(typed), others.filter(({ field }) => READING_FIELDS.includes(field)));

/** Until the target has been read, nothing can be said not to fit it. */
const isTaskKnown = (state) => Boolean(tableOf(state)?.task);

/** The columns that can have a monotonic limit. */
export function orderedColumns(state) {
  const isOrdered = ({ name, type, ordered }) => (ordered || ["number", "datetime"].includes(type)) &&
    state.columns.get(name)?.type !== "ignore" && [undefined, "time"].includes(roleOf(state, name));
  const takesLimits = tableOf(state)?.task === "regression" || classesOf(state).length === 2;
  return takesLimits ? tableOf(state).columns.filter(isOrdered).map(({ name }) => name) : [];
}

export const algorithmOf = ({ typed }) => typed.algorithm || "tree";

/** Whether a named control is shown, and so is sent. */
export function applies(state, name) {
  const task = tableOf(state)?.task;
  if (["positive_class", "threshold"].includes(name)) return !task || classesOf(state).length === 2;
  if (name === "tweedie_power" && state.typed.criterion !== "tweedie") return false;
  if ((name === "leaf_model" && task === "classification") || (name === "class_weight" && task === "regression")) return false;
  return SETTINGS.get(name).algorithms.includes(algorithmOf(state));
}

/** A tree or a scorecard is made to suit its size. The trees of an ensemble just stop there. */
export const leavesField = (algorithm) => (["forest", "boosting"].includes(algorithm) ? "max_leaf_nodes" : "leaf_budget");

export const costKey = (truth, answer) => JSON.stringify([truth, answer]);

const isClass = (state, label) => !isTaskKnown(state) || classesOf(state).includes(label);

function costs(state) {
  const given = [...state.costs].map(([key, cost]) => [...JSON.parse(key), cost])
    .filter(([truth, answer, cost]) => cost !== "" && isClass(state, truth) && isClass(state, answer));
  const answersFor = (truth) => asMap(given.filter(([own]) => own === truth).map(([, answer, cost]) => [answer, Number(cost)]));
  return asMap(given.map(([truth]) => [truth, answersFor(truth)]));
}

function hyperparameters(state) {
  const { typed } = state;
  const ordered = orderedColumns(state);
  const limits = chosen(state, "limit").filter(([name]) => !isTaskKnown(state) || ordered.includes(name));
  const given = [...SETTINGS].filter(([name]) => typed[name]?.trim() && applies(state, name));
  return asMap([
    ...given.map(([name, { read }]) => [name, read(typed[name].trim())]),
    ...(typed.leaf_budget ? [[leavesField(typed.algorithm), Number(typed.leaf_budget)]] : []),
    ...(limits.length ? [["monotonic", asMap(limits.map(([name, limit]) => [name, Number(limit)]))]] : []),
  ]);
}

function caseSensitive(state) {
  const named = itemsOf(state.typed.case_sensitive ?? "", ";").map((name) => [name, true]);
  return asMap([...chosen(state, "foldsCase").map(([name]) => [name, false]), ...named]);
}

/** The whole request, as far as the form shows it. A preview is sent the same as training is. */
export function requestOf(state) {
  const { typed, names } = state;
  const reading = readingOptions(typed);
  const types = chosen(state, "type").filter(([name, type]) => type !== "ignore" || !mustBeRead(state, name));
  const ignored = types.filter(([, type]) => type === "ignore").map(([name]) => name);
  const ifItApplies = (name, value) => (typed[name] && applies(state, name) ? value : undefined);
  return withOthers({
    ...reading,
    ...asMap(ROLES.map((role) => [role, typed[role]]).filter(([, name]) => names.includes(name))),
    name: typed.name,
    description: typed.description,
    task: typed.task,
    algorithm: typed.algorithm,
    timezone: typed.timezone?.trim(),
    independent_rows: typed.independent_rows ? true : undefined,
    guess_missing: typed.guess_missing ? false : undefined,
    missing_values: missingValues(state, reading.missing_values),
    ignore: ignored.length ? ignored : undefined,
    column_types: asMap(types.filter(([, type]) => type !== "ignore")),
    ordered: asMap(chosen(state, "order").filter(([name]) => !ignored.includes(name))),
    case_sensitive: caseSensitive(state),
    costs: costs(state),
    positive_class: ifItApplies("positive_class", isClass(state, typed.positive_class) ? typed.positive_class : undefined),
    threshold: ifItApplies("threshold", Number(typed.threshold)),
    hyperparameters: hyperparameters(state),
  }, state.others);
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
    ...["positive_class", "threshold", "leaf_model", "class_weight"]
      .filter((name) => state.typed[name] && !(applies({ ...state, typed: {} }, name) && (name !== "positive_class" || isClass(state, state.typed[name]))))
      .map((name) => inLabels(`\`${name}\` does not fit this target, so it is not sent.`)),
    unlimited.length > 0 && `No limit can apply to ${unlimited.join(", ")} here, so none is sent.`,
  ].filter(Boolean);
}
