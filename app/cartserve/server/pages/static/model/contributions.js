import { byId, element, fill, numberCell, row } from "../common/dom.js";
import { share, signed } from "../common/numbers.js";

const METHODS = { shapley: "Shapley values", path: "changes along the path" };

const probabilityOf = (logOdds) => 1 / (1 + Math.exp(-logOdds));

/** A bar from one level to the next, on a line that runs from `low` to `high`. */
function stepCell(from, to, [low, high]) {
  const percent = (length) => `${(100 * length) / (high - low || 1)}%`;
  const style = `margin-left: ${percent(Math.min(from, to) - low)}; width: ${percent(Math.abs(to - from))}`;
  return element("td", { className: "bar" }, element("i", { className: to < from ? "down" : "", style }));
}

function wordsText({ contains, lacks }) {
  const clause = (verb, words, joiner) => words.length && `${verb} ${words.map((word) => `"${word}"`).join(joiner)}`;
  return [clause("contains", contains, " and "), clause("does not contain", lacks, " or ")].filter(Boolean).join(" and ");
}

/** The way from the base value to this case's answer, with the largest step first. */
export function showContributions({ class: label, method, scale, base_value: base, contributions, words = {} }, formatAnswer) {
  const changes = Object.entries(contributions).sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]));
  const sums = [base];
  for (const [, change] of changes) sums.push(sums.at(-1) + change);
  const isOdds = scale === "log_odds";
  const levels = isOdds ? sums.map(probabilityOf) : sums;
  const ends = [Math.min(...levels), Math.max(...levels)];
  const formatLevel = scale === "value" ? formatAnswer : share;
  const formatChange = scale === "probability" ? (change) => share(change, { signDisplay: "exceptZero" }) : signed;
  const subject = scale === "value" ? "the answer" : `the probability of ${label}`;
  const unit = isOdds ? ", in log odds" : "";
  fill(byId("scale"), `The way to ${subject}. The steps are ${METHODS[method]}${unit}.`);
  fill(
    byId("contributions"),
    element("tr", {}, element("th", { colSpan: 3 }, isOdds ? "A typical case" : "All rows"), numberCell(formatLevel(levels[0]))),
    changes.map(([name, change], index) => row(
      Object.hasOwn(words, name) ? `${name} ${wordsText(words[name])}` : name,
      numberCell(formatChange(change)),
      stepCell(levels[index], levels[index + 1], ends),
      numberCell(formatLevel(levels[index + 1])),
    )),
  );
}
