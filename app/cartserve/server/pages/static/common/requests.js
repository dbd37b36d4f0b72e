import { labelOf } from "./labels.js";

function valueText(value) {
  if (Array.isArray(value)) return value.join("; ") || "none";
  if (typeof value !== "object" || value === null) return value === "\t" ? "tab" : String(value);
  return Object.entries(value).map(([key, own]) => `${key}: ${valueText(own)}`).join(", ");
}

function costsText(costs) {
  const sentences = Object.entries(costs).flatMap(([truth, byAnswer]) =>
    Object.entries(byAnswer ?? {}).map(([answer, cost]) => `answering ${answer} when it is ${truth}: ${cost}`));
  return sentences.join("; ");
}

const WORDINGS = new Map([
  ["costs", costsText],
  ["interactions", (pairs) => (Array.isArray(pairs) ? valueText(pairs.map((pair) => pair.join(" × "))) : `up to ${pairs}`)],
  ["max_depth", (depth) => (depth === -1 ? "unlimited" : String(depth))],
  ["max_leaf_nodes", (most) => `${most}, grown split by split`],
  ["guess_missing", (guesses) => (guesses ? "May mean missing" : "Are real values")],
  ["independent_rows", (isSo) => (isSo ? "Rows are independent" : "Look for them")],
]);

/** Each field and hyperparameter of a request that has a value, as a pair of a name and that value. */
export function settingsOf({ hyperparameters, ...fields }) {
  return Object.entries({ ...fields, ...hyperparameters }).filter(([, value]) => value !== null && value !== undefined);
}

/** A setting's label, and its value in words. */
export const settingWords = ([name, value]) => [labelOf(name) ?? name, (WORDINGS.get(name) ?? valueText)(value)];
