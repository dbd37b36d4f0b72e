import { element, note, numberCell, row, table } from "../common/dom.js";
import { counted, score, share } from "../common/numbers.js";
import { warningList } from "../common/warnings.js";

const NOTABLE_INDEX = 0.1;

/** A few rows give a high index by chance, so it then says neither yes nor no. */
const isInDoubt = ({ drifted, psi }) => !drifted && psi >= NOTABLE_INDEX;
const verdict = (own) => numberCell(own.drifted ? element("span", { className: "badge failed" }, "drifted") : isInDoubt(own) ? "too few rows" : "steady");

function featureRow(feature) {
  const levels = [feature.new_share && share(feature.new_share), feature.new_levels.slice(0, 5).join(", ")].filter(Boolean).join(": ");
  return row(
    [feature.name, !feature.used && element("span", { className: "muted" }, " (not used)")],
    verdict(feature),
    [score(feature.psi), `${share(feature.missing)}, was ${share(feature.training_missing)}`, levels].map(numberCell),
  );
}

export function driftParts({ rows, drifted, features, answers, warnings }) {
  const compared = [...features, { ...answers, name: "the answers" }];
  const [moved, doubtful] = [(each) => each.drifted, isInDoubt].map((test) => compared.filter(test).map(({ name }) => name));
  const [these, have, show, are] = rows === 1 ? ["This", "has", "shows", "is"] : ["These", "have", "show", "are"];
  let finding = `${show} no drift from the training rows`;
  if (drifted) finding = `${have} drifted from the training rows in ${moved.join(", ")}`;
  else if (doubtful.length >= compared.length / 2) finding = `${are} too few to tell of drift`;
  else if (doubtful.length) finding = `${show} no drift, but ${are} too few to rule it out in ${doubtful.join(", ")}`;
  return [
    element("p", {}, element("b", {}, `${these} ${counted(rows, "row")} ${finding}.`)),
    warningList(warnings),
    table(
      ["Column", "", "Index", "Missing", "New categories"],
      [row(element("b", {}, "The answers"), verdict(answers), [score(answers.psi), "", ""].map(numberCell)), features.map(featureRow)],
      "tall",
    ),
    note("The index is the population stability index. A column has drifted if that is at least 0.1, and more than chance explains."),
  ];
}
