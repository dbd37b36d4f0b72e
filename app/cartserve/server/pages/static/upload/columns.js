import { all, button, byId, element, fill, numberCell, removableChip, row, setOptions } from "../common/dom.js";
import { FIELD_LABELS, inLabels, labelOf } from "../common/labels.js";
import { count, counted, typed } from "../common/numbers.js";
import { goTo } from "../common/problems.js";
import { itemsOf, showChips } from "../common/reading.js";
import { warningItems } from "../common/warnings.js";
import { fixButton } from "./fixes.js";
import { choose, mustBeRead, restingChoices, roleOf, tableOf } from "./state.js";

const TYPES = ["number", "category", "ordered", "datetime", "text", "ignore"].map((type) => [type, labelOf(type)]);
const [SHOWN_LEVELS, SHOWN_PROBLEMS, MOST_ORDER_ROWS] = [6, 5, 12];

const typeLabel = (name) => `How to read ${name}`;

/** An order starts out with the known categories, sorted. An empty one drops the file's own. */
function choiceOf(type, { ordered, categories }, chosenOrder) {
  if (type !== "ordered") return { type: type || undefined, order: type === "category" && ordered && !chosenOrder ? [] : undefined };
  return { type: undefined, order: ordered ?? categories.toSorted(new Intl.Collator(undefined, { numeric: true }).compare) };
}

function orderControl({ name }, state, change) {
  const levels = state.columns.get(name).order;
  const area = element("textarea", { ariaLabel: `Order of ${name}`, rows: Math.min(levels.length + 1, MOST_ORDER_ROWS), value: levels.join("\n") });
  area.onchange = () => change((changed) => choose(changed, name, { order: itemsOf(area.value, "\n") }));
  return [area, element("div", { className: "small" }, "One to a line, from low to high.")];
}

function typeControl(column, state, change) {
  const role = roleOf(state, column.name);
  const { type: chosen, order } = state.columns.get(column.name) ?? {};
  const own = order?.length && chosen !== "ignore" ? "ordered" : chosen;
  const canBeOrdered = own === "ordered" || Boolean(!role && (column.categories ?? column.ordered));
  const types = TYPES.filter(([each]) => !(each === "ignore" && mustBeRead(state, column.name)) && (each !== "ordered" || canBeOrdered));
  const found = column.ordered ? "ordered" : column.type ?? (column.problem ? "" : "ignore");
  // A role settles how its column is read, unless a type was chosen.
  const [type, unset] = role ? [own, "Work it out"] : [own ?? found, "Choose a type"];
  const select = element("select", { ariaLabel: typeLabel(column.name) });
  select.onchange = () => change((changed) => choose(changed, column.name, choiceOf(select.value, column, order)));
  setOptions(select, type && !role ? types : [["", unset], ...types], type);
  return [role && element("b", {}, `${FIELD_LABELS[role]} `), select];
}

function valuesOf({ problem, categories, ordered, low, high }) {
  if (problem) return inLabels(problem);
  if (ordered) return ordered.join(" < ");
  if (categories) return categories.slice(0, SHOWN_LEVELS).join(", ") + (categories.length > SHOWN_LEVELS ? ", …" : "");
  return low === null ? "" : `${typed(low)} to ${typed(high)}`;
}

function columnRow(column, state, change) {
  const hasOwnOrder = state.columns.get(column.name)?.order?.length > 0;
  return row(
    column.name,
    element("td", {}, typeControl(column, state, change)),
    [column.missing, column.levels].map((number) => numberCell(number === null ? "" : count(number))),
    element("td", { className: column.problem ? "problem" : "muted" }, hasOwnOrder ? [column.problem && valuesOf(column), orderControl(column, state, change)] : valuesOf(column)),
  );
}

/** What the buttons on warnings did to the markers, each with the way to undo it. */
function markerChips(state, change) {
  const chip = (text, undo) => removableChip(text, () => change(undo));
  const literal = state.names.filter((name) => state.columns.get(name)?.markers?.length === 0);
  const holders = (marker) => state.names.filter((name) => state.columns.get(name)?.markers?.includes(marker));
  const markers = new Set(state.names.flatMap((name) => state.columns.get(name)?.markers ?? []));
  const drop = (marker) => (own) => holders(marker).forEach((name) => {
    const rest = own.columns.get(name).markers.filter((each) => each !== marker);
    choose(own, name, { markers: rest.length ? rest : undefined });
  });
  return [
    [...markers].map((marker) => chip(`${marker} in ${counted(holders(marker).length, "column")}`, drop(marker))),
    literal.length > 0 && chip(`no number is taken for missing in ${counted(literal.length, "column")}`, (own) => {
      for (const name of literal) choose(own, name, { markers: undefined });
    }),
    state.typed.guess_missing && chip("no other number is taken for missing", (own) => { own.typed.guess_missing = ""; }),
  ];
}

/** Those that training would refuse. */
export const unreadableColumns = (state) =>
  (state.isRead ? state.preview.columns : []).filter(({ name, problem }) => problem && state.columns.get(name)?.type !== "ignore");

function problemLine({ name, problem }, state, change) {
  const control = () => all("#columns select").find((each) => each.ariaLabel === typeLabel(name));
  return element(
    "p", { className: "problem" },
    inLabels(problem),
    button("Go to the column", () => goTo(control()), { ariaLabel: `Go to the column ${name}` }),
    !roleOf(state, name) && button("Leave it out", () => change((own) => choose(own, name, { type: "ignore" })), { ariaLabel: `Leave out ${name}` }),
  );
}

/** The table as it is read, and above the form what is wrong with it. */
export function showColumns(form, state, change) {
  const [preview, unreadable] = [state.file ? state.preview : tableOf(state), unreadableColumns(state)];
  const nMore = unreadable.length - SHOWN_PROBLEMS;
  fill(
    byId("column-problems"),
    unreadable.slice(0, SHOWN_PROBLEMS).map((column) => problemLine(column, state, change)),
    nMore > 0 && element("p", { className: "problem" }, `${counted(nMore, "more column")} cannot be read.`),
  );
  fill(byId("resting"), restingChoices(state).map((text) => element("li", {}, text)));
  showChips(form, markerChips(state, change));
  byId("read").hidden = !preview;
  fill(byId("columns"), preview?.columns.map((column) => columnRow(column, state, change)));
  fill(byId("warnings"), warningItems(preview?.warnings ?? [], (group) => fixButton(group, change)));
}
