import { address, api, byId, element, showProblem } from "./common.js";

const form = byId("upload");
const TYPES = { number: "Numbers", category: "Categories", datetime: "Dates or times", ignore: "Leave out" };
const overrides = new Map();
let latest = 0;

function requestBody() {
  const body = new FormData(form);
  for (const input of form.querySelectorAll("[data-list]")) {
    const items = input.value.split(",").map((item) => item.trim());
    const list = input.dataset.list === "number" ? items.map(Number) : items;
    body.set(input.name, input.value.trim() && JSON.stringify(list));
  }
  const choices = [...overrides];
  const ignored = choices.filter(([, type]) => type === "ignore").map(([name]) => name);
  const types = choices.filter(([, type]) => type !== "ignore");
  body.set("ignore", JSON.stringify(ignored));
  body.set("column_types", JSON.stringify(Object.fromEntries(types)));
  return body;
}

function columnRow(column) {
  const options = Object.entries(TYPES).map(([value, text]) => new Option(text, value));
  const type = element("select", { ariaLabel: `How to read ${column.name}` }, ...options);
  type.value = overrides.get(column.name) ?? column.type ?? (column.problem ? "" : "ignore");
  type.addEventListener("change", () => overrides.set(column.name, type.value));
  const range = column.low === null ? "" : `${column.low} to ${column.high}`;
  const values = column.problem ?? column.categories?.slice(0, 6).join(", ") ?? range;
  const count = (number) => element("td", { className: "number" }, number?.toLocaleString() ?? "");
  return element(
    "tr", {},
    element("th", {}, column.name),
    element("td", {}, type),
    count(column.missing),
    count(column.levels),
    element("td", { className: column.problem ? "problem" : "muted" }, values),
  );
}

function show(preview) {
  const target = byId("target");
  const chosen = target.value;
  const focused = document.activeElement.ariaLabel;
  const names = preview.columns.map((column) => new Option(column.name, column.name));
  target.replaceChildren(new Option("Choose a column", ""), ...names);
  target.value = chosen;
  byId("columns").replaceChildren(...preview.columns.map(columnRow));
  [...byId("columns").querySelectorAll("select")].find((type) => type.ariaLabel === focused)?.focus();
  byId("warnings").replaceChildren(...preview.warnings.map(({ message }) => element("li", {}, message)));
  const task = preview.task ? `, ${preview.labelled_rows.toLocaleString()} with a label, for ${preview.task}` : "";
  byId("state").textContent = `${preview.columns.length} columns and ${preview.rows.toLocaleString()} rows${task}.`;
  byId("read").hidden = false;
}

form.addEventListener("change", async (event) => {
  if (event.target === byId("file") || ["sheet", "header_row", "column_names"].includes(event.target.name)) {
    overrides.clear();
    byId("target").replaceChildren();
    byId("read").hidden = true;
  }
  if (!byId("file").files.length) return;
  const mine = ++latest;
  byId("state").textContent = "Reading the file…";
  try {
    const preview = await api("/preview", { method: "POST", body: requestBody() });
    if (mine !== latest) return;
    showProblem("problem", null);
    show(preview);
    if (preview.columns.some((column) => column.problem)) byId("reading").open = true;
  } catch (error) {
    if (mine !== latest) return;
    byId("state").textContent = "";
    byId("reading").open = true;
    showProblem("problem", error);
  }
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("train").disabled = true;
  byId("state").textContent = "Sending the table…";
  try {
    const model = await api("/models", { method: "POST", body: requestBody() });
    location.assign(address(`/ui/models/${model.id}`));
  } catch (error) {
    byId("state").textContent = "";
    showProblem("problem", error);
  } finally {
    byId("train").disabled = false;
  }
});
