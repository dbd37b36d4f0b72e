import { Problem } from "./api.js";
import { element, fill } from "./dom.js";

const PLAIN = ["decimal", "date_order", "separator", "ragged_rows", "sheet", "encoding"];
const MOST_SKIPPED = 100_000;
export const itemsOf = (text, separator) => text.split(separator).map((item) => item.trim()).filter(Boolean);

/** A comma between digits belongs to a number. So -200,0 is one marker, and covers -200 too. */
function markers(text, decimal) {
  const withDecimalComma = decimal === "," ? /^-?\d+,\d+$/ : /^-?\d+,(?!\d{3}$)\d+$/;
  return itemsOf(text, /;|(?<!\d),|,(?!\d)/).map((item) => ({
    item,
    number: decimal !== "." && withDecimalComma.test(item) ? Number(item.replace(",", ".")) : undefined,
  }));
}

const names = (text) => itemsOf(text, /[,;]/);

function rowNumbers(text) {
  return itemsOf(text.replace(/\s*[-–]\s*/g, "-"), /[\s,;]/).flatMap((item) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(item) ?? [];
    const length = last - first + 1;
    if (!(first >= 1 && length >= 1 && length <= MOST_SKIPPED)) {
      throw new Problem(`\`skip_rows\` takes row numbers from 1, such as 2 or 40-42, not ${item}.`);
    }
    return Array.from({ length }, (_, index) => Number(first) + index);
  });
}

const LISTS = {
  missing_values: (text, decimal) => markers(text, decimal).flatMap(({ item, number }) => (number === undefined ? [item] : [item, number])),
  skip_rows: rowNumbers,
  column_names: names,
};

export const READING_FIELDS = [...PLAIN, "header_row", ...Object.keys(LISTS)];

/** The API's reading options, from what is typed into each field. */
export function readingOptions(typed) {
  const options = Object.fromEntries(PLAIN.map((name) => [name, typed[name]]));
  if (typed.header_row) options.header_row = Number(typed.header_row);
  for (const [name, parse] of Object.entries(LISTS)) {
    if (typed[name]?.trim()) options[name] = parse(typed[name], typed.decimal);
  }
  return options;
}

/** Under the fields of markers and of names, each item as it was understood. */
export function showChips(form, moreMarkers = []) {
  const { missing_values: missing, column_names: renamed, decimal } = form.elements;
  const chip = (text) => element("li", {}, text);
  const markerChip = ({ item, number }) => chip(number === undefined ? item : `${item} (the number ${number})`);
  fill(form.querySelector("[data-chips=missing_values]"), markers(missing.value, decimal.value).map(markerChip), moreMarkers);
  fill(form.querySelector("[data-chips=column_names]"), names(renamed.value).map(chip));
}

/** A number field that holds no number would otherwise count as empty. */
export function checkControls(form) {
  const wrong = [...form.elements].find((each) => !each.closest("[hidden]") && !each.validity.valid);
  if (!wrong) return;
  const name = wrong.name ? `\`${wrong.name}\`` : wrong.labels[0].textContent.trim();
  throw new Problem(`${name}: ${wrong.validationMessage}`);
}
