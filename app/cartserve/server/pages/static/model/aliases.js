import { Problem, address, api, request, send } from "../common/api.js";
import { button, byId, element, fill, setOptions } from "../common/dom.js";
import { spellingKey } from "../common/labels.js";
import { attempt, oneAtATime } from "../common/problems.js";
import { localTime } from "../common/times.js";
import { titleOf } from "../common/titles.js";

const pathOf = (name) => `/aliases/${encodeURIComponent(name)}`;
const badge = (name) => element("span", { className: "badge" }, name);
const readAliases = async () => (await api("/aliases")).items;
const readModel = (id) => api(`/models/${id}`);
const linkTo = (model) => element("a", { href: address(`/ui/models/${model.id}`) }, titleOf(model));

const purposeOf = ({ target, task }) => `${target} (${task === "regression" ? "a number" : "classes"})`;

function caution(from, to) {
  const isAlike = from.task === to.task && spellingKey(from.target) === spellingKey(to.target);
  return isAlike ? "" : ` Careful: it predicts ${purposeOf(from)} now, and would then predict ${purposeOf(to)}.`;
}

/** The alias, unless it has moved since this page showed it. */
async function stillHere(name, model) {
  const alias = await api(pathOf(name));
  if (alias.model_id === model.id) return alias;
  throw new Problem(`“${name}” has moved to ${titleOf(await readModel(alias.model_id))} since this page was loaded. Nothing was changed.`);
}

// Each change gives the words that tell of it, or nothing if it was not confirmed. It sends what
// it expects, since the alias can still move while the question is open.

async function point(name, model, comment) {
  // A browser takes dots alone for a step in the address, so the API would never hear of them.
  if (/^\.*$/.test(name)) throw new Problem(byId("alias-form").elements.alias.dataset.rule);
  const holderId = (await readAliases()).find((alias) => alias.name === name)?.model_id;
  if (holderId && holderId !== model.id) {
    const holder = await readModel(holderId);
    const question = `Move “${name}” from ${titleOf(holder)} to ${titleOf(model)}? Its callers get this model at once.${caution(holder, model)}`;
    if (!confirm(question)) return null;
  }
  await send("PUT", `${pathOf(name)}?expect=${holderId ?? "none"}`, { model_id: model.id, comment });
  return `${name} now points at this model.`;
}

async function rollBack(name, model) {
  const { previous_model_id: previousId } = await stillHere(name, model);
  if (!previousId) throw new Problem(`“${name}” has no earlier model that still exists.`);
  const previous = await readModel(previousId);
  if (!confirm(`Roll “${name}” back to ${titleOf(previous)}? Its callers get that model at once.${caution(model, previous)}`)) return null;
  await request(`${pathOf(name)}/rollback?expect=${model.id}&to=${previousId}`, { method: "POST" });
  return [`${name} now points at `, linkTo(previous), "."];
}

async function remove(name, model) {
  await stillHere(name, model);
  if (!confirm(`Remove “${name}”, with its history? Its callers get no more answers.`)) return null;
  await request(`${pathOf(name)}?expect=${model.id}`, { method: "DELETE" });
  return `${name} is removed.`;
}

export function offerAliases(model) {
  const form = byId("alias-form"); // There is none for a key that only reads.

  function item({ name, updated_at: since, history: [{ comment }] }) {
    const action = (text, change) => button(text, () => apply(() => change(name, model)), { ariaLabel: `${text} ${name}` });
    const age = element("span", { className: "muted small" }, `since ${localTime(since)}`);
    return element("li", { className: "toolbar" }, badge(name), age, form && [action("Roll back", rollBack), action("Remove", remove)], comment && element("span", { className: "small comment", dir: "auto" }, comment));
  }

  async function show() {
    const aliases = await readAliases();
    const own = await Promise.all(aliases.filter((alias) => alias.model_id === model.id).map(({ name }) => api(pathOf(name))));
    fill(byId("aliases"), own.length ? own.map(item) : element("li", {}, "No alias points at this model."));
    fill(byId("alias-badges"), own.map(({ name }) => [badge(name), " "]));
    fill(byId("curl-name"), own[0]?.name ?? model.id);
    if (!form) return;
    fill(byId("alias-list"), aliases.map(({ name }) => new Option(name, name)));
    setOptions(byId("outcomes-to"), [...own.map(({ name }) => [name, `To the alias ${name}`]), [model.id, "To this model"]]);
  }

  const apply = oneAtATime((change) => attempt("alias-problem", async () => {
    fill(byId("alias-state"));
    fill(byId("alias-state"), await change().finally(show));
  }));

  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    apply(() => point(form.elements.alias.value.trim(), model, form.elements.comment.value.trim()));
  });
  attempt("alias-problem", show);
}
