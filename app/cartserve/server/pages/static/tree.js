const MARGIN = 16;
const BOX_HEIGHT = 52;
const LEAVES_AT_FIRST = 10;
const READABLE_SCALE = 0.75;
const KEY_MOVES = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };

/** Pan, zoom and folding for the SVG that the server drew. Nodes come in preorder. */
export class TreeView {
  constructor(frame) {
    this.frame = frame;
    const svg = frame.querySelector("svg");
    svg.removeAttribute("viewBox");
    this.row = Number(svg.dataset.row);
    this.gap = Number(svg.dataset.gap);
    this.drawing = svg.querySelector(".drawing");
    this.view = { x: 0, y: 0, scale: 1 };
    this.nodes = [];
    for (const box of svg.querySelectorAll(".node")) this.#adopt(box);
    for (const edge of svg.querySelectorAll(".edge")) this.nodes[edge.dataset.node].edge = edge;
    for (const node of this.nodes.toReversed()) {
      node.leaves = node.children.reduce((sum, child) => sum + child.leaves, 0) || 1;
    }
    this.#listen();
    this.collapse();
  }

  zoomIn() { this.#zoom(1.25); }
  zoomOut() { this.#zoom(0.8); }
  fit() { this.#frameAround(this.nodes.filter((node) => node.shown), 0, this.nodes[0]); }

  expandAll() {
    for (const node of this.nodes) node.folded = false;
    this.#layOut();
    this.#frameAround(this.nodes, READABLE_SCALE, this.nodes[0]);
  }

  /** Shows as many whole levels as can be read at a glance. */
  collapse() {
    const widthAt = (depth) => this.nodes.filter((node) =>
      node.depth === depth || (node.depth < depth && !node.children.length)).length;
    let depth = 0;
    while (depth < LEAVES_AT_FIRST && widthAt(depth + 1) <= LEAVES_AT_FIRST) depth += 1;
    for (const node of this.nodes) node.folded = node.depth >= depth && node.children.length > 0;
    this.#layOut();
    this.#frameAround(this.nodes.filter((node) => node.shown), READABLE_SCALE, this.nodes[0]);
  }

  /** Lights the way to a leaf, and folds the branches beside it if there are many. */
  light(leaf) {
    const path = new Set();
    for (let node = this.nodes[leaf]; node; node = node.parent) path.add(node);
    const large = this.nodes[0].leaves > LEAVES_AT_FIRST;
    for (const node of this.nodes) {
      node.folded = large && !path.has(node) && node.children.length > 0;
      node.box.classList.toggle("lit", path.has(node));
      node.edge?.classList.toggle("lit", path.has(node));
      if (path.has(node) && node.edge) this.nodes[0].box.before(node.edge);
    }
    this.#layOut();
    const end = this.nodes[leaf];
    if (large && this.outline) this.#stack(path);
    this.#frameAround(this.nodes.filter((node) => node.shown), READABLE_SCALE, end);
  }

  /** A path too long to read across runs downwards, with each branch not taken beside it. */
  #stack(path) {
    const beside = MARGIN + Math.max(...[...path].map((node) => node.width)) + this.gap;
    for (const node of this.nodes) {
      node.shown = path.has(node) || path.has(node.parent);
      [node.x, node.y] = [path.has(node) ? MARGIN : beside, node.depth * this.row];
    }
    const middle = BOX_HEIGHT / 2;
    this.#draw((node) => path.has(node)
      ? `M${3 * MARGIN} ${node.parent.y + BOX_HEIGHT}V${node.y}`
      : `M${MARGIN + node.parent.width} ${node.parent.y + middle}H${beside - this.gap * 0.7}L${beside} ${node.y + middle}`);
  }

  #adopt(box) {
    const parent = this.nodes[box.dataset.parent];
    const width = Number(box.querySelector(".box").getAttribute("width"));
    const node = { box, parent, width, column: Number(box.dataset.x), children: [], depth: parent ? parent.depth + 1 : 0 };
    parent?.children.push(node);
    this.nodes.push(node);
    if (!box.classList.contains("split")) return;
    node.more = document.createElementNS(box.namespaceURI, "text");
    for (const [name, value] of Object.entries({ class: "more", x: width + 8, y: 30 })) {
      node.more.setAttribute(name, value);
    }
    box.append(node.more);
    box.setAttribute("tabindex", "0");
    box.setAttribute("role", "button");
    box.addEventListener("click", () => this.dragged || this.#toggle(node));
    box.addEventListener("focus", () => box.matches(":focus-visible") && this.#reveal(node));
    box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.#toggle(node);
    });
  }

