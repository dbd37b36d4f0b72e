import { all, byId } from "../common/dom.js";
import { figure, typed } from "../common/numbers.js";

const inputs = all("#case [data-feature]");
const zone = byId("zone");
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

if (zone && ownZone !== "UTC") zone.append(new Option(`${ownZone}, as on this device`, ownZone));
for (const input of inputs.filter((each) => each.type === "number")) {
  const ends = [input.dataset.low, input.dataset.high].map(Number);
  const endText = (end) => figure(end, { useGrouping: false });
  if (ends.every(Number.isFinite)) input.placeholder = ends.map(endText).join(" to ");
}

/** The chosen zone is only for the columns that the model reads in UTC. */
const isInOwnZone = (input) =>
  input.type === "datetime-local" && !("ownClock" in input.dataset) && zone.value !== "UTC";

function cellOf(input) {
  if (input.value === "") return null;
  if (input.type === "number") return input.valueAsNumber;
  if (isInOwnZone(input)) return new Date(input.value).toISOString();
  return input.value;
}

export const readCase = () => Object.fromEntries(inputs.map((input) => [input.dataset.feature, cellOf(input)]));

const inputOf = (feature) => inputs.find((each) => each.dataset.feature === feature);

export const usesOwnZone = () => inputs.some(isInOwnZone);

/** What to type for a value of the API, which for a date-time is on the model's clock. */
function asTyped(input, value, inOwnZone = isInOwnZone(input)) {
  if (input.type === "date") return value.slice(0, 10);
  if (input.type === "time") return value.slice(0, 12);
  if (input.type !== "datetime-local") return value;
  const moment = new Date(`${value}Z`);
  const shift = inOwnZone ? moment.getTimezoneOffset() * 60_000 : 0;
  return new Date(moment - shift).toISOString().replace(/(\.000)?Z/, "");
}

/** When clocks go back, an hour comes twice. A field in that zone can mean only the first. */
const needsUtc = (input, value) =>
  value !== null && isInOwnZone(input) && Date.parse(asTyped(input, value)) !== Date.parse(`${value}Z`);

/** Each field keeps its moment. */
function switchToUtc() {
  for (const input of inputs.filter((each) => each.value && isInOwnZone(each))) {
    input.value = asTyped(input, cellOf(input).replace("Z", ""), false);
  }
  zone.value = "UTC";
}

export function setCell(feature, value) {
  const input = inputOf(feature);
  if (needsUtc(input, value)) switchToUtc();
  const text = value === null ? "" : asTyped(input, value);
  if (input.step === "1" && /\.\d/.test(text)) input.step = "0.001";
  input.value = text;
}

/** A value of the API as its field would show it, and for a date-time with the field's zone. */
export function cellText(feature, value) {
  const input = inputOf(feature);
  if (value === null) return "missing";
  if (input.type !== "datetime-local") return typed(value);
  const inOwnZone = isInOwnZone(input) && !needsUtc(input, value);
  const clock = input.dataset.ownClock ?? (inOwnZone ? zone.value : "UTC");
  return `${asTyped(input, value, inOwnZone).replace("T", " ")} (${clock})`;
}
