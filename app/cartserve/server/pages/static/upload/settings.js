// The hyperparameters that are typed as text: the way from a control to a value, and back.
import { Problem } from "../common/api.js";
import { all } from "../common/dom.js";
import { itemsOf } from "../common/reading.js";

const ALL = ["tree", "forest", "boosting", "additive"];

const asNumber = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : undefined);

function pairsIn(text, separator, name, example) {
  return itemsOf(text, ";").map((item) => {
    const parts = separator.exec(item);
    if (!parts) throw new Problem(`\`${name}\` takes ${example}, not ${item}.`);
    return [parts[1].trim(), parts[2].trim()];
  });
}

const KINDS = {
  number: { read: Number, write: String },
  flag: { read: (text) => text === "true", write: String },
  choice: { read: String, write: String },
  text: { read: (text) => asNumber(text) ?? text, write: String },
};

const OWN_KINDS = {
  interactions: {
    read: (text) => asNumber(text) ?? pairsIn(text, /^(.+?)(?:×|\*|\sx\s)(.+)$/, "interactions", "a number, or pairs such as age × region"),
    write: (value) => (Array.isArray(value) ? value.map((pair) => pair.join(" × ")).join("; ") : String(value)),
  },
  class_weight: {
    read: (text) => (text === "balanced" ? text : Object.fromEntries(
      pairsIn(text, /^(.+):([\s\d.e+-]+)$/, "class_weight", "balanced, or weights such as bad: 3").map(([label, weight]) => [label, Number(weight)]),
    )),
    write: (value) => (typeof value === "string" ? value : Object.entries(value).map((pair) => pair.join(": ")).join("; ")),
  },
  // The share 1.0 is all columns and the count 1 is one, so it stays text until it is sent.
  max_features: { read: (text) => (/^1\.0*$/.test(text) ? "1.0" : KINDS.text.read(text)), write: String },
};

const generated = all("[data-setting]").map(({ dataset: { setting, kind, meanings } }) => {
  const byAlgorithm = JSON.parse(meanings);
  return [setting, { ...KINDS[kind], algorithms: Object.keys(byAlgorithm), meanings: byAlgorithm, ...OWN_KINDS[setting] }];
});

/** By name: how each is read and written, and the `algorithms` that take it. */
export const SETTINGS = new Map([
  ["max_depth", { ...KINDS.number, algorithms: ALL }],
  ["min_samples_leaf", { ...KINDS.number, algorithms: ALL }],
  ["criterion", { ...KINDS.choice, algorithms: ALL }],
  ["n_estimators", { ...KINDS.number, algorithms: ["forest", "boosting"] }],
  ["tweedie_power", { ...KINDS.number, algorithms: ["boosting", "additive"] }],
  ["leaf_model", { ...KINDS.choice, algorithms: ["tree"] }],
  ["interactions", { ...OWN_KINDS.interactions, algorithms: ["additive"] }],
  ...generated,
]);

/** The hyperparameters as the text of a form's field. */
export const asJson = (hyperparameters) => JSON.stringify(hyperparameters).replace('"max_features":"1.0"', '"max_features":1.0');
