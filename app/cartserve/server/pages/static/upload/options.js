import { byId, element, fill, note, removableChip, setOptions } from "../common/dom.js";
import { inCode } from "../common/labels.js";
import { settingWords } from "../common/requests.js";
import { SETTINGS } from "./settings.js";
import { ROLES, algorithmOf, applies, choose, classesOf, costKey, orderedColumns } from "./state.js";

const LIMITS = [["", "No limit"], ["1", "Only rises"], ["-1", "Only falls"]];
const MOST_CLASSES_WITH_COSTS = 8;
const asOptions = (names) => names.map((name) => [name, name]);

function costFields(state, edit) {
  const classes = classesOf(state);
  if (classes.length > MOST_CLASSES_WITH_COSTS) {
    return note(`Costs for over ${MOST_CLASSES_WITH_COSTS} classes can only be sent through the API.`);
  }
  return classes.map((truth) => classes.filter((answer) => answer !== truth).map((answer) => {
    const [key, ariaLabel] = [costKey(truth, answer), `Answering ${answer} when it is ${truth}`];
    const value = state.costs.get(key) ?? "";
    const input = element("input", { type: "number", min: 0, step: "any", placeholder: "1", value, ariaLabel });
    input.oninput = () => edit((own) => own.costs.set(key, input.value));
    return element("label", {}, element("span", {}, ariaLabel), input);
  }));
}

function limitField(name, state, edit) {
  const select = element("select", { ariaLabel: `Limit for ${name}` });
  select.onchange = () => edit((own) => choose(own, name, { limit: select.value }));
  return element("label", {}, element("span", {}, name), setOptions(select, LIMITS, state.columns.get(name)?.limit));
}

/** After the option for none. */
function offerNames(select, names) {
  setOptions(select, [["", select.options[0].text], ...asOptions(names)]);
}

/** The settings of an earlier request that have no control, each with the way to drop it. */
export function showOthers(state, change) {
  const chips = state.others.map((other) => {
    const { field, key, value } = other;
    const setting = field === "hyperparameters" ? [key, value] : [field, key === undefined ? value : { [key]: value }];
    return removableChip(settingWords(setting).join(": "), () => change((own) => { own.others = own.others.filter((each) => each !== other); }));
  });
  fill(byId("others"), chips);
  byId("others-part").hidden = !chips.length;
}

/** Hides the named controls that do not apply. */
export function showApplicable(form, state) {
  for (const name of [...SETTINGS.keys(), "positive_class", "threshold"]) {
    const place = form.elements[name].closest("[data-setting]") ?? form.elements[name].closest("label");
    place.hidden = !applies(state, name);
    if (place.dataset.setting) fill(place.querySelector("p"), inCode(SETTINGS.get(name).meanings[algorithmOf(state)] ?? ""));
  }
}

/** The controls that depend on the table. `edit` changes the state without reading it again. */
export function showOptions(form, state, edit) {
  const [classes, ordered] = [classesOf(state), orderedColumns(state)];
  const expected = state.expected?.columns.map(({ name }) => name) ?? [];
  for (const role of ROLES) offerNames(form.elements[role], state.names.length ? state.names : expected);
  offerNames(form.elements.positive_class, classes.length === 2 ? classes : []);
  showApplicable(form, state);
  byId("costs-part").hidden = classes.length < 2;
  fill(byId("costs"), costFields(state, edit));
  byId("limits-part").hidden = !ordered.length;
  fill(byId("limits"), ordered.map((name) => limitField(name, state, edit)));
  const limited = classes.length ? "the probability of the positive class" : "the answer";
  fill(byId("limits-meaning"), `As a column rises, ${limited} can be made to only rise or only fall.`);
}
