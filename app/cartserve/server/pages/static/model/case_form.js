import { all, byId } from "../common/dom.js";
import { figure } from "../common/numbers.js";

const inputs = all("#case [data-feature]");
const zone = byId("zone");
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

if (zone && ownZone !== "UTC") zone.append(new Option(`${ownZone}, as on this device`, ownZone));
for (const input of inputs.filter((each) => each.type === "number")) {
  const ends = [input.dataset.low, input.dataset.high].map(Number);
  const asTyped = (end) => figure(end, { useGrouping: false });
  if (ends.every(Number.isFinite)) input.placeholder = ends.map(asTyped).join(" to ");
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

/** A value as the API gives it, which for a date-time is on the model's clock. */
export function setCell(feature, value) {
  const input = inputs.find((each) => each.dataset.feature === feature);
  if (value === null || !["datetime-local", "date", "time"].includes(input.type)) {
    input.value = value ?? "";
  } else if (input.type === "datetime-local") {
    const moment = new Date(`${value}Z`);
    const shift = isInOwnZone(input) ? moment.getTimezoneOffset() * 60_000 : 0;
    input.value = new Date(moment - shift).toISOString().slice(0, 19);
  } else {
    input.value = value.slice(0, input.type === "date" ? 10 : 8);
  }
}
