import { address, api, request, send } from "../common/api.js";
import { button, byId, element, fill } from "../common/dom.js";
import { attempt } from "../common/problems.js";
import { localTime } from "../common/times.js";

const pathOf = (name) => `/aliases/${encodeURIComponent(name)}`;
const badge = (name) => element("span", { className: "badge" }, name);
const readAliases = async () => (await api("/aliases")).items;

async function linkTo(modelId) {
  const { name } = await api(`/models/${modelId}`);
  return element("a", { href: address(`/ui/models/${modelId}`) }, name);
}

/** Each change gives the words that tell of it, or nothing if it was not confirmed. */
async function point(name, model) {
  const earlier = (await readAliases()).find((alias) => alias.name === name && alias.model_id !== model.id);
  const holder = earlier && (await linkTo(earlier.model_id));
  if (holder && !confirm(`Move “${name}” here from “${holder.textContent}”? Its callers get this model at once.`)) return null;
  await send("PUT", pathOf(name), { model_id: model.id });
  return `${name} now points at this model.`;
}

async function rollBack(name) {
  if (!confirm(`Roll “${name}” back to its earlier model? Its callers get that one at once.`)) return null;
  const alias = await api(`${pathOf(name)}/rollback`, { method: "POST" });
  return [`${name} now points at `, await linkTo(alias.model_id), "."];
}

async function remove(name) {
  if (!confirm(`Remove “${name}”, with its history? Its callers get no more answers.`)) return null;
  await request(pathOf(name), { method: "DELETE" });
  return `${name} is removed.`;
}

export function offerAliases(model) {
  const form = byId("alias-form"); // There is none for a key that only reads.

  function item({ name, updated_at: since }) {
    const action = (text, change) => button(text, () => apply(() => change(name)), { ariaLabel: `${text} ${name}` });
    const age = element("span", { className: "muted small" }, `since ${localTime(since)}`);
    return element("li", { className: "toolbar" }, badge(name), age, form && [action("Roll back", rollBack), action("Remove", remove)]);
  }

  async function show() {
    const aliases = await readAliases();
    const own = aliases.filter((alias) => alias.model_id === model.id);
    fill(byId("aliases"), own.length ? own.map(item) : element("li", {}, "No alias points at this model."));
    fill(byId("alias-badges"), own.map(({ name }) => [badge(name), " "]));
    fill(byId("curl-name"), own[0]?.name ?? model.id);
    if (form) fill(byId("alias-list"), aliases.map(({ name }) => new Option(name, name)));
  }

  const apply = (change) => attempt("alias-problem", async () => {
    fill(byId("alias-state"));
    const words = await change();
    await show();
    fill(byId("alias-state"), words);
  });

  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    apply(() => point(form.elements.alias.value.trim(), model));
  });
  attempt("alias-problem", show);
}
