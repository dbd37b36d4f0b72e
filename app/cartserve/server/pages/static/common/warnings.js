import { element } from "./dom.js";
import { inLabels } from "./labels.js";

const MOST_NAMED = 6;

/** Warnings of one kind, and about one value, stand as one. */
function grouped(warnings) {
  const groups = new Map();
  for (const warning of warnings) {
    const key = warning.column ? `${warning.code} ${warning.value}` : warning.message;
    groups.set(key, [...(groups.get(key) ?? []), warning]);
  }
  return [...groups.values()];
}

function others(rest) {
  const names = rest.slice(0, MOST_NAMED).map(({ column }) => column).join(", ");
  const more = rest.length > MOST_NAMED ? ` and ${rest.length - MOST_NAMED} more` : "";
  const items = rest.map(({ message }) => element("li", {}, inLabels(message)));
  const summary = element("summary", {}, `The same goes for ${names}${more}`);
  return element("details", { className: "small" }, summary, element("ul", {}, items));
}

/** List items. `fixFor` may give a button that mends a whole group. */
export function warningItems(warnings, fixFor = () => null) {
  return grouped(warnings).map(([first, ...rest]) =>
    element("li", {}, inLabels(first.message), fixFor([first, ...rest]), rest.length > 0 && others(rest)));
}

export const warningList = (warnings) => element("ul", { className: "warnings" }, warningItems(warnings));
