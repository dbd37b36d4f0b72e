import { address } from "../common/api.js";
import { card, element, note, numberCell, row, table } from "../common/dom.js";
import { count, counted, figure, score as asScore, share } from "../common/numbers.js";
import { answerCard, calibrationCard, thresholdCards } from "./curves.js";
import { decisionText } from "./decisions.js";

const METHODS = {
  test: "on a table of",
  cross_validation: "by cross-validation on",
  holdout: "on a hold-out of",
  out_of_bag: "out of bag on",
  training: "on its own training rows, which flatters it:",
};
const FIGURES = [
  ["D², the share of its own loss explained", "d2", asScore],
  ["Baseline, always one answer", "baseline", asScore],
  ["On the training rows", "training_score", asScore],
  ["Balanced accuracy", "balanced_accuracy", asScore],
  ["ROC AUC", "roc_auc", asScore],
  ["Average precision", "average_precision", asScore],
  ["Log loss", "log_loss", figure],
  ["RMSE", "rmse", figure],
  ["MAE", "mae", figure],
  ["Rows within their 90% interval", "coverage", share],
];
const COSTS = [["Cost of a row", "cost", figure], ["Cost of the baseline", "baseline_cost", figure]];
const [MOST_CLASSES, MOST_CLASSES_IN_A_NARROW_CARD] = [30, 3];

export const metricOf = ({ metric }) => (metric === "r2" ? "R²" : "accuracy");
export const intervalOf = ({ interval }) => interval.map(asScore).join(" to ");

/** About the standard deviation of the target, in regression. */
export const targetSpread = ({ rmse, r2 }) => (r2 < 1 ? rmse / Math.sqrt(1 - r2) : 0);

/** A row for each figure that the scores have, but for one that is `shownElsewhere`. Any cost leads. */
export function figureRows(scores, shownElsewhere) {
  const own = [[metricOf(scores[0]).replace(/^a/, "A"), "score", asScore], ["95% interval", "interval", (interval) => intervalOf({ interval })]];
  const cells = (name, format) => scores.map((each) => numberCell(name in each ? format(each[name]) : ""));
  return [...COSTS, ...own, ...FIGURES]
    .filter(([, name]) => name !== shownElsewhere && scores.some((each) => name in each))
    .map(([title, ...rest]) => row(title, cells(...rest)));
}

function figureCard(score, model) {
  const [lead, text, meaning] = "cost" in score
    ? ["cost", figure(score.cost), `mean cost of a row, against ${figure(score.baseline_cost)} for always one answer,`]
    : ["score", asScore(score.score), metricOf(score)];
  const isLater = score.split === "time" && score.method === "holdout";
  const method = isLater ? `on ${counted(score.rows, "later row")}` : `${METHODS[score.method]} ${counted(score.rows, "row")}`;
  return card(
    "Score",
    element("p", {}, element("b", { className: "figure" }, text), ` ${meaning} ${method}`),
    note(decisionText(model), decisionText(model) && " It gives up accuracy for that, and may have less than the baseline."),
    note(score.split_reason),
    table([], figureRows([score], lead)),
  );
}

function useOf({ split, column }) {
  if (split === "random") return "Rows like the training rows";
  if (split === "time") return column === null ? "Later rows, in the table's order" : `Later rows, by ${column}`;
  return column === null ? "Rows that are no copy of a training row" : `New values of ${column}`;
}

function checkCard(score) {
  const ranks = score.checks.every((check) => "roc_auc" in check);
  const rows = score.checks.map((check) => row(
    useOf(check) + (check.chosen ? " (the score)" : "") + (check.measured_with === "quick_tree" ? " (quick tree)" : ""),
    [asScore(check.score), intervalOf(check), ...(ranks ? [asScore(check.roc_auc)] : [])].map(numberCell),
  ));
  const hasQuick = score.checks.some((check) => check.measured_with === "quick_tree");
  const made = card(
    "Score by use",
    note("Go by the line that fits the rows you will send.", hasQuick && " A quick tree is a rough stand-in for the model, and often scores lower."),
    table(["New rows", metricOf(score), "Interval", ...(ranks ? ["ROC AUC"] : [])], rows),
  );
  made.classList.add("roomy");
  return made;
}

function confusionCard({ classes, confusion_matrix: matrix, method }, model) {
  if (classes.length > MOST_CLASSES) {
    const link = method !== "test" && element("a", { href: address(`/models/${model.id}/score`) }, "The score has it.");
    return card("Confusion matrix", note(`With over ${MOST_CLASSES} classes it is too large to show. `, link));
  }
  const rows = matrix.map((counts, truth) => {
    const total = counts.reduce((sum, each) => sum + each) || 1;
    const cell = (each) => Object.assign(numberCell(count(each)), { style: `background: rgb(86 180 233 / ${(0.6 * each) / total})` });
    return row(String(classes[truth]), counts.map(cell));
  });
  const made = card("Confusion matrix", note("Each row is a true class, and each column an answer."), table(["", ...classes.map(String)], rows, "matrix"));
  made.classList.toggle("roomy", classes.length > MOST_CLASSES_IN_A_NARROW_CARD);
  return made;
}

function groupCard(score) {
  const rows = score.groups.map((group) => row(
    String(group.value ?? "(missing)"),
    [count(group.rows), asScore(group.score), intervalOf(group), asScore(group.baseline)].map(numberCell),
  ));
  const made = card("By group", table(["Value", "Rows", metricOf(score), "95% interval", "Baseline"], rows, "tall"));
  made.classList.add("roomy");
  return made;
}

/** Of two classes: who gets the positive one, and who wrongly. */
function fairnessCard({ groups, reference, positive_class: positive }) {
  const ratio = (number) => figure(number, { maximumSignificantDigits: 3 });
  const columns = [
    ["Flagged", "flagged", share],
    ["Ratio", "flagged_ratio", ratio],
    ["Ratio of the rest", "unflagged_ratio", ratio],
    ["False positives", "false_positive_rate", share],
    ["False negatives", "false_negative_rate", share],
  ];
  const cell = (group, name, format) => numberCell(name in group && [
    format(group[name]),
    !(format === ratio && group.value === reference) && element("div", { className: "muted small" }, group[`${name}_interval`].map((end) => format(end)).join(" to ")),
  ]);
  const rows = groups.map((group) => row(String(group.value ?? "(missing)"), columns.map(([, ...rest]) => cell(group, ...rest))));
  const made = card(
    "Who is flagged",
    table(["Value", ...columns.map(([title]) => title)], rows, "tall"),
    note(`A flagged row is answered ${positive}. The ratios are to ${reference ?? "(missing)"}, and one whose 95% interval leaves out 1 is no luck. False positives are the flagged among those who are not ${positive}, and false negatives the unflagged among those who are.`),
  );
  made.classList.add("roomy");
  return made;
}

/** For the score from training, and for one on a file. */
export function scoreCards(score, model) {
  return [
    figureCard(score, model),
    score.checks?.length > 1 && checkCard(score),
    score.groups && "flagged" in score.groups[0] && fairnessCard(score),
    score.groups && groupCard(score),
    score.confusion_matrix && confusionCard(score, model),
    score.thresholds?.length > 1 && thresholdCards(score, model),
    score.calibration && calibrationCard(score),
    score.answer_bins?.length > 0 && answerCard(score),
  ];
}
