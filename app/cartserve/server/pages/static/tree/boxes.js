import { element } from "../common/dom.js";
import { counted, share } from "../common/numbers.js";

const line = (className, text) => element("div", { className }, text);

/** A long name wraps between its words, however those are joined. */
const breakable = (name) => name.split(/(?<=[_./])|(?<=\p{Ll})(?=\p{Lu})/u).flatMap((part) => [part, element("wbr")]);

function bar(outline, node) {
  const part = (size, colour) => element("i", { style: `flex-grow: ${size}; background: ${colour}` });
  if (!outline.classes) {
    const height = outline.heightOf(node);
    return line("mix", [part(100 * height, outline.colours[0]), part(100 * (1 - height), "#dde2e8")]);
  }
  const mix = node.counts ?? node.shares;
  const total = mix.reduce((sum, [, amount]) => sum + amount, 0) || 1;
  return line("mix", mix.map(([index, amount]) => part((100 * amount) / total, outline.colours[index])));
}

/** Where a class is rare, most leaves give the other answer, and only its share tells them apart. */
function leafLines(outline, node) {
  if (outline.isRare) {
    return [line("answer", `${outline.classes[outline.positive]}: ${share(outline.positiveShareOf(node))}`), line("test", `answers ${outline.answerOf(node)}`)];
  }
  return [
    line("answer", node.formula ? `about ${outline.format(node.answer)}` : outline.answerOf(node)),
    node.formula?.terms.length && line("terms", breakable(`by ${node.formula.terms.map(({ feature }) => feature).join(", ")}`)),
    outline.classes && line("test", share(node.probability)),
  ];
}

function leafBox(outline, node) {
  const colour = outline.colours[outline.isRare ? outline.positive : outline.classes ? node.answer : 0];
  const strength = outline.classes && !outline.isRare ? 26 : 6 + 40 * outline.heightOf(node);
  const box = line("node leaf", [leafLines(outline, node), line("rows-count", counted(node.samples, "row"))]);
  box.style.background = `color-mix(in srgb, ${colour} ${strength}%, white)`;
  box.style.borderColor = colour;
  const ofRare = outline.isRare ? `${outline.classes[outline.positive]}: ${share(outline.positiveShareOf(node))}, answers ` : "";
  box.ariaLabel = `${ofRare}${outline.answerOf(node)}, ${counted(node.samples, "row")}`;
  return box;
}

/** It asks its question and gives no answer, since no case ends there. */
function splitBox(outline, node, isOpen) {
  const { name, test } = node.question;
  const fold = element("button", { type: "button", className: "fold", tabIndex: -1 }, isOpen ? "−" : `+${counted(node.nLeaves, "leaf", "leaves")}`);
  if (isOpen) fold.ariaLabel = "Fold";
  const box = line(`node split ${isOpen ? "" : "folded"}`, [
    line("name", breakable(name)),
    line("test", test.replace(/^<=/, "≤")),
    line("rows-count", counted(node.samples, "row")),
    bar(outline, node),
    fold,
  ]);
  box.ariaExpanded = String(isOpen);
  box.ariaLabel = `${name} ${test}`.trim() + "?";
  return box;
}

export function boxOf(outline, node, isOpen) {
  const box = node.children.length ? splitBox(outline, node, isOpen) : leafBox(outline, node);
  box.setAttribute("role", "treeitem");
  Object.assign(box, { ariaLevel: String(node.depth + 1), tabIndex: -1 });
  box.dataset.node = node.id;
  return box;
}

/** What stands on the branch into a node. */
export function branchText(node) {
  const [{ branches, missing }, place] = [node.parent.question, node.parent.children.indexOf(node)];
  return missing === ["yes", "no"][place] ? `${branches[place]}, or missing` : branches[place];
}
