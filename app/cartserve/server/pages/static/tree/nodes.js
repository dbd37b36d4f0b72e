import { count, counted, ofClass, share, signed } from "../common/numbers.js";

const MOST_NAMED_CLASSES = 8;

/** The server's outline, with each node linked to its parent and children. */
export class Outline {
  constructor({ nodes, classes, colours, target, positive, is_rare: isRare, is_boosted: isBoosted, has_categories: hasCategories }, formatAnswer) {
    Object.assign(this, { nodes, classes, colours, target, positive, isRare, isBoosted, hasCategories });
    this.format = isBoosted ? signed : formatAnswer;
    nodes.forEach((node, id) => {
      const parent = nodes[node.parent] ?? null;
      Object.assign(node, { id, parent, children: [], depth: parent ? parent.depth + 1 : 0 });
      parent?.children.push(node);
    });
    for (const node of nodes.toReversed()) {
      node.nLeaves = node.children.reduce((sum, child) => sum + child.nLeaves, 0) || 1;
    }
    [this.root] = nodes;
    this.leaves = nodes.filter((node) => !node.children.length);
    const answers = this.leaves.map((leaf) => this.#levelOf(leaf));
    this.range = [Math.min(...answers), Math.max(...answers)];
  }

  pathTo(node) {
    const path = [];
    for (let at = node; at; at = at.parent) path.push(at);
    return path.reverse();
  }

  /** The conditions that lead to a node, one for each column. */
  ruleOf(node) {
    return [...new Map(this.pathTo(node).slice(1).map(({ feature, term }) => [feature, term])).values()];
  }

  /** A linear leaf has a formula for its answer. */
  answerOf(node) {
    if (node.formula) return node.formula.text;
    return this.classes ? this.classes[node.answer] : this.format(node.answer);
  }

  /** Pairs of a class and its rows, the most first. A tree of a forest only knows their shares. */
  mixOf(node) {
    return (node.counts ?? node.shares).toSorted((one, other) => other[1] - one[1]);
  }

  /** The real training rows, in words. */
  supportOf(node) {
    const rows = counted(node.samples, "training row");
    if (!this.classes) return node.mean === undefined ? rows : `${rows} with mean ${this.format(node.mean)}`;
    const mix = this.mixOf(node);
    const parts = mix.slice(0, MOST_NAMED_CLASSES).map(([index, amount]) => ofClass((node.counts ? count : share)(amount), this.classes[index]));
    const rest = mix.length - parts.length;
    return `${rows}: ${parts.join(", ")}${rest ? ` and ${counted(rest, "other class", "other classes")}` : ""}`;
  }

  /** Of two classes, the positive one's share of the node's rows. */
  positiveShareOf(node) {
    const mix = node.counts ?? node.shares;
    const total = mix.reduce((sum, [, amount]) => sum + amount, 0) || 1;
    return (mix.find(([index]) => index === this.positive)?.[1] ?? 0) / total;
  }

  /** How many times as common the positive class is here as among all rows. */
  liftOf(node) {
    return this.positiveShareOf(node) / (this.positiveShareOf(this.root) || 1);
  }

  /** From 0 to 1: how high its number, or its share of a rare class, lies among the leaves'. */
  heightOf(node) {
    const [low, high] = this.range;
    return high > low ? Math.min(1, Math.max(0, (this.#levelOf(node) - low) / (high - low))) : 1;
  }

  #levelOf(node) {
    return this.isRare ? this.positiveShareOf(node) : node.answer;
  }
}
