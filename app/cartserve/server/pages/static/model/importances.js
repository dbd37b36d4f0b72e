import { card, element, note, numberCell, row, table } from "../common/dom.js";
import { share } from "../common/numbers.js";

const ROWS_IN_SIGHT = 11;

export function importanceCard({ features }) {
  const used = features.filter((each) => each.importance).sort((one, other) => other.importance - one.importance);
  const rows = used.map(({ name, importance }) => {
    const bar = element("i", { style: `width: ${(100 * importance) / used[0].importance}%` });
    return row(name, element("td", { className: "bar" }, bar), numberCell(share(importance)));
  });
  const more = used.length > ROWS_IN_SIGHT ? " Scroll the list for all of them." : "";
  return card(
    "Importances",
    table([], rows, "tall importances"),
    note(`${used.length} of ${features.length} columns count in this model.${more}`),
  );
}
