import { send } from "../common/api.js";
import { byId, element, fill, setOptions } from "../common/dom.js";
import { count, counted, ofClass, share, typed } from "../common/numbers.js";
import { attempt, clearProblem, latestOnly } from "../common/problems.js";
import { warningItems } from "../common/warnings.js";
import { readCase, usesOwnZone } from "./case_form.js";
import { offerChanges } from "./changes.js";
import { showContributions } from "./contributions.js";
import { decisionText } from "./decisions.js";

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

/** Why the formula, worked out with the case's own cells, need not give the answer. */
function heldText({ intercept, terms, low, high }, cells, formatAnswer) {
  const sentences = [];
  let sum = intercept;
  for (const term of terms) {
    const cell = cells[term.feature];
    const used = Math.min(term.high, Math.max(term.low, cell ?? term.if_missing));
    const why = cell === null ? "since it is missing" : `the ${used < cell ? "most" : "least"} among this leaf’s rows`;
    if (used !== cell) sentences.push(`Here ${term.feature} counts as ${typed(used)}, ${why}.`);
    sum += term.slope * used;
  }
  const limit = terms.length && (sum > high ? ["above", high] : sum < low && ["below", low]);
  if (limit) sentences.push(`The formula gives ${formatAnswer(sum)}, but this leaf never answers ${limit[0]} ${formatAnswer(limit[1])}.`);
  return sentences.join(" ");
}

/** A boosted tree of two classes speaks of the second, so its case starts out doing the same. */
function offerClasses({ algorithm, classes }) {
  const options = (classes ?? []).map((label) => [String(label), String(label)]);
  const first = algorithm === "boosting" && classes?.length === 2 ? options[1][0] : "";
  setOptions(byId("for-class"), [["", "the answer"], ...options], first).closest("label").hidden = !classes;
}

function choicesMade() {
  const choices = { for_class: byId("for-class").value, method: byId("method").value };
  return new URLSearchParams(Object.entries(choices).filter(([, value]) => value));
}

/** A result is shown only for as long as the form holds the case that it is for. */
export function offerCase(model, panel, formatAnswer) {
  const [form, result, nextSignal] = [byId("case"), byId("result"), latestOnly()];
  const query = "intervals" in result.dataset ? `explain=true&interval=${COVERAGE}` : "explain=true";
  const showChanges = offerChanges(model, () => form.requestSubmit());

  function forget() {
    result.hidden = true;
    clearProblem("case-problem");
    panel.light({});
    return nextSignal();
  }

  async function predict() {
    const signal = forget();
    const cells = readCase();
    const answer = await send("POST", `/models/${model.id}/predict?count=false&${query}&${choicesMade()}`, { data: [cells] }, signal);
    const [{ path = [], formula }] = answer.explanations;
    fill(byId("answer"), answerText(answer, formatAnswer));
    fill(byId("answer-support"), [decisionText(model), supportText(answer, formatAnswer)].join(" ").trim());
    fill(byId("case-warnings"), warningItems(answer.warnings));
    fill(byId("path"), [...new Set(path.map(({ condition }) => condition))].map((text) => element("li", {}, text)), formula && element("li", {}, `${model.target} = ${formula.text}`));
    fill(byId("held"), formula && heldText(formula, cells, formatAnswer));
    byId("path-clock").hidden = !(path.length && usesOwnZone());
    showContributions(answer.explanations[0], formatAnswer);
    showChanges(answer.predictions[0], signal);
    result.hidden = false;
    result.scrollIntoView({ block: "nearest" });
    panel.light(answer.explanations[0]);
  }

  offerClasses(model);
  byId("explained").addEventListener("change", () => form.requestSubmit());
  form.querySelector("button").disabled = false;
  form.addEventListener("input", forget);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("case-problem", predict);
  });
}
