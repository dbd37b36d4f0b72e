import { card, element, note, numberCell, row, table } from "../common/dom.js";
import { count, counted, score, share } from "../common/numbers.js";
import { warningList } from "../common/warnings.js";
import { figureRows, metricOf } from "./score.js";

export function comparisonParts({ rows, scores, changed, changes, warnings }, other, formatAnswer) {
  const names = ["This model", other.name];
  const changedRows = changes.map((each) =>
    row(count(each.row + 1), [each.before, each.after].map((answer) => numberCell(formatAnswer(answer)))));
  const scoreTable = scores && table(
    ["", ...names],
    [row(metricOf(scores[0]), scores.map((each) => numberCell(score(each.score)))), figureRows(scores)],
  );
  return [
    element("p", {}, element("b", {}, `The answer differs in ${count(changed)} of ${counted(rows, "row")} (${share(changed / (rows || 1))}).`)),
    warningList(warnings),
    element(
      "div", { className: "cards" },
      card("Scores", scoreTable || note("The file has no labels to score on.")),
      changed > 0 && card(
        "Rows that differ",
        table(["Row", ...names], changedRows, "tall"),
        note("Rows count from the first below the header.", changed > changes.length && ` These are the first ${count(changes.length)}.`),
      ),
    ),
  ];
}
