import { element, fill, shape } from "../common/dom.js";
import { boxOf, branchText } from "./boxes.js";
import { listenForGestures } from "./gestures.js";
import { columnsOf, shownNodes, topSplits } from "./layout.js";

const [LEAST_BOX_HEIGHT, BETWEEN_LEVELS, GAP, MARGIN] = [82, 34, 10, 14];
const [WIDE_BOX, NARROW_BOX, NARROW_FRAME] = [128, 102, 600];
const [FEWEST_LEVELS_AT_FIRST, MOST_LEVELS_AT_FIRST, MOST_SCALE] = [3, 5, 2];

const BESIDE_THE_CASE = matchMedia("(min-width: 901px)");

/** How far to scroll, to have what lies from `start` to `end` within the `room`. */
const beyond = (start, end, room) => Math.min(start - MARGIN, Math.max(0, end + MARGIN - room));

/** The tree from the top down, in a frame that scrolls no further than the tree goes. */
export class Picture {
  /** `details` tell of the selected box, right below the frame. */
  constructor(frame, details, onSelect) {
    Object.assign(this, { frame, details, onSelect });
    this.canvas = element("div", { className: "canvas" });
    this.extent = element("div", { className: "extent" }, this.canvas);
    fill(frame, this.extent);
    listenForGestures(frame, (...gesture) => this.#zoom(...gesture));
    frame.addEventListener("click", (event) => this.#onClick(event));
    frame.addEventListener("keydown", (event) => this.#onKey(event));
  }

  show(outline) {
    Object.assign(this, { outline, lit: new Set(), selected: outline.root });
    this.showTop();
    this.onSelect(outline.root);
  }

  showTop() {
    this.boxWidth = this.frame.clientWidth < NARROW_FRAME ? NARROW_BOX : WIDE_BOX;
    const mostColumns = (this.frame.clientWidth - 2 * MARGIN + GAP) / (this.boxWidth + GAP);
    const fitting = Math.floor((this.#mostHeight() - 2.5 * MARGIN + BETWEEN_LEVELS) / (LEAST_BOX_HEIGHT + BETWEEN_LEVELS));
    const levels = Math.min(MOST_LEVELS_AT_FIRST, Math.max(FEWEST_LEVELS_AT_FIRST, fitting));
    this.#reopen(topSplits(this.outline.root, mostColumns, levels), this.outline.root);
  }

  expandAll() {
    this.#reopen(new Set(this.outline.nodes.filter((node) => node.children.length)), this.selected);
  }

  zoomIn() { this.#zoom(1.25); }
  zoomOut() { this.#zoom(0.8); }
  fit() { this.#zoom(this.#scaleToFit() / this.scale); }

  /** Lights the way to a leaf. A way that is partly folded away is shown alone. */
  light(leaf) {
    const path = leaf ? this.outline.pathTo(leaf) : [];
    this.lit = new Set(path);
    if (leaf && !this.places.has(leaf)) this.#reopen(new Set(path.slice(0, -1)), leaf);
    else this.#draw();
    if (!leaf) return;
    this.select(leaf);
    if (BESIDE_THE_CASE.matches) this.#revealOnPage(leaf);
  }

  /** Opens what it must to show the node. */
  select(node) {
    if (!this.places.has(node)) {
      for (const above of this.outline.pathTo(node.parent)) this.open.add(above);
      this.#draw();
    }
    this.selected = node;
    this.#markSelected();
    this.#reveal(node);
    this.onSelect(node);
  }

  /** Selects the node for someone on a keyboard, who cannot be left to scroll to it. */
  goTo(node) {
    this.select(node);
    this.#markSelected(true);
    this.#revealOnPage(node);
  }

  /** Goes to the node at a size at which it can be read. */
  zoomTo(node) {
    this.select(node);
    this.#reopen(this.open, node);
    this.goTo(node);
  }

  #reopen(open, nodeInSight) {
    Object.assign(this, { open, scale: 1 });
    this.#draw();
    const { x, y } = this.places.get(nodeInSight);
    this.frame.scrollTo(x + this.boxWidth / 2 - this.frame.clientWidth / 2, y - this.frame.clientHeight / 2);
  }

  #draw() {
    const isOpen = (node) => this.open.has(node);
    const shown = shownNodes(this.outline.root, isOpen);
    const columns = columnsOf(shown, isOpen);
    const hadFocus = this.frame.contains(document.activeElement);
    this.boxes = new Map(shown.map((node) => [node, this.#box(node, isOpen(node))]));
    fill(this.canvas, [...this.boxes.values()]).classList.toggle("has-lit", this.lit.size > 0);
    this.#place(columns);
    this.canvas.prepend(shape("svg", { ...this.size, "aria-hidden": true }, shown.slice(1).map((node) => this.#edge(node))));
    this.#resize();
    if (!this.places.has(this.selected)) {
      this.selected = this.outline.pathTo(this.selected).findLast((node) => this.places.has(node));
      this.onSelect(this.selected);
    }
    this.#markSelected(hadFocus);
  }

  #box(node, isOpen) {
    const box = boxOf(this.outline, node, isOpen);
    box.style.width = `${this.boxWidth}px`;
    box.classList.toggle("lit", this.lit.has(node));
    return box;
  }

  /** Each level is as tall as its tallest box, so that no name is cut. */
  #place(columns) {
    const [heights, tops] = [[], [MARGIN]];
    for (const [{ depth }, box] of this.boxes) heights[depth] = Math.max(heights[depth] ?? LEAST_BOX_HEIGHT, box.offsetHeight);
    for (const height of heights) tops.push(tops.at(-1) + height + BETWEEN_LEVELS);
    this.places = new Map();
    this.size = { width: 0, height: tops.at(-1) - BETWEEN_LEVELS + 1.5 * MARGIN };
    for (const [node, box] of this.boxes) {
      const [x, y, height] = [MARGIN + columns.get(node) * (this.boxWidth + GAP), tops[node.depth], heights[node.depth]];
      this.places.set(node, { x, y, height });
      this.size.width = Math.max(this.size.width, x + this.boxWidth + MARGIN);
      Object.assign(box.style, { left: `${x}px`, top: `${y}px`, height: `${height}px` });
    }
  }

  #edge(node) {
    const [from, to] = [node.parent, node].map((each) => this.places.get(each));
    const [start, end, top] = [from.x + this.boxWidth / 2, to.x + this.boxWidth / 2, from.y + from.height];
    const middle = (top + to.y) / 2;
    const width = 1.5 + 7 * Math.sqrt(node.samples / (this.outline.root.samples || 1));
    const way = shape("path", { d: `M${start} ${top}C${start} ${middle + 4} ${end} ${middle - 12} ${end} ${to.y}`, "stroke-width": width });
    const text = shape("text", { x: end, y: to.y - 6 }, branchText(node));
    return shape("g", { class: this.lit.has(node) ? "edge lit" : "edge" }, way, text);
  }

  #markSelected(takesFocus = this.frame.contains(document.activeElement)) {
    for (const [node, box] of this.boxes) {
      const isSelected = node === this.selected;
      if (box.ariaSelected !== String(isSelected)) Object.assign(box, { ariaSelected: String(isSelected), tabIndex: isSelected ? 0 : -1 });
    }
    if (takesFocus) this.boxes.get(this.selected).focus({ preventScroll: true });
  }

  #resize() {
    this.canvas.style.transform = `scale(${this.scale})`;
    for (const side of ["width", "height"]) this.extent.style[side] = `${Math.floor(this.size[side] * this.scale)}px`;
  }

  #mostHeight() {
    return parseFloat(getComputedStyle(this.frame).maxHeight) - 2;
  }

  #scaleToFit() {
    return Math.min(1, (this.frame.offsetWidth - 2) / this.size.width, this.#mostHeight() / this.size.height);
  }

  /** Keeps what is at this point of the drawing in its place, while `change` moves or scales it. */
  #holding(pointOf, change) {
    const seenAt = () => {
      const [corner, { x, y }] = [this.extent.getBoundingClientRect(), pointOf()];
      return { x: corner.left + x * this.scale, y: corner.top + y * this.scale };
    };
    const before = seenAt();
    change();
    const after = seenAt();
    this.frame.scrollBy(after.x - before.x, after.y - before.y);
  }

  #zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const [frame, corner] = [this.frame, this.extent].map((each) => each.getBoundingClientRect());
    const point = { x: (frame.left + x - corner.left) / this.scale, y: (frame.top + y - corner.top) / this.scale };
    this.#holding(() => point, () => {
      this.scale = Math.min(MOST_SCALE, Math.max(this.#scaleToFit(), this.scale * factor));
      this.#resize();
    });
  }

  /** Within the frame alone, so that the page stays where it is. */
  #reveal(node) {
    const [frame, box] = [this.frame, this.boxes.get(node)].map((each) => each.getBoundingClientRect());
    this.frame.scrollBy(
      beyond(box.left - frame.left, box.right - frame.left, this.frame.clientWidth),
      beyond(box.top - frame.top, box.bottom - frame.top, this.frame.clientHeight),
    );
  }

  /** With its details if both fit the screen, which the frame's height sees to on a wide one. */
  #revealOnPage(node) {
    for (const each of [this.details, this.boxes.get(node)]) each.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #toggle(node) {
    if (!node.children.length) return;
    if (!this.open.delete(node)) this.open.add(node);
    this.#holding(() => this.places.get(node), () => this.#draw());
    if (this.open.has(node)) node.children.toReversed().forEach((child) => this.#reveal(child));
  }

  #onClick({ target }) {
    const node = this.outline?.nodes[target.closest(".node")?.dataset.node];
    if (!node) return;
    this.select(node);
    if (target.closest(".fold")) this.#toggle(node);
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !this.outline) return;
    const node = this.outline.nodes[event.target.closest(".node")?.dataset.node] ?? this.selected;
    const level = [...this.places.keys()].filter(({ depth }) => depth === node.depth);
    const goTo = (other) => () => other && this.goTo(other);
    const action = {
      ArrowUp: goTo(node.parent),
      ArrowDown: goTo(node.children[0]),
      ArrowLeft: goTo(level[level.indexOf(node) - 1]),
      ArrowRight: goTo(level[level.indexOf(node) + 1]),
      Home: goTo(this.outline.root),
      Enter: () => this.#toggle(node),
      " ": () => this.#toggle(node),
      "+": () => this.zoomIn(),
      "-": () => this.zoomOut(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
