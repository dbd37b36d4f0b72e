import { api, byId, element, offerDeletion, showProblem } from "./common.js";
import { TreeView } from "./tree.js";

const modelId = byId("model").dataset.id;
const tree = byId("tree") && new TreeView(byId("tree"));
const short = (number, more) => number.toLocaleString("en", { maximumSignificantDigits: 5, ...more });

offerDeletion(modelId);
for (const button of document.querySelectorAll("[data-action]")) {
  button.addEventListener("click", () => tree[button.dataset.action]());
}

function supportText({ samples, counts, mean, estimated }, classes) {
  const rows = `${samples.toLocaleString("en")} training rows`;
  if (mean !== undefined && estimated) return `${rows} with mean ${short(mean)}`;
  const parts = counts?.flatMap((count, index) => (count ? [`${count.toLocaleString("en")} ${classes[index]}`] : []));
  return parts ? `${rows}: ${parts.join(", ")}` : rows;
}

function show({ predictions: [prediction], classes, probabilities, warnings, explanations: [explanation] }) {
  const amount = (number, more) => probabilities
    ? number.toLocaleString("en", { style: "percent", maximumFractionDigits: 1, ...more })
    : short(number, more);
  const estimated = explanation.estimated ? "estimated " : "";
  const answer = probabilities
    ? `${prediction} (${estimated}${amount(probabilities[0][classes.indexOf(prediction)])})`
    : estimated + short(prediction);
  byId("answer").textContent = explanation.path ? `${answer}, from ${supportText(explanation, classes)}` : answer;
  byId("case-warnings").replaceChildren(...warnings.map(({ message }) => element("li", {}, message)));
  byId("path").replaceChildren(...(explanation.path ?? []).map((step) => element("li", {}, step.condition)));
  const line = (name, text) => element("tr", {}, element("th", {}, name), element("td", { className: "number" }, text));
  const added = Object.entries(explanation.contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  byId("contributions").replaceChildren(
    line("All rows", amount(explanation.base_value)),
    ...added.map(([name, number]) => line(name, amount(number, { signDisplay: "always" }))),
  );
  if (explanation.path) tree?.light(explanation.leaf);
}

byId("case").addEventListener("submit", async (event) => {
  event.preventDefault();
  const cells = [...event.target.querySelectorAll("[data-feature]")].map((input) => {
    const value = input.type === "number" ? input.valueAsNumber : input.value;
    return [input.dataset.feature, input.value === "" ? null : value];
  });
  try {
    show(await api(`/models/${modelId}/predict?explain=true`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ data: [Object.fromEntries(cells)] }),
    }));
    showProblem("case-problem", null);
  } catch (error) {
    showProblem("case-problem", error);
  }
  byId("result").hidden = !byId("case-problem").hidden;
  byId("answer").scrollIntoView({ block: "nearest" });
});
