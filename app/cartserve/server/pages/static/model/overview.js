// What a reader wants to know first.
import { element, note } from "../common/dom.js";
import { count, counted, figure, share } from "../common/numbers.js";
import { decisionText } from "./decisions.js";
import { importanceTable, ranked } from "./importances.js";
import { leadParts, useTable } from "./score.js";

const [MOST_CLASSES, MOST_COLUMNS] = [5, 5];

const part = (title, ...children) => element("section", {}, element("h2", {}, title), children);

function classesText({ per_class: classes }) {
  const total = classes.reduce((sum, { support }) => sum + support, 0);
  const commonest = classes.toSorted((one, other) => other.support - one.support).slice(0, MOST_CLASSES);
  const shares = commonest.map(({ label, support }) => `${label} (${share(support / total)})`).join(", ");
  const others = classes.length - commonest.length;
  return `The classes of the scored rows are ${shares}${others ? ` and ${count(others)} more` : ""}.`;
}

function predictsPart(model, score) {
  return part(
    "What it predicts",
    element("p", {}, element("b", { className: "target" }, model.target)),
    element("p", {}, score.per_class ? classesText(score) : `It is a number, and an answer is off by ${figure(score.mae)} on average.`),
    element("p", { id: "cut-off" }, decisionText(model)),
  );
}

function restsPart(model) {
  const used = ranked(model.features);
  const more = used.length > MOST_COLUMNS && element("a", { href: "#effects" }, `See all ${count(used.length)}.`);
  return part(
    "What it rests on",
    importanceTable(used.slice(0, MOST_COLUMNS), false),
    note(used.length ? `It uses ${count(used.length)} of ${counted(model.features.length, "column")}. ` : "It uses no column, and gives every case the same answer.", more),
  );
}

export const overviewParts = (model, score) => [
  predictsPart(model, score),
  part("How good it is", leadParts(score), score.checks?.length > 1 && useTable(score)),
  restsPart(model),
];
