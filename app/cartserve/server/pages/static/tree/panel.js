import { Problem, api } from "../common/api.js";
import { all, byId, element, fill, legend } from "../common/dom.js";
import { attempt, latestOnly } from "../common/problems.js";
import { detailsOf } from "./details.js";
import { Outline } from "./nodes.js";
import { Picture } from "./picture.js";
import { showRules } from "./rules.js";

const MOST_LEAVES_AT_ONCE = 3000;

function legendOf({ classes, colours, target, positive, isRare, isBoosted }) {
  if (!classes) return `Darker leaves and longer bars are a higher ${isBoosted ? target : "answer"}.`;
  const names = new Map();
  classes.forEach((name, index) => names.set(colours[index], names.has(colours[index]) ? "other classes" : name));
  return [legend([...names]), isRare && element("span", { className: "muted" }, `Each leaf has its share of ${classes[positive]}.`)];
}

/** The card that shows one tree, as a picture or as rules. */
export class TreePanel {
  #nextSignal = latestOnly();

  constructor(modelId, formatAnswer) {
    Object.assign(this, { modelId, formatAnswer, part: "picture" });
    this.picture = new Picture(byId("tree"), byId("node"), (node) => fill(byId("node"), detailsOf(this.outline, node)));
    for (const each of all("[data-action]")) each.onclick = () => this.outline && this.picture[each.dataset.action]();
    for (const each of all("[data-show]")) each.onclick = () => this.#showPart(each.dataset.show);
    byId("tree-number")?.addEventListener("input", () => this.load());
  }

  /** Of a model of many trees, the one whose number is typed. */
  get number() {
    const field = byId("tree-number");
    if (field && !field.validity.valid) throw new Problem(`Type a tree's number, from 0 to ${field.max}.`);
    return field?.valueAsNumber ?? 0;
  }

  /** No tree is in sight until the one that is asked for has come. */
  async load() {
    const signal = this.#nextSignal();
    byId("tree-card").ariaBusy = "true";
    const outline = await attempt("tree-problem", () => api(`/ui/models/${this.modelId}/outline?tree=${this.number}`, { signal }));
    if (signal.aborted) return;
    byId("tree-card").ariaBusy = "false";
    this.outline = outline && new Outline(outline, this.formatAnswer);
    const { part } = this;
    this.#showPart("picture"); // It is laid out for the width that it has.
    if (!this.outline) return;
    fill(byId("legend"), legendOf(this.outline));
    byId("new-categories").hidden = !this.outline.hasCategories;
    this.picture.show(this.outline);
    all("[data-action=expandAll]")[0].disabled = this.outline.leaves.length > MOST_LEAVES_AT_ONCE;
    showRules(byId("rules"), this.outline, (leaf) => {
      this.#showPart("picture");
      this.picture.zoomTo(leaf);
    });
    this.#showPart(part);
  }

  /** The way to an explanation's leaf, or to none. */
  light({ leaf }) {
    const node = this.outline?.nodes[leaf];
    if (node) this.#showPart("picture");
    if (node || this.picture.lit?.size) this.picture.light(node);
    byId("lit-note").hidden = !node;
  }

  #showPart(part) {
    this.part = part;
    for (const each of all("[data-part]")) each.hidden = !this.outline || each.dataset.part !== part;
    for (const each of all("[data-show]")) each.ariaPressed = String(each.dataset.show === part);
  }
}
