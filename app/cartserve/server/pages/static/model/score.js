import { address } from "../common/api.js";
import { card, element, note, numberCell, row, table } from "../common/dom.js";
import { inLabels } from "../common/labels.js";
import { count, counted, figure, score as asScore, share } from "../common/numbers.js";
import { answerCard, calibrationCard, thresholdCards } from "./curves.js";
import { decisionText } from "./decisions.js";
import { MEASURES } from "./measures.js";

const METHODS = {
  test: "on a table of",
  cross_validation: "by cross-validation on",
  holdout: "on a hold-out of",
  out_of_bag: "out of bag on",
  training: "on its own training rows, which flatters it:",
};
const COMMONEST_BESIDE_A_RARE_CLASS = 0.75;

/** An R² of always one answer is 0 but for rounding, which need not be shown. */
const asBaseline = (number) => asScore(Math.abs(number) < 0.0005 ? 0 : number);

const FIGURES = [
  ["D², the share of its own loss explained", "d2", asScore],
  ["Baseline, always one answer", "baseline", asBaseline],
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

const titleOfMetric = ({ metric }) => MEASURES[metric].title;
const leadsWithRanking = (score) => "roc_auc" in score && score.baseline > COMMONEST_BESIDE_A_RARE_CLASS;
export const intervalOf = ({ interval }) => interval.map(asScore).join(" to ");

/** About the standard deviation of the target, in regression. */
export const targetSpread = ({ rmse, r2 }) => (r2 < 1 ? rmse / Math.sqrt(1 - r2) : 0);

/** A row for each figure that the scores have. Any cost leads. */
export function figureRows(scores) {
  const own = [[titleOfMetric(scores[0]), "score", asScore], ["95% interval", "interval", (interval) => intervalOf({ interval })]];
  const cells = (name, format) => scores.map((each) => numberCell(name in each ? format(each[name]) : ""));
  return [...COSTS, ...own, ...FIGURES]
    .filter(([, name]) => scores.some((each) => name in each))
    .map(([title, ...rest]) => row(title, cells(...rest)));
}

/** How many of a rare class are among the tenth of the rows that the model puts first, or near that. */
function catchText({ thresholds = [], positive_class: positive }) {
  const distance = ({ flagged }) => Math.abs(Math.log(flagged / 0.1));
  const [nearest] = thresholds.filter(({ flagged }) => flagged > 0 && flagged < 0.5).sort((one, other) => distance(one) - distance(other));
  return nearest && `The ${share(nearest.flagged)} of the rows that it ranks first hold ${share(nearest.recall)} of all that are ${positive}.`;
}

/** The figure that says most, in words. Where one class is most rows, accuracy says next to nothing. */
export function leadParts(score) {
  const isLater = score.split === "time" && score.method === "holdout";
  const method = isLater ? `on ${counted(score.rows, "later row")}` : `${METHODS[score.method]} ${counted(score.rows, "row")}`;
  const lead = (text, meaning) => element("p", {}, element("b", { className: "figure" }, text), ` ${meaning}`);
  const measured = (interval) => note(`Measured ${method}${interval ? `, and likely from ${intervalOf({ interval })}` : ""}.`);
  const ranks = leadsWithRanking(score);
  if ("cost" in score) {
    const words = `is the mean cost of a row, against ${figure(score.baseline_cost)} for always one answer.`;
    return [lead(figure(score.cost), words), ranks && element("p", {}, catchText(score)), measured()];
  }
  if (ranks) return [lead(asScore(score.roc_auc), "is its ROC AUC: how well it ranks, where guessing has 0.5."), element("p", {}, catchText(score)), measured(score.roc_auc_interval)];
  if ("d2" in score) return [lead(asScore(score.d2), "is its D²: the share of its own loss that it explains."), measured(score.d2_interval)];
  const words = score.metric === "r2" ? "is its R²: the share of the variation that it explains." : `is its accuracy, against ${asBaseline(score.baseline)} for always one answer.`;
  return [lead(asScore(score.score), words), measured(score.interval)];
}

function figureCard(score, model, hasLead) {
  return card(
    "Score",
    hasLead && leadParts(score),
    note(inLabels(score.split_reason ?? "")),
    table([], figureRows([score])),
    note(decisionText(model) && "It gives up accuracy for its costs or its threshold, and may have less than the baseline."),
  );
}

function useOf({ split, column }) {
  if (split === "random") return "Rows like the training rows";
  if (split === "time") return column === null ? "Later rows, in the table's order" : `Later rows, by ${column}`;
  return column === null ? "Rows that are no copy of a training row" : `New values of ${column}`;
}

/** The score for each kind of new rows. */
export function useTable(score) {
  const ranks = leadsWithRanking(score) && score.checks.every((check) => "roc_auc" in check);
  const rows = score.checks.map((check) => row(
    useOf(check) + (check.chosen ? " (the score)" : "") + (check.measured_with === "quick_tree" ? " (quick tree)" : ""),
    (ranks ? [asScore(check.roc_auc)] : [asScore(check.score), intervalOf(check)]).map(numberCell),
  ));
  const hasQuick = score.checks.some((check) => check.measured_with === "quick_tree");
  return [
    Object.assign(table(["For which new rows", ...(ranks ? ["ROC AUC"] : [titleOfMetric(score), "Likely"])], rows, "small"), { id: "uses" }),
    note("Go by the line that fits the rows you will send.", hasQuick && " A quick tree is a rough stand-in for the model, and often scores lower."),
  ];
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
    [count(group.rows), asScore(group.score), intervalOf(group), asBaseline(group.baseline)].map(numberCell),
  ));
  const made = card("By group", table(["Value", "Rows", titleOfMetric(score), "95% interval", "Baseline"], rows, "tall"));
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
export function scoreCards(score, model, hasLead = false) {
  return [
    figureCard(score, model, hasLead),
    score.groups && "flagged" in score.groups[0] && fairnessCard(score),
    score.groups && groupCard(score),
    score.confusion_matrix && confusionCard(score, model),
    score.thresholds?.length > 1 && thresholdCards(score, model),
    score.calibration && calibrationCard(score),
    score.answer_bins?.length > 0 && answerCard(score),
  ];
}
