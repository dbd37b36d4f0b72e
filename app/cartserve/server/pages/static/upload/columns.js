import { button, byId, element, fill, numberCell, row, setOptions } from "../common/dom.js";
import { FIELD_LABELS, inLabels, labelOf } from "../common/labels.js";
import { count, counted, typed } from "../common/numbers.js";
import { showChips } from "../common/reading.js";
import { warningItems } from "../common/warnings.js";
import { fixButton } from "./fixes.js";
import { choose, roleOf } from "./state.js";

const TYPES = ["number", "category", "datetime", "ignore"].map((type) => [type, labelOf(type)]);
const SHOWN_LEVELS = 6;

function typeControl(column, state, change) {
  const role = roleOf(state, column.name);
  if (role) return element("b", {}, FIELD_LABELS[role]);
  const type = state.columns.get(column.name)?.type ?? column.type ?? (column.problem ? "" : "ignore");
  const select = element("select", { ariaLabel: `How to read ${column.name}` });
  select.onchange = () => change((own) => choose(own, column.name, { type: select.value }));
  return setOptions(select, type ? TYPES : [["", "Choose a type"], ...TYPES], type);
}

function valuesOf({ problem, categories, ordered, low, high }) {
  if (problem) return inLabels(problem);
  if (ordered) return ordered.join(" < ");
  if (categories) return categories.slice(0, SHOWN_LEVELS).join(", ") + (categories.length > SHOWN_LEVELS ? ", …" : "");
  return low === null ? "" : `${typed(low)} to ${typed(high)}`;
}

function columnRow(column, state, change) {
  return row(
    column.name,
    element("td", {}, typeControl(column, state, change)),
    [column.missing, column.levels].map((number) => numberCell(number === null ? "" : count(number))),
    element("td", { className: column.problem ? "problem" : "muted" }, valuesOf(column)),
  );
}

/** What the buttons on warnings did to the markers, each with the way to undo it. */
function markerChips(state, change) {
  const chip = (text, undo) => element("li", {}, text, button("×", () => change(undo), { className: "plain", ariaLabel: `Undo: ${text}` }));
  const holders = (marker) => state.names.filter((name) => state.columns.get(name)?.markers?.includes(marker));
  const markers = new Set(state.names.flatMap((name) => state.columns.get(name)?.markers ?? []));
  const drop = (marker) => (own) => holders(marker).forEach((name) => {
    const rest = own.columns.get(name).markers.filter((each) => each !== marker);
    choose(own, name, { markers: rest.length ? rest : undefined });
  });
  return [
    [...markers].map((marker) => chip(`${marker} in ${counted(holders(marker).length, "column")}`, drop(marker))),
    state.keepsSentinels && chip("no number is taken for missing where no markers are set", (own) => { own.keepsSentinels = false; }),
  ];
}

/** The table as it is read. */
export function showColumns(form, state, change) {
  const { preview } = state;
  showChips(form, markerChips(state, change));
  byId("read").hidden = !preview;
  fill(byId("columns"), preview?.columns.map((column) => columnRow(column, state, change)));
  fill(byId("warnings"), warningItems(preview?.warnings ?? [], (group) => fixButton(group, change)));
}
