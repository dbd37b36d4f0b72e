import { send } from "../common/api.js";
import { button, byId, element, fill, setOptions } from "../common/dom.js";
import { counted, share, typed } from "../common/numbers.js";
import { attempt } from "../common/problems.js";
import { readCase, setCell } from "./case_form.js";

const valueText = (value) => (value === null ? "missing" : typed(value));

function suggestionItem({ changes, probability, samples }, wanted, predict) {
  const tryIt = () => {
    for (const { feature, value } of changes) setCell(feature, value);
    predict();
  };
  return element(
    "li", {},
    changes.map(({ feature, current, value }) =>
      element("div", {}, `${feature}: from ${valueText(current)} to `, element("b", {}, valueText(value)))),
    element("span", { className: "muted" }, `${wanted} with ${share(probability)}, from ${counted(samples, "row")}. `),
    button("Try it", tryIt, { className: "plain" }),
  );
}

/** Returns what to call with each new answer, and with the signal that ends its time. */
export function offerChanges(model, predict) {
  const form = byId("change");
  if (!form) return () => {};
  let signal;

  async function suggest() {
    const wanted = model.classes[byId("wanted").value];
    const body = { data: [readCase()], wanted, fixed: new FormData(form).getAll("fixed") };
    const { results: [{ suggestions }] } = await send("POST", `/models/${model.id}/counterfactuals`, body, signal);
    const none = element("p", {}, `No change that is allowed leads to ${wanted}.`);
    fill(byId("suggestions"), suggestions.length ? suggestions.map((each) => suggestionItem(each, wanted, predict)) : none);
    byId("suggestions").scrollIntoView({ block: "nearest" });
  }

  form.addEventListener("change", () => fill(byId("suggestions")));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("case-problem", suggest);
  });
  return (answer, ownSignal) => {
    signal = ownSignal;
    const others = model.classes.map((label, index) => [String(index), String(label)]).filter(([index]) => model.classes[index] !== answer);
    setOptions(byId("wanted"), others, byId("wanted").value);
    fill(byId("suggestions"));
  };
}
