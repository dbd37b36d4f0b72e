import { api } from "../common/api.js";
import { BLUE, chart } from "../common/chart.js";
import { card, element, fill, note, numberCell, row, setOptions, table } from "../common/dom.js";
import { share } from "../common/numbers.js";
import { attempt, latestOnly } from "../common/problems.js";
import { ranked } from "./importances.js";

const isTimeOfDay = (text) => text[2] === ":";

/** As milliseconds, on the clock that the text is on. */
const momentOf = (text) => Date.parse(`${isTimeOfDay(text) ? "1970-01-01T" : ""}${text}${text.length === 10 ? "" : "Z"}`);

function bars({ values, predictions }, format) {
  const [low, high] = [Math.min(0, ...predictions), Math.max(0, ...predictions)];
  const percent = (length) => `${(100 * length) / (high - low || 1)}%`;
  return table([], values.map((value, index) => {
    const own = predictions[index];
    const style = `margin-left: ${percent(Math.min(0, own) - low)}; width: ${percent(Math.abs(own))}`;
    return row(String(value), element("td", { className: "bar" }, element("i", { style })), numberCell(format(own)));
  }), "tall importances");
}

function curve({ column, part, values, predictions }, subject, isShare) {
  const isTime = typeof values[0] === "string";
  const points = values.map((value, index) => [isTime ? momentOf(value) : value, predictions[index]]);
  return chart({
    title: `Dependence on ${column}`,
    x: { title: part ?? column, isTime },
    y: { title: subject, isShare },
    series: [{ colour: BLUE, hasDots: true, points }],
  });
}

export function dependenceCard(model, formatAnswer) {
  const [columns, nextSignal] = [ranked(model.features), latestOnly()];
  if (!columns.length) return false;
  const select = (label, options, value) => setOptions(element("select", { ariaLabel: label }), options, value);
  const pair = (text) => [String(text), String(text)];
  const column = select("Column to plot", columns.map(({ name }) => pair(name)));
  const label = select("Class to plot", (model.classes ?? []).map(pair), String(model.positive_class));
  const part = select("Part of the date", [["", "the date"]]);
  const [plot, problem] = [element("div"), element("p", { id: "dependence-problem", className: "problem", role: "alert", hidden: true })];
  const format = model.classes ? share : formatAnswer;
  Object.assign(label, { hidden: !model.classes });

  async function show() {
    const choices = { column: column.value, for_class: label.value, part: part.value };
    const query = new URLSearchParams(Object.entries(choices).filter(([, value]) => value));
    fill(plot, element("p", { className: "muted waiting", role: "status" }, "Working it out…"));
    const found = await api(`/models/${model.id}/dependence?${query}`, { signal: nextSignal() }).catch((failure) => {
      if (failure.name !== "AbortError") fill(plot);
      throw failure;
    });
    const { type } = columns.find(({ name }) => name === found.column);
    const hasLevels = found.part ? !["hour", "week"].includes(found.part) : ["category", "text"].includes(type);
    const subject = model.classes ? `probability of ${found.class}` : model.target;
    const gap = found.if_missing === null ? "" : ` Where it is missing, that is ${format(found.if_missing)}.`;
    setOptions(part, [["", "the date"], ...found.parts.map((each) => [each, `its ${each}`])], part.value).hidden = !found.parts.length;
    fill(
      plot,
      hasLevels ? bars(found, format) : curve(found, subject, Boolean(model.classes)),
      note(`The mean ${subject} that the model would answer, if every row had ${type === "text" ? "only that word" : "that value"}.${gap}`),
    );
  }

  const redraw = () => attempt(problem.id, show);
  column.addEventListener("change", () => { part.value = ""; });
  const choices = element("p", { className: "choices", onchange: redraw }, column, " ", Object.assign(part, { hidden: true }), " ", label);
  queueMicrotask(redraw);
  return card("Dependence", choices, problem, plot);
}
