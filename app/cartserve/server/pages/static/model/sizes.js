import { BLUE, chart } from "../common/chart.js";
import { card, element, note, numberCell, row, table } from "../common/dom.js";
import { count, figure, score } from "../common/numbers.js";

const MOST_LISTED = 12;

/** One point for each size, with the chosen one where several share it. */
const bySize = (curve) => [...new Map(curve.toSorted((one, other) => one.chosen - other.chosen).map((point) => [point.leaves, point])).values()]
  .sort((one, other) => one.leaves - other.leaves);

/** Of many sizes, the chosen one and those nearest to each power of two. */
function listed(points) {
  if (points.length <= MOST_LISTED) return points;
  const distance = (point, size) => Math.abs(Math.log(point.leaves / size));
  const nearest = (size) => points.reduce((best, point) => (distance(point, size) < distance(best, size) ? point : best));
  const powers = Array.from({ length: Math.floor(Math.log2(points.at(-1).leaves)) + 1 }, (_, power) => nearest(2 ** power));
  return points.filter((point) => point.chosen || powers.includes(point));
}

/** A model of an earlier version knows only the loss at each size. */
export function sizeCard({ pruning_curve: curve, metric }) {
  const points = bySize(curve);
  const figures = [["cost", "cost", figure], ["score", metric === "r2" ? "R²" : "accuracy", score]].filter(([name]) => name in points[0]);
  const [[plotted, title]] = figures.length ? figures : [["loss", "loss"]];
  const chosen = points.find((point) => point.chosen);
  const rows = listed(points).map((point) => row(
    point.chosen ? element("b", {}, `${count(point.leaves)} (this tree)`) : count(point.leaves),
    figures.map(([name, , format]) => numberCell(format(point[name]))),
  ));
  const made = card(
    "What each size would score",
    chart({
      title: "What each size would score",
      x: { title: "leaves", isLog: true },
      y: { title },
      series: [{ colour: BLUE, points: points.map((point) => [point.leaves, point[plotted]]) }],
      mark: chosen && [chosen.leaves, chosen[plotted]],
    }),
    figures.length > 0 && table(["Leaves", ...figures.map(([, name]) => name)], rows, "tall"),
    note("These are from the folds that chose the size, so they can differ from the score above. Asking for a size outright often does a little better."),
  );
  made.id = "sizes";
  return made;
}
