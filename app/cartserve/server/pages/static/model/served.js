import { api } from "../common/api.js";
import { byId, element, fill, note } from "../common/dom.js";
import { inLabels } from "../common/labels.js";
import { count } from "../common/numbers.js";
import { attempt, latestOnly } from "../common/problems.js";
import { driftParts } from "./drift.js";

const [DAY, LISTED_DAYS] = [86_400_000, 7];

const firstOfLast = (nDays) => new Date(Date.now() - (nDays - 1) * DAY).toISOString().slice(0, 10);

function servedParts(drift) {
  if (!drift.rows) return element("p", {}, "It has answered no rows in this period.");
  const days = drift.days.slice(-LISTED_DAYS).map(({ day, rows }) => `${count(rows)} on ${day}`);
  return [
    driftParts({ ...drift, warnings: [] }),
    note(`The latest days, in UTC: ${days.join(", ")}. Only the columns that the model uses are counted, and no row is kept.`),
  ];
}

/** The drift of the rows that the model has answered. */
export function showServed(model) {
  const [period, result, nextSignal] = [byId("served-days"), byId("served-result"), latestOnly()];

  async function show() {
    const query = period.value && `?since=${firstOfLast(Number(period.value))}`;
    fill(result);
    try {
      fill(result, servedParts(await api(`/models/${model.id}/drift${query}`, { signal: nextSignal() })));
    } catch (problem) {
      if (problem.status !== 409) throw problem;
      fill(result, note(inLabels(problem.message))); // An early model has no bins, which is nobody's mistake.
    }
  }

  const redraw = () => attempt("served-problem", show);
  period.addEventListener("change", redraw);
  byId("served-refresh").addEventListener("click", redraw);
  return redraw();
}