  #toggle(node) {
    const { x, y } = node;
    node.folded = !node.folded;
    this.#layOut();
    // The node stays under the pointer.
    this.#move((x - node.x) * this.view.scale, (y - node.y) * this.view.scale);
    if (!node.folded) this.#reveal(node.children[0]);
  }

  /** Left to right while that can be read without moving, and otherwise as an indented outline. */
  #layOut() {
    for (const node of this.nodes) node.shown = !node.parent || (node.parent.shown && !node.parent.folded);
    const shown = this.nodes.filter((node) => node.shown);
    const isEnd = (node) => node.folded || !node.children.length;
    const width = Math.max(...shown.map((node) => node.column + node.width));
    const [half, middle] = [this.gap / 2, BOX_HEIGHT / 2];
    this.outline = width * READABLE_SCALE > this.frame.clientWidth;
    if (this.outline) {
      shown.forEach((node, row) => Object.assign(node, { x: MARGIN + node.depth * this.gap, y: row * this.row }));
      this.#draw((node) => `M${node.x - half} ${node.parent.y + BOX_HEIGHT}V${node.y + middle}h${half}`);
      return;
    }
    shown.filter(isEnd).forEach((node, row) => { node.y = row * this.row; });
    for (const node of shown.toReversed()) {
      node.x = node.column;
      if (!isEnd(node)) node.y = (node.children[0].y + node.children[1].y) / 2;
    }
    this.#draw((node) => `M${node.x - this.gap} ${node.parent.y + middle}h${half}V${node.y + middle}h${half}`);
  }

  #draw(edgeInto) {
    for (const node of this.nodes) {
      node.box.classList.toggle("away", !node.shown);
      node.edge?.classList.toggle("away", !node.shown);
      if (!node.shown) continue;
      node.box.setAttribute("transform", `translate(${node.x} ${node.y})`);
      node.edge?.setAttribute("d", edgeInto(node));
      if (!node.more) continue;
      node.more.textContent = node.folded ? `+${node.leaves} leaves` : "";
      node.box.setAttribute("aria-expanded", String(!node.folded));
    }
  }

  /** Fits these nodes, but no smaller than `least`; then `focus` at least is in sight. */
  #frameAround(nodes, least, focus) {
    const { clientWidth, clientHeight } = this.frame;
    const width = Math.max(...nodes.map((node) => node.x + node.width + (node.folded ? 90 : 0))) + MARGIN;
    const height = Math.max(...nodes.map((node) => node.y)) + BOX_HEIGHT + 2 * MARGIN;
    const scale = Math.max(least, Math.min(1.15, clientWidth / width, clientHeight / height));
    const centred = (room, size) => Math.max(0, (room - size * scale) / 2);
    this.view = { scale, x: centred(clientWidth, width), y: centred(clientHeight, height) + MARGIN * scale };
    this.#reveal(focus);
  }

  #reveal(node) {
    const { x, y, scale } = this.view;
    const into = (start, size, room) => Math.max(MARGIN * scale - start, Math.min(0, room - MARGIN * scale - start - size));
    this.#move(
      into(x + node.x * scale, node.width * scale, this.frame.clientWidth),
      into(y + node.y * scale, BOX_HEIGHT * scale, this.frame.clientHeight),
    );
  }

  #move(right, down) {
    this.view.x += right;
    this.view.y += down;
    const { x, y, scale } = this.view;
    this.drawing.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  #zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const grown = Math.min(3, Math.max(0.01, this.view.scale * factor)) / this.view.scale;
    this.view.scale *= grown;
    this.#move((x - this.view.x) * (1 - grown), (y - this.view.y) * (1 - grown));
  }

  #listen() {
    const { frame } = this;
    let travel = 0;
    frame.addEventListener("pointerdown", () => { travel = 0; this.dragged = false; });
    frame.addEventListener("pointermove", (event) => {
      if (!event.buttons) return;
      travel += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.dragged = travel > 4;
      this.#move(event.movementX, event.movementY);
    });
    frame.addEventListener("wheel", (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && !frame.contains(document.activeElement)) return; // Until then, the page scrolls.
      event.preventDefault();
      if (!zooms) return this.#move(-event.deltaX, -event.deltaY);
      const corner = frame.getBoundingClientRect();
      this.#zoom(Math.exp(-event.deltaY / 400), event.clientX - corner.left, event.clientY - corner.top);
    });
    frame.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in KEY_MOVES) this.#move(...KEY_MOVES[event.key]);
      else if (event.key === "+" || event.key === "=") this.zoomIn();
      else if (event.key === "-") this.zoomOut();
      else return;
      event.preventDefault();
    });
  }
}
