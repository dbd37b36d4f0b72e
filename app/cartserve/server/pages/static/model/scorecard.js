import { api } from "../common/api.js";
import { all, button, byId, element, fill, numberCell, row } from "../common/dom.js";
import { count, counted, share } from "../common/numbers.js";
import { attempt } from "../common/problems.js";

const LINES_AT_FIRST = 600;
const LONGEST_BAR = Math.log(10);
const LONGEST_CONDITION = 240;

const shortened = (text) => (text.length > LONGEST_CONDITION ? `${text.slice(0, LONGEST_CONDITION)}…` : text);
const termTitle = (...children) => element("tr", {}, element("th", { colSpan: 5, scope: "rowgroup" }, children));

/** The card of an additive model: each term with its lines, and the lines that a case meets. */
export class ScorecardPanel {
  #opened = new Set();
  #met = [];

  constructor(modelId, formatAnswer) {
    Object.assign(this, { modelId, formatAnswer });
  }

  async load() {
    this.card = await attempt("scorecard-problem", () => api(`/ui/models/${this.modelId}/scorecard`));
    if (!this.card) return;
    const { note, terms, lines, bases } = this.card;
    this.largest = lines.slice(bases).reduce((most, line) => Math.max(most, Math.abs(this.#effectOf(line))), 0);
    for (const [start, stop] of terms) if (stop <= LINES_AT_FIRST) this.#opened.add(start);
    fill(byId("scorecard-note"), note);
    this.#draw();
  }

  /** Marks the lines of an explanation, and adds them up beside the case. */
  light({ lines: met = [] }) {
    if (!this.card) return;
    this.#met = met;
    for (const each of all("#terms [data-line]")) each.classList.toggle("lit", met.includes(Number(each.dataset.line)));
    const { lines, bases } = this.card;
    const sums = lines.slice(0, bases).map((base) => this.#sum(base, met.map((place) => lines[place])));
    fill(byId("case-lines"), this.#met.length > 0 && [element("caption", {}, "Its lines of the card"), sums]);
  }

  #sum(base, met) {
    const isFactor = this.card.unit === "factor";
    const own = met.filter((line) => line.class === base.class);
    const total = own.reduce((sum, { number }) => (isFactor ? sum * number : sum + number), base.number);
    const shown = own.filter((line) => this.#effectOf(line));
    const ofClass = base.class === null ? "" : ` of ${base.class}`;
    return element(
      "tbody", {},
      row(`Base${ofClass}`, numberCell(this.#numberText(base, true))),
      shown.map((line) => row(shortened(line.condition), numberCell(this.#numberText(line)))),
      shown.length < own.length && row(`${counted(own.length - shown.length, "line")} without effect`, numberCell("")),
      element("tr", { className: "total" }, element("th", {}, `Total${ofClass}`), numberCell(this.#numberText({ number: total }, true))),
    );
  }

  #draw() {
    const { terms, lines, bases, unit, counts } = this.card;
    const observed = counts === null ? (lines[0].class === null ? "Mean" : "Share") : `Share of ${counts}`;
    const headings = ["Rows", observed, unit === "factor" ? "Factor" : "Points"].map((text) => element("th", { className: "number" }, text));
    const head = element("tr", {}, element("th", {}, "Condition"), headings, element("td", { className: "bar" }));
    const base = element("tbody", {}, lines.slice(0, bases).map((_, place) => this.#lineRow(place)));
    fill(byId("terms"), element("table", {}, element("thead", {}, head), base, terms.map((term) => this.#termBody(term))));
  }

  /** A long card opens with its strongest terms, and offers the others. */
  #termBody([start, stop]) {
    const { term, class: label } = this.card.lines[start];
    const body = element("tbody");
    const draw = () => {
      const isOpen = this.#opened.has(start);
      const open = () => { this.#opened.add(start); draw(); };
      const title = termTitle(label === null ? term : `${term}, for ${label}`, !isOpen && [" ", button(`Show its ${count(stop - start)} lines`, open, { className: "plain" })]);
      fill(body, title, isOpen && Array.from({ length: stop - start }, (_, offset) => this.#lineRow(start + offset)));
    };
    draw();
    return body;
  }

  #lineRow(place) {
    const { lines, bases, counts } = this.card;
    const [line, isBase] = [lines[place], place < bases];
    const format = counts === null && line.class === null ? this.formatAnswer : share;
    const name = isBase ? `Base${line.class === null ? "" : ` of ${line.class}`}` : shortened(line.condition);
    const made = row(
      name,
      numberCell(count(line.rows)),
      numberCell(line.observed === null ? "" : format(line.observed)),
      numberCell(this.#numberText(line, isBase || this.card.unit === "factor")),
      element("td", { className: "bar" }, !isBase && this.#bars(line)),
    );
    made.dataset.line = place;
    made.classList.toggle("lit", this.#met.includes(place));
    return made;
  }

  /** All terms share one scale, so that their strengths can be compared. */
  #bars(line) {
    const reach = (50 * this.#effectOf(line)) / (this.largest || 1);
    const style = `margin-left: ${50 + Math.min(reach, 0)}%; width: ${Math.abs(reach)}%`;
    const rows = `width: ${(100 * line.rows) / (this.card.lines[0].rows || 1)}%`;
    return [element("i", { className: reach < 0 ? "down" : "", style }), element("b", { style: rows })];
  }

  /** A factor near 0, as for a day when all is closed, would shrink all other bars to nothing. */
  #effectOf({ number }) {
    return this.card.unit === "factor" ? Math.max(-LONGEST_BAR, Math.min(Math.log(number), LONGEST_BAR)) : number;
  }

  /** With the digits of the export, so that both add up alike. */
  #numberText({ number }, isLevel = false) {
    const isFactor = this.card.unit === "factor";
    const signDisplay = isLevel || isFactor ? "negative" : "exceptZero";
    const text = number.toLocaleString("en", { maximumSignificantDigits: isFactor ? 5 : 12, signDisplay });
    return isFactor && !isLevel ? `× ${text}` : text;
  }
}
