import { send } from "../common/api.js";
import { byId, element, fill, numberCell, row } from "../common/dom.js";
import { count, counted, figure, ofClass, share, signed } from "../common/numbers.js";
import { attempt, clearProblem, latestOnly } from "../common/problems.js";
import { warningItems } from "../common/warnings.js";
import { readCase } from "./case_form.js";
import { offerChanges } from "./changes.js";

const COVERAGE = 0.9;

function answerText({ predictions: [answer], classes, probabilities, explanations: [{ estimated }] }, formatAnswer) {
  const hedge = estimated ? "estimated " : "";
  if (!classes) return hedge + formatAnswer(answer);
  return `${answer} (${hedge}${share(probabilities[0][classes.indexOf(answer)])})`;
}

function supportText({ classes, intervals, explanations: [{ samples, counts, mean, estimated }] }, formatAnswer) {
  const sentences = [];
  if (intervals) sentences.push(`Nine in ten such cases lie from ${intervals[0].map(formatAnswer).join(" to ")}.`);
  if (samples !== undefined) {
    const parts = counts?.flatMap((each, index) => (each ? [ofClass(count(each), classes[index])] : []));
    const held = parts ? `: ${parts.join(", ")}` : estimated && mean !== undefined ? ` with mean ${formatAnswer(mean)}` : "";
    sentences.push(`From ${counted(samples, "training row")}${held}.`);
  }
  return sentences.join(" ");
}

function showContributions({ predictions: [answer], classes, explanations: [explanation] }, formatAnswer) {
  const scale = explanation.scale ?? (classes ? "probability" : "value");
  const [subject, formatBase, formatChange] = {
    value: ["the answer", formatAnswer, signed],
    probability: [`the probability of ${answer}`, share, (change) => share(change, { signDisplay: "exceptZero" })],
    log_odds: [`the log odds of ${answer}`, figure, signed],
  }[scale];
  const changes = Object.entries(explanation.contributions).sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]));
  fill(byId("scale"), `What each column adds to ${subject}`);
  fill(
    byId("contributions"),
    row("All rows", numberCell(formatBase(explanation.base_value))),
    changes.map(([name, change]) => row(name, numberCell(formatChange(change)))),
  );
}

/** A result is shown only for as long as the form holds the case that it is for. */
export function offerCase(model, tree, formatAnswer) {
  const [form, result, nextSignal] = [byId("case"), byId("result"), latestOnly()];
  const query = "intervals" in result.dataset ? `explain=true&interval=${COVERAGE}` : "explain=true";
  const showChanges = offerChanges(model, () => form.requestSubmit());

  function forget() {
    result.hidden = true;
    clearProblem("case-problem");
    tree.light(undefined);
    return nextSignal();
  }

  async function predict() {
    const signal = forget();
    const answer = await send("POST", `/models/${model.id}/predict?${query}`, { data: [readCase()] }, signal);
    const [{ path = [], leaf }] = answer.explanations;
    fill(byId("answer"), answerText(answer, formatAnswer));
    fill(byId("answer-support"), supportText(answer, formatAnswer));
    fill(byId("case-warnings"), warningItems(answer.warnings));
    fill(byId("path"), path.map(({ condition }) => element("li", {}, condition)));
    showContributions(answer, formatAnswer);
    showChanges(answer.predictions[0], signal);
    result.hidden = false;
    tree.light(leaf);
    byId("answer-support").parentElement.scrollIntoView({ block: "nearest" });
  }

  form.querySelector("button").disabled = false;
  form.addEventListener("input", forget);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("case-problem", predict);
  });
}
