import { isSameClass } from "../common/labels.js";
import { share } from "../common/numbers.js";

/** The probability of the positive class at which the model's answer turns. */
export function ownThreshold({ threshold, costs, classes, positive_class: positive }) {
  if (threshold) return threshold;
  const other = classes.find((each) => each !== positive);
  const of = (byClass, label) => Object.entries(byClass ?? {}).find(([key]) => isSameClass(key, label))?.[1];
  const cost = (truth, answer) => of(of(costs, truth), answer) ?? Number(truth !== answer);
  const regret = (truth, answer) => cost(truth, answer) - cost(truth, truth);
  const regrets = regret(other, positive) + regret(positive, other);
  return regrets ? regret(other, positive) / regrets : 0.5;
}

/** Why an answer need not be the likeliest class. It is empty where it always is. */
export function decisionText(model) {
  if (!model.costs && !model.threshold) return "";
  if (model.classes.length > 2) return "With its costs, this model gives the answer of the lowest expected cost, which need not be the likeliest.";
  const cutOff = `from a probability of ${share(ownThreshold(model))} on`;
  return `With its ${model.costs ? "costs" : "threshold"}, this model answers ${model.positive_class} ${cutOff}.`;
}
