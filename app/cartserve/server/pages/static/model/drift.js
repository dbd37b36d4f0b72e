import { element, note, numberCell, row, table } from "../common/dom.js";
import { counted, score, share } from "../common/numbers.js";
import { warningList } from "../common/warnings.js";

const verdict = (drifted) => numberCell(drifted ? element("span", { className: "badge failed" }, "drifted") : "steady");

function featureRow(feature) {
  const levels = [feature.new_share && share(feature.new_share), feature.new_levels.slice(0, 5).join(", ")].filter(Boolean).join(": ");
  return row(
    [feature.name, !feature.used && element("span", { className: "muted" }, " (not used)")],
    verdict(feature.drifted),
    [score(feature.psi), `${share(feature.missing)}, was ${share(feature.training_missing)}`, levels].map(numberCell),
  );
}

export function driftParts({ rows, drifted, features, answers, warnings }) {
  const moved = [...features.filter((each) => each.drifted).map(({ name }) => name), ...(answers.drifted ? ["the answers"] : [])];
  const [these, have, show] = rows === 1 ? ["This", "has", "shows"] : ["These", "have", "show"];
  const finding = drifted ? `${have} drifted from the training rows in ${moved.join(", ")}` : `${show} no drift from the training rows`;
  return [
    element("p", {}, element("b", {}, `${these} ${counted(rows, "row")} ${finding}.`)),
    warningList(warnings),
    table(
      ["Column", "", "Index", "Missing", "New categories"],
      [row(element("b", {}, "The answers"), verdict(answers.drifted), [score(answers.psi), "", ""].map(numberCell)), features.map(featureRow)],
      "tall",
    ),
    note("The index is the population stability index. A column has drifted if that is at least 0.1, and more than chance explains."),
  ];
}
