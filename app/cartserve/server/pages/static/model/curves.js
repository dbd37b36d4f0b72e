import { BLUE, GREEN, ORANGE, chart } from "../common/chart.js";
import { card, note } from "../common/dom.js";
import { share } from "../common/numbers.js";
import { ownThreshold } from "./decisions.js";
import { sizeCard } from "./sizes.js";

const FEWEST_ROWS_IN_A_BIN = 5;
const DEVIANCE = "half the deviance";
const LOSS_NAMES = { entropy: "log loss", absolute_error: "absolute error", poisson: DEVIANCE, gamma: DEVIANCE, tweedie: DEVIANCE };

const pointsOf = (items, x, y) => items.filter((item) => typeof item[y] === "number").map((item) => [item[x], item[y]]);
const chartCard = (title, words, options) => card(title, chart({ title, ...options }), note(words));

function learningCard(curve, { algorithm, hyperparameters }) {
  const [chosen, isBoosted] = [curve.find((point) => point.chosen), algorithm === "boosting"];
  const series = [
    { name: "held-out rows", colour: BLUE, points: pointsOf(curve, "rounds", "loss") },
    { name: "training rows", colour: GREEN, points: pointsOf(curve, "rounds", "training_loss") },
  ].filter(({ points }) => points.length);
  return chartCard("Learning curve", `The loss on ${series.map(({ name }) => name).join(" and on ")}. The dot is this model.`, {
    x: { title: isBoosted ? "rounds" : "trees", isLog: true },
    y: { title: (isBoosted && LOSS_NAMES[hyperparameters.criterion]) || "squared error" },
    series,
    mark: chosen && [chosen.rounds, chosen.loss ?? chosen.training_loss],
  });
}

export function curveCard(model) {
  if (model.learning_curve?.length) return learningCard(model.learning_curve, model);
  return model.pruning_curve?.length > 1 && sizeCard(model);
}

export function thresholdCards(score, model) {
  const { thresholds, positive_class: positive } = score;
  const own = ownThreshold({ ...model, positive_class: positive });
  const isInRange = own >= thresholds[0].threshold && own <= thresholds.at(-1).threshold;
  const across = { x: { title: "threshold", isShare: true }, guide: isInRange ? own : undefined };
  const line = (name, colour) => ({ name, colour, points: pointsOf(thresholds, "threshold", name) });
  const words = `What comes of answering ${positive} from each probability on. This model does so from ${share(own)}.`;
  return [
    chartCard("Thresholds", words, {
      ...across,
      y: { title: "share", isShare: true },
      series: [line("precision", BLUE), line("recall", ORANGE), line("flagged", GREEN)],
    }),
    "cost" in score && chartCard("Cost by threshold", "The mean cost of a row.", {
      ...across,
      y: { title: "cost" },
      series: [line("cost", BLUE)],
    }),
  ];
}

export function calibrationCard({ calibration, positive_class: positive }, title = "Calibration") {
  const bins = calibration.filter(({ rows }) => rows >= FEWEST_ROWS_IN_A_BIN);
  const subject = positive === undefined ? "each row's likeliest class" : positive;
  return bins.length > 0 && chartCard(title, `The probability of ${subject}, against how often it was right. On the dashed line, it is true.`, {
    x: { title: "predicted", isShare: true },
    y: { title: "observed", isShare: true },
    series: [{ colour: BLUE, hasDots: true, points: pointsOf(bins, "predicted", "observed") }],
    hasDiagonal: true,
  });
}

export function answerCard({ answer_bins: bins }, title = "Predicted against actual") {
  return chartCard(title, "Each dot is the mean of rows with similar answers. Its bar reaches one standard deviation of their errors each way.", {
    x: { title: "predicted" },
    y: { title: "actual" },
    series: [{ colour: BLUE, hasDots: true, points: bins.map((bin) => [bin.predicted, bin.actual, bin.deviation]) }],
    hasDiagonal: true,
  });
}
