import { send } from "../common/api.js";
import { button, byId, element, fill, setOptions } from "../common/dom.js";
import { counted, share } from "../common/numbers.js";
import { attempt, latestOnly } from "../common/problems.js";
import { cellText, readCase, setCell } from "./case_form.js";

function suggestionItem({ changes, probability, samples }, wanted, predict) {
  const tryIt = () => {
    for (const { feature, value } of changes) setCell(feature, value);
    predict();
  };
  return element(
    "li", {},
    changes.map(({ feature, current, value, condition }) => [
      element("div", {}, `${feature}: from ${cellText(feature, current)} to `, element("b", {}, cellText(feature, value))),
      element("div", { className: "condition" }, `What it takes: ${condition}`),
    ]),
    element("span", { className: "muted" }, `${wanted} with ${share(probability)}${samples === null ? "" : `, from ${counted(samples, "row")}`}. `),
    button("Try it", tryIt, { className: "plain" }),
  );
}

/** Returns what to call with each new answer, and with the signal that ends its time. */
export function offerChanges(model, predict) {
  const form = byId("change");
  if (!form) return () => {};
  const nextSignal = latestOnly();
  let caseSignal;

  /** Suggestions, and those on their way, are only for the choices that they were asked with. */
  function forget() {
    fill(byId("suggestions"));
    return nextSignal();
  }

  async function suggest() {
    const signal = AbortSignal.any([caseSignal, forget()]);
    const wanted = model.classes[byId("wanted").value];
    const body = { data: [readCase()], wanted, fixed: new FormData(form).getAll("fixed") };
    const { results: [{ suggestions }] } = await send("POST", `/models/${model.id}/counterfactuals`, body, signal);
    const none = element("p", {}, `No change that is allowed leads to ${wanted}.`);
    fill(byId("suggestions"), suggestions.length ? suggestions.map((each) => suggestionItem(each, wanted, predict)) : none);
    byId("suggestions").scrollIntoView({ block: "nearest" });
  }

  form.addEventListener("change", forget);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("case-problem", suggest);
  });
  return (answer, ownSignal) => {
    caseSignal = ownSignal;
    const others = model.classes.map((label, index) => [String(index), String(label)]).filter(([index]) => model.classes[index] !== answer);
    setOptions(byId("wanted"), others, byId("wanted").value);
    forget();
  };
}
