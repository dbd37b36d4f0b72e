import { button, element, fill, numberCell } from "../common/dom.js";
import { count, share } from "../common/numbers.js";

const AT_ONCE = 300;

/** The list's columns: a heading, what it sorts by, and whether the highest come first. */
function columnsFor(outline) {
  const byClass = (leaf) => leaf.answer - leaf.probability / 2;
  return [
    { title: "Rule", key: (leaf) => leaf.id },
    { title: "Answer", key: outline.classes ? byClass : (leaf) => leaf.answer },
    outline.classes && outline.positive === null && { title: "Probability", key: (leaf) => leaf.probability, falls: true },
    ...(outline.positive === null ? [] : [`Share of ${outline.classes[outline.positive]}`, "Lift"]).map((title) => ({ title, key: (leaf) => outline.liftOf(leaf), falls: true })),
    { title: "Rows", key: (leaf) => leaf.samples, falls: true },
  ].filter(Boolean);
}

function ruleRow(outline, leaf, onShow) {
  const terms = outline.ruleOf(leaf).map((term) => element("li", {}, term));
  const support = element("span", { className: "muted" }, `${outline.supportOf(leaf)}. `);
  const show = button("Show", () => onShow(leaf), { className: "plain" });
  return element(
    "tr", {},
    element("td", {}, terms.length ? element("ul", {}, terms) : "Every case", element("div", {}, support, show)),
    element("td", { className: "answer" }, outline.answerOf(leaf)),
    outline.classes && outline.positive === null && numberCell(share(leaf.probability)),
    outline.positive !== null && [share(outline.positiveShareOf(leaf)), `${outline.liftOf(leaf).toFixed(2)}×`].map(numberCell),
    numberCell(count(leaf.samples)),
  );
}

/** A rule for each leaf, at first with the most rows on top. */
export function showRules(frame, outline, onShow) {
  const columns = columnsFor(outline);
  let [sortedBy, falls, nListed] = [columns.at(-1), true, AT_ONCE];

  function heading(column, place) {
    const isSorted = column === sortedBy;
    const sort = () => {
      [sortedBy, falls] = [column, isSorted ? !falls : Boolean(column.falls)];
      draw();
      frame.querySelectorAll("th button")[place].focus();
    };
    const ariaSort = isSorted ? (falls ? "descending" : "ascending") : "none";
    return element("th", { ariaSort, className: place ? "number" : "" }, button(column.title, sort));
  }

  function draw() {
    const leaves = outline.leaves.toSorted((one, other) => (sortedBy.key(one) - sortedBy.key(other)) * (falls ? -1 : 1));
    const rows = leaves.slice(0, nListed).map((leaf) => ruleRow(outline, leaf, onShow));
    const head = element("thead", {}, element("tr", {}, columns.map(heading)));
    const listMore = () => { nListed += AT_ONCE; draw(); };
    const more = leaves.length > nListed && element("p", {}, button(`List more of the ${count(leaves.length)} rules`, listMore));
    fill(frame, element("table", {}, head, element("tbody", {}, rows)), more);
  }

  draw();
}
