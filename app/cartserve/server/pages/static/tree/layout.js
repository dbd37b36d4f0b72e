/** The nodes that are not inside a folded branch, in preorder. */
export function shownNodes(root, isOpen) {
  const [shown, waiting] = [[], [root]];
  while (waiting.length) {
    const node = waiting.pop();
    shown.push(node);
    if (isOpen(node)) waiting.push(...node.children.toReversed());
  }
  return shown;
}

/**
 * Each node's column, from 0, in units of one box. A parent lies midway above its children, whose
 * subtrees stand as close together as their outlines allow.
 */
export function columnsOf(shown, isOpen) {
  const [contours, reaches] = [new Map(), new Map()];
  for (const node of shown.toReversed()) {
    // For each level below the node, the offsets of its leftmost and its rightmost box.
    const contour = [[0, 0]];
    if (isOpen(node)) {
      const [left, right] = node.children.map((child) => contours.get(child));
      const overlaps = left.slice(0, right.length).map(([, end], level) => end - right[level][0]);
      const reach = (Math.max(...overlaps) + 1) / 2;
      for (let level = 0; level < Math.max(left.length, right.length); level += 1) {
        contour.push([
          left[level] ? left[level][0] - reach : right[level][0] + reach,
          right[level] ? right[level][1] + reach : left[level][1] - reach,
        ]);
      }
      reaches.set(node, reach);
      for (const child of node.children) contours.delete(child);
    }
    contours.set(node, contour);
  }
  const [root] = shown;
  const columns = new Map([[root, -Math.min(...contours.get(root).map(([start]) => start))]]);
  for (const node of shown.filter(isOpen)) {
    const [left, right] = node.children;
    columns.set(left, columns.get(node) - reaches.get(node));
    columns.set(right, columns.get(node) + reaches.get(node));
  }
  return columns;
}

/** The splits to open at first: those with the most rows, for as long as all stays in sight. */
export function topSplits(root, mostColumns, mostLevels) {
  const open = new Set();
  const isOpen = (node) => open.has(node);
  const waiting = [root];
  while (waiting.length) {
    const node = waiting.sort((one, other) => one.samples - other.samples).pop();
    if (!node.children.length || node.depth + 1 >= mostLevels) continue;
    open.add(node);
    const width = Math.max(...columnsOf(shownNodes(root, isOpen), isOpen).values()) + 1;
    if (width > mostColumns && node !== root) open.delete(node);
    else waiting.push(...node.children);
  }
  return open;
}
