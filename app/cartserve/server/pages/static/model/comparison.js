import { card, element, note, numberCell, row, table } from "../common/dom.js";
import { count, counted, share } from "../common/numbers.js";
import { titleOf } from "../common/titles.js";
import { warningList } from "../common/warnings.js";
import { MEASURES, signedIn } from "./measures.js";
import { figureRows } from "./score.js";

const OTHER_COSTS = "The two models were given different costs, and each is judged by its own. So their costs cannot be compared.";

function verdictText({ metric, value, interval, better }, model) {
  const verdict = better === null ? "It is too close to call." : better === model.id ? "This model is better." : "The other model is better.";
  const signed = signedIn(metric);
  return [element("b", {}, verdict), ` ${MEASURES[metric].title} changes by ${signed(value)} with the other model (95% interval ${interval.map(signed).join(" to ")}).`];
}

export function comparisonParts({ rows, scores, difference, changed, changes, warnings }, model, other, formatAnswer) {
  const hasOtherCosts = JSON.stringify(model.costs) !== JSON.stringify(other.costs);
  const names = ["This model", "The other"];
  const changedRows = changes.map((each) =>
    row(count(each.row_number), [each.before, each.after].map((answer) => numberCell(formatAnswer(answer)))));
  const scoreTable = scores && table(
    ["", ...names],
    figureRows(scores),
  );
  return [
    difference && element("p", { id: "verdict" }, verdictText(difference, model)),
    element("p", {}, element("b", {}, `The answer differs in ${count(changed)} of ${counted(rows, "row")} (${share(changed / (rows || 1))}).`)),
    note(`The other model is ${titleOf(other)}.`),
    warningList(warnings),
    element(
      "div", { className: "cards" },
      card("Scores", scoreTable || note("The file has no labels to score on."), scores && hasOtherCosts && note(OTHER_COSTS)),
      changed > 0 && card(
        "Rows that differ",
        table(["Row", ...names], changedRows, "tall"),
        note("Rows have the numbers that a spreadsheet shows for the file.", changed > changes.length && ` These are the first ${count(changes.length)}.`),
      ),
    ),
  ];
}
