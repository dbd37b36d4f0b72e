import { send } from "../common/api.js";
import { all, byId, element, fill } from "../common/dom.js";
import { attempt } from "../common/problems.js";
import { refreshPart } from "../common/refresh.js";
import { settingWords, settingsOf } from "../common/requests.js";
import { showLocalTimes } from "../common/times.js";

const NAMING = ["name", "description"];

function showTerms(id, settings) {
  fill(byId(id), settings.map(settingWords).map(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
}

/** Only what was changed here is sent, since another tab may have changed the rest. */
async function rename(model, form) {
  fill(byId("naming-state"));
  const controls = NAMING.map((name) => form.elements[name]);
  const changed = controls.filter(({ value, defaultValue }) => value !== defaultValue.replace(/\r\n?/g, "\n"));
  const saved = await send("PATCH", `/models/${model.id}`, Object.fromEntries(changed.map(({ name, value }) => [name, value])));
  for (const control of controls) control.value = control.defaultValue = saved[control.name] ?? "";
  model.name = saved.name;
  await refreshPart("heading", `/ui/models/${model.id}`);
  showLocalTimes();
  document.title = `${model.name} · cartserve`;
  for (const button of all("[data-delete]")) button.dataset.name = model.name;
  fill(byId("naming-state"), "Saved.");
}

/** What was asked, apart from what training chose, and the form that renames the model. */
export function showSettings(model) {
  const { task, group, time, positive_class: positive, hyperparameters } = model;
  const asked = settingsOf(model.request ?? {}).filter(([name]) => !NAMING.includes(name));
  const used = settingsOf({ task, group, time, positive_class: positive, hyperparameters });
  showTerms("asked", asked);
  showTerms("chosen", used.filter(([name]) => !asked.some(([own]) => own === name)));
  byId("naming")?.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("problem", () => rename(model, event.target));
  });
}
