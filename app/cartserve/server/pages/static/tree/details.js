import { element } from "../common/dom.js";
import { counted, share } from "../common/numbers.js";

function outcome(outline, node) {
  if (node.children.length) {
    const [yes] = node.children;
    return `It asks whether ${yes.term}, and leads to ${counted(node.nLeaves, "leaf", "leaves")}.`;
  }
  const answer = element("b", {}, outline.answerOf(node));
  if (outline.isBoosted) return [`The ${outline.target} is `, answer, "."];
  if (node.formula) return [`${outline.target} = `, answer, node.formula.limits && ` (${node.formula.limits})`, "."];
  const estimated = node.estimated ? "an estimated " : "";
  return [`${outline.target} is `, answer, outline.classes ? `, with ${estimated}${share(node.probability)}.` : node.estimated ? ", as an estimate." : "."];
}

/** A node's whole rule, and its real rows. */
export function detailsOf(outline, node) {
  const terms = outline.ruleOf(node).map((term) => element("li", {}, term));
  return [
    element("div", {}, element("h4", {}, terms.length ? "Where all of these hold" : "All rows start here"), element("ul", {}, terms)),
    element("div", {}, element("p", {}, outcome(outline, node)), element("p", {}, `${outline.supportOf(node)}.`)),
  ];
}
