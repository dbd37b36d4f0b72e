import { api, request } from "../common/api.js";
import { byId, card, element, fill, note, numberCell, row, table } from "../common/dom.js";
import { count, counted, share } from "../common/numbers.js";
import { attempt, latestOnly } from "../common/problems.js";
import { warningList } from "../common/warnings.js";
import { answerCard, calibrationCard } from "./curves.js";
import { MEASURES, signedIn } from "./measures.js";

const NOTHING_KEPT = "It has answered no row under a key. Name a key column when you predict, such as a loan’s number, and post the outcomes once they are known.";
const LATE_OUTCOMES = "Bad outcomes often come in first, so a month with a low matched share can look worse than it will turn out.";

const verdictCell = (isWorse) => numberCell(isWorse && element("span", { className: "badge failed" }, "worse"));

function changeRow({ metric, stored, live, interval, worse }) {
  const { title, format } = MEASURES[metric];
  return row(title, [format(stored), format(live), interval.map(signedIn(metric)).join(" to ")].map(numberCell), verdictCell(worse));
}

function monthCard({ periods, changes }) {
  const metrics = changes.map(({ metric }) => metric);
  const figureIn = (period, metric) => {
    const own = period.changes.find((each) => each.metric === metric);
    return own && MEASURES[metric].format(own.live);
  };
  const rows = periods.toReversed().map((period) => row(
    period.period,
    [count(period.served), share(period.matched_share), ...metrics.map((metric) => figureIn(period, metric))].map(numberCell),
    verdictCell(period.worse),
  ));
  return card("By month", table(["Answered in", "Keys", "Matched", ...metrics.map((metric) => MEASURES[metric].title), ""], rows, "tall"), note(LATE_OUTCOMES));
}

function liveParts(live) {
  if (!live.served) return element("p", {}, NOTHING_KEPT);
  const matched = `${count(live.matched)} of ${counted(live.served, "key")} ${live.matched === 1 ? "has" : "have"} an outcome.`;
  if (!live.score) return element("p", {}, matched);
  const verdict = live.worse ? "It does worse than its stored score, by more than luck." : "It does no worse than its stored score, as far as they show.";
  return [
    element("p", {}, element("b", {}, `${matched} ${verdict}`)),
    warningList(live.warnings),
    element(
      "div", { className: "packed" },
      card("Live score", table(["", "Stored", "Live", "Change, 99% interval", ""], live.changes.map(changeRow))),
      monthCard(live),
      live.score.calibration && calibrationCard(live.score, "Live calibration"),
      live.score.answer_bins?.length > 0 && answerCard(live.score, "Live calibration"),
    ),
  ];
}

/** What `POST /models/{id}/outcomes` answered. */
export function takenParts({ received, matched, corrected, warnings }) {
  const corrections = corrected ? ` ${count(corrected)} of those had another outcome before.` : "";
  return [
    element("p", {}, element("b", {}, `${count(matched)} of ${counted(received, "outcome")} met an answer.${corrections} `), element("a", { href: "#outcomes" }, "See the live score.")),
    warningList(warnings),
  ];
}

/** Gives a function that shows it anew. */
export function showLiveScore(model) {
  const [result, form, nextSignal] = [byId("outcomes-result"), byId("key-form"), latestOnly()];
  const show = async () => fill(result, liveParts(await api(`/models/${model.id}/outcomes`, { signal: nextSignal() })));
  const redraw = () => attempt("outcomes-problem", show);

  async function deleteKey(key) {
    fill(byId("key-state"));
    if (!confirm(`Delete the key “${key}”, with its answer and its outcome?`)) return;
    await request(`/models/${model.id}/keys/${encodeURIComponent(key)}`, { method: "DELETE" });
    fill(byId("key-state"), `“${key}” is deleted.`);
    await show();
  }

  byId("outcomes-refresh").addEventListener("click", redraw);
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("outcomes-problem", () => deleteKey(byId("deleted-key").value.trim()));
  });
  redraw();
  return redraw;
}
