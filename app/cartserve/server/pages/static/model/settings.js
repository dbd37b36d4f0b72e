import { send } from "../common/api.js";
import { byId, element, fill } from "../common/dom.js";
import { labelOf } from "../common/labels.js";
import { attempt } from "../common/problems.js";
import { READING_FIELDS } from "../common/reading.js";

const ASKED = [
  ...["ignore", "column_types", "weight", "group", "time", "independent_rows"],
  ...["costs", "threshold", "positive_class", ...READING_FIELDS],
];

function valueText(value) {
  if (Array.isArray(value)) return value.join("; ") || "none";
  if (typeof value !== "object") return value === "\t" ? "tab" : String(value);
  return Object.entries(value).map(([key, own]) => `${key}: ${valueText(own)}`).join(", ");
}

function costsText(costs) {
  const sentences = Object.entries(costs).flatMap(([truth, byAnswer]) =>
    Object.entries(byAnswer).map(([answer, cost]) => `answering ${answer} when it is ${truth}: ${cost}`));
  return sentences.join("; ");
}

const WORDINGS = { costs: costsText, independent_rows: () => "Rows are independent" };

/** What was asked and what was used, and the form that renames the model. */
export function showSettings(model) {
  const isSet = (value) => value !== null && value !== undefined && value !== false;
  const used = Object.entries(model.hyperparameters).filter(([, value]) => value !== null);
  const terms = [
    ...ASKED.filter((name) => isSet(model[name])).map((name) => [labelOf(name) ?? "Threshold", (WORDINGS[name] ?? valueText)(model[name])]),
    ["Hyperparameters", element("code", {}, JSON.stringify(Object.fromEntries(used), null, 1))],
    ["Id", element("code", {}, model.id)],
  ];
  fill(byId("asked"), terms.map(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));

  byId("naming")?.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("problem", async () => {
      await send("PATCH", `/models/${model.id}`, Object.fromEntries(new FormData(event.target)));
      location.reload();
    });
  });
}
