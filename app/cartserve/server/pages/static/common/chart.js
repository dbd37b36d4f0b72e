import { element, legend, shape } from "./dom.js";

export const [BLUE, ORANGE, GREEN] = ["#0072b2", "#d55e00", "#009e73"];
const HEIGHT = 240;
const [TOP, BOTTOM] = [10, 42];
const CHARACTER = 7.5;
const DAY = 86_400_000;

/** Round values that cover the range, about `most` of them. */
function linearTicks(low, high, most) {
  const rough = (high - low || Math.abs(high) || 1) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  return Array.from({ length: Math.max(2, last - first + 1) }, (_, index) => (first + index) * step);
}

/** From 1, for counts. */
function logTicks(high, most) {
  const factor = [2, 4, 10, 100].find((each) => Math.log(high) / Math.log(each) <= most) ?? 1000;
  const length = Math.floor(Math.log(high) / Math.log(factor) + 1e-9) + 1;
  return Array.from({ length }, (_, power) => factor ** power);
}

/** Evenly over the range, in milliseconds since 1970. */
const timeTicks = (low, high, most) => Array.from({ length: most }, (_, index) => low + ((high - low) * index) / (most - 1));

function timeText(value, span) {
  const [date, time] = new Date(value).toISOString().split("T");
  if (span > 6 * DAY) return date;
  return span > DAY ? `${date.slice(5)} ${time.slice(0, 5)}` : time.slice(0, span > 600_000 ? 5 : 8);
}

function tickText(value, { isShare }) {
  const size = Math.abs(value);
  const notation = size && (size < 1e-5 || size >= 1e15) ? "scientific" : size >= 1e4 ? "compact" : "standard";
  const style = isShare ? "percent" : "decimal";
  return value.toLocaleString("en", { style, notation, maximumSignificantDigits: 12, signDisplay: "negative" });
}

function axisOf(values, options, most) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const ticks = options.isLog ? logTicks(high, most) : (options.isTime ? timeTicks : linearTicks)(low, high, most);
  const warp = options.isLog ? Math.log : (value) => value;
  const [start, end] = [warp(ticks[0]), warp(Math.max(high, ticks.at(-1)))];
  const texts = ticks.map((tick) => (options.isTime ? timeText(tick, high - low) : tickText(tick, options)));
  const textWidth = CHARACTER * Math.max(...texts.map((text) => text.length));
  return { ticks, texts, textWidth, shareOf: (value) => (warp(value) - start) / (end - start || 1) };
}

function draw({ title, x, y, series, mark, guide, hasDiagonal }, width) {
  const points = series.flatMap((each) => each.points);
  const ys = points.flatMap(([, value, reach = 0]) => [value - reach, value + reach]);
  const xs = points.map(([value]) => value);
  const up = axisOf(hasDiagonal ? [...xs, ...ys] : ys, y, 5);
  const left = up.textWidth + 26;
  const most = Math.max(2, Math.floor((width - left) / (axisOf(xs, x, 5).textWidth + 28)));
  const across = axisOf(xs, x, Math.min(8, most));
  const [right, bottom] = [width - across.textWidth / 2 - 6, HEIGHT - BOTTOM];
  const atX = (value) => left + (right - left) * across.shareOf(value);
  const atY = (value) => bottom - (bottom - TOP) * up.shareOf(value);
  const line = (className, x1, y1, x2, y2) => shape("line", { class: className, x1, y1, x2, y2 });
  const label = (text, attributes) => shape("text", { "text-anchor": "middle", ...attributes }, text);
  const dot = ([one, other], r, fill) => shape("circle", { cx: atX(one), cy: atY(other), r, fill });

  const parts = [
    ...up.ticks.flatMap((tick, index) => [
      line("grid", left, atY(tick), right, atY(tick)),
      label(up.texts[index], { x: left - 6, y: atY(tick) + 4, "text-anchor": "end" }),
    ]),
    ...across.ticks.map((tick, index) => label(across.texts[index], { x: atX(tick), y: bottom + 18 })),
    label(x.title, { x: (left + right) / 2, y: HEIGHT - 5 }),
    label(y.title, { transform: `translate(12 ${(TOP + bottom) / 2}) rotate(-90)` }),
  ];
  if (hasDiagonal) {
    const [low, high] = [Math.min(...xs), Math.max(...xs)];
    parts.push(line("guide", atX(low), atY(low), atX(high), atY(high)));
  }
  if (guide !== undefined) parts.push(line("guide", atX(guide), TOP, atX(guide), bottom));
  for (const { points: own, colour, hasDots } of series) {
    const way = own.map(([one, other]) => `${atX(one)},${atY(other)}`).join(" ");
    parts.push(shape("polyline", { points: way, fill: "none", stroke: colour, "stroke-width": 2 }));
    for (const [one, other, reach] of hasDots ? own : []) {
      parts.push(dot([one, other], 3, colour));
      if (reach) parts.push(shape("path", { d: `M${atX(one)} ${atY(other - reach)}V${atY(other + reach)}`, stroke: colour }));
    }
  }
  if (mark) parts.push(dot(mark, 5, ORANGE));
  return shape("svg", { width, height: HEIGHT, role: "img", "aria-label": title }, parts);
}

/**
 * Lines of `[x, y]` points, to which a third number adds a bar. `mark` is one point to stress, and
 * `guide` an x. It is drawn anew for each width, so that its text keeps its size.
 */
export function chart(options) {
  const frame = element("div", { className: "chart", style: `height: ${HEIGHT}px; overflow: hidden` });
  new ResizeObserver(() => frame.clientWidth && frame.replaceChildren(draw(options, frame.clientWidth))).observe(frame);
  const names = options.series.map(({ colour, name }) => [colour, name]);
  return [names.length > 1 && element("p", { className: "legend" }, legend(names)), frame];
}
