import { card, element, note, numberCell, row, table } from "../common/dom.js";
import { inLabels } from "../common/labels.js";
import { share } from "../common/numbers.js";

const ROWS_IN_SIGHT = 11;

function heldOutRow({ name, held_out_importance: own, held_out_importance_interval: [low, high] }, most) {
  const percent = (length) => `${(100 * Math.max(0, length)) / (most || 1)}%`;
  const bar = element("i", { className: low > 0 ? "" : "unsure", style: `width: ${percent(own)}` });
  const range = element("b", { style: `margin-left: ${percent(low)}; width: ${percent(high - Math.max(0, low))}` });
  const points = (number) => (100 * number).toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay: "negative" });
  return row(name, element("td", { className: "bar" }, bar, range), numberCell(`${points(own)} ± ${points(high - own)}%`));
}

function gainRow({ name, importance }, most) {
  const bar = element("i", { style: `width: ${(100 * importance) / most}%` });
  return row(name, element("td", { className: "bar" }, bar), numberCell(share(importance)));
}

/** The columns that count, the most important first. */
export function ranked(features) {
  const size = (each) => each.held_out_importance ?? each.importance;
  return features.filter((each) => each.importance).sort((one, other) => size(other) - size(one));
}

const isHeldOut = (used) => typeof used[0]?.held_out_importance === "number";

/** A bar for each of these `ranked` columns. */
export function importanceTable(used, withFigures = true) {
  const most = Math.max(...used.map((each) => each.held_out_importance_interval?.[1] ?? each.importance));
  const rows = used.map((each) => (isHeldOut(used) ? heldOutRow : gainRow)(each, most));
  if (!withFigures) for (const each of rows) each.lastChild.remove();
  return table([], rows, "tall importances");
}

export function importanceCard({ features, importance_note: whichRows }) {
  const used = ranked(features);
  if (!used.length) return false;
  const meaning = isHeldOut(used)
    ? "How much the loss on held-out rows rises when a column is shuffled, against the baseline's loss, with a line for its uncertainty. A grey bar may be chance."
    : "Each column's share of what the splits gain on the training rows, where noise can look useful.";
  const more = used.length > ROWS_IN_SIGHT ? " Scroll the list for all of them." : "";
  return card(
    "Importances",
    importanceTable(used),
    note(`${meaning} ${used.length} of ${features.length} columns count in this model.${more}`),
    note(inLabels(whichRows ?? "")),
  );
}
