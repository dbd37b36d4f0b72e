export const byId = (id) => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const LETTER = "[\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc]";
const RIGHT_TO_LEFT = new RegExp(`(${LETTER}+(?:[ _-]+${LETTER}+)*)`);

/** Right-to-left words are set apart, or they would reorder the figures and signs beside them. */
function asNodes(child) {
  if (typeof child !== "string") return child ? [child] : [];
  const isolated = (words) => Object.assign(document.createElement("bdi"), { textContent: words });
  return child.split(RIGHT_TO_LEFT).map((part, index) => (index % 2 ? isolated(part) : part));
}

/** Strings become text, never markup. Lists are flattened, and what is falsy is left out. */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const node of children.flat(Infinity).flatMap(asNodes)) parent.append(node);
  return parent;
}

export function element(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), children);
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat()) made.append(child);
  return made;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

export const removableChip = (text, remove) =>
  element("li", {}, text, button("×", remove, { className: "plain", ariaLabel: `Undo: ${text}` }));

export const card = (title, ...children) =>
  element("section", { className: "card" }, element("h3", {}, title), children);

export const note = (...children) => element("p", { className: "muted small" }, children);
export const numberCell = (text) => element("td", { className: "number" }, text);
export const row = (name, ...cells) => element("tr", {}, element("th", {}, name), cells);

/** The first heading is for the rows' names, and the others are for numbers. */
export function table(headings, rows, className = "") {
  const cells = headings.map((text, index) => element("th", { className: index ? "number" : "" }, text));
  const head = cells.length > 0 && element("thead", {}, element("tr", {}, cells));
  const made = element("table", {}, head, element("tbody", {}, rows));
  return element("div", { className: `scroll ${className}`, tabIndex: 0 }, made);
}

export const legend = (pairs) => pairs.map(([colour, name]) =>
  element("span", {}, element("i", { style: `background: ${colour}` }), name));

/** `options` are pairs of a value and its text. */
export function setOptions(select, options, value) {
  fill(select, options.map(([own, text]) => new Option(text, own)));
  select.value = options.some(([own]) => own === value) ? value : options[0]?.[0];
  return select;
}
