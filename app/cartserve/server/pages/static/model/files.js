import { Problem, api, formWith, request, save } from "../common/api.js";
import { all, byId, element, fill, setOptions } from "../common/dom.js";
import { spellingKey } from "../common/labels.js";
import { counted } from "../common/numbers.js";
import { checkFile, onPicked, showPicked } from "../common/picker.js";
import { attempt, clearProblem, latestOnly, withWayOut } from "../common/problems.js";
import { checkControls, readingOptions, showChips } from "../common/reading.js";
import { titleOf } from "../common/titles.js";
import { warningList } from "../common/warnings.js";
import { comparisonParts } from "./comparison.js";
import { driftParts } from "./drift.js";
import { takenParts } from "./outcomes.js";
import { scoreCards } from "./score.js";

const [MOST_OTHER_MODELS, LONGEST_SEARCH] = [200, 200];
const LISTED_CHANGES = 200;

/** Only those for the same target. */
async function offerOtherModels(model) {
  const query = new URLSearchParams({ status: "ready", limit: MOST_OTHER_MODELS, q: [...model.target].slice(0, LONGEST_SEARCH).join("") });
  const { items } = await api(`/models?${query}`);
  const others = items.filter((each) => each.id !== model.id && each.task === model.task && spellingKey(each.target) === spellingKey(model.target));
  const options = others.map((each) => [each.id, `${each.algorithm}: ${titleOf(each)}`]);
  setOptions(byId("other"), options.length ? options : [["", "No other model"]]);
  return others;
}

function groupingFields() {
  const by = byId("by").value.trim();
  const edges = byId("by-edges").value.split(/;|,\s|\s/).filter(Boolean).map(Number);
  if (by && edges.some(Number.isNaN)) throw new Problem("Type where the bands start as numbers with semicolons between them, such as 25; 40; 60.");
  return by ? { by, by_edges: edges.length ? edges : undefined, reference: byId("reference")?.value.trim() } : {};
}

function answerTheRest() {
  byId("flag-rows").checked = true;
  all("[data-tool=answer]")[0].click();
}

/** Each tool takes the file and a way to send it, and gives what is to be shown. */
function toolsFor(model, formatAnswer, otherModels, showLiveScore) {
  return {
    async answer(file, post) {
      const key = byId("answer-key").value.trim();
      const asked = { explain: byId("with-reasons").checked, on_error: byId("flag-rows").checked ? "flag" : "refuse" };
      const query = new URLSearchParams({ ...asked, ...(key ? { key } : { count: false }) });
      const response = await post(`predict?${query}`, {}, "text/csv").catch((problem) => {
        const canFlag = problem.row !== undefined && problem.column !== undefined && !byId("flag-rows").checked;
        throw canFlag ? withWayOut(problem, "Flag such rows, and answer the rest", answerTheRest) : problem;
      });
      const name = `${file.name.replace(/(\.\w{1,8})+$/, "")}-answers.csv`;
      save(await response.blob(), name);
      const nAnswered = Number(response.headers.get("X-Rows-Answered"));
      const outcome = nAnswered ? `${counted(nAnswered, "row")} got an answer.` : element("b", {}, "No row could be answered.");
      if (key) showLiveScore();
      return [element("p", {}, `Saved as ${name}. `, outcome), warningList(JSON.parse(response.headers.get("X-Warnings")))];
    },
    async score(file, post) {
      const score = await (await post("score", groupingFields())).json();
      return [warningList(score.warnings), element("div", { className: "packed" }, scoreCards(score, model, true))];
    },
    drift: async (file, post) => driftParts(await (await post("drift")).json()),
    async compare(file, post) {
      const other = (await otherModels)?.find(({ id }) => id === byId("other").value);
      if (!other) throw new Problem("There is no other model of this target to compare with.");
      const comparison = await (await post(`compare/${other.id}`, { limit: LISTED_CHANGES })).json();
      return comparisonParts(comparison, model, other, model.classes ? String : formatAnswer);
    },
    async outcomes(file, post) {
      const key = byId("outcome-key").value.trim();
      if (!key) throw new Problem("Name the file’s key column.");
      const taken = await (await post("outcomes", { key }, "application/json", byId("outcomes-to").value)).json();
      showLiveScore();
      return takenParts(taken);
    },
  };
}

export function offerFileTools(model, formatAnswer, showLiveScore) {
  const [form, nextSignal] = [byId("file-form"), latestOnly()];
  const tools = toolsFor(model, formatAnswer, attempt("file-problem", () => offerOtherModels(model)), showLiveScore);
  let file;

  /** What is shown is always of the file and the options that the form now has. */
  function forget() {
    for (const id of ["file-result", "file-state"]) fill(byId(id));
    showChips(form);
    byId("grouping").hidden = !byId("by").value.trim();
    clearProblem("file-problem");
    return nextSignal();
  }

  async function use(tool) {
    const signal = forget();
    await checkFile(file);
    checkControls(form);
    const options = readingOptions(Object.fromEntries(new FormData(form)));
    const post = (route, fields = {}, Accept = "application/json", name = model.id) => request(`/models/${name}/${route}`, {
      method: "POST", body: formWith(file, { ...options, ...fields }), headers: { Accept }, signal,
    });
    fill(byId("file-state"), "Working…");
    fill(byId("file-result"), await tool(file, post).finally(() => signal.aborted || fill(byId("file-state"))));
    byId("file-result").scrollIntoView({ block: "nearest" });
  }

  onPicked((picked) => {
    if (file) for (const control of all("[name]", form)) control.value = "";
    file = picked;
    showPicked(file);
    forget();
  });
  form.addEventListener("input", forget);
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const each of all("[data-tool]")) each.onclick = () => attempt("file-problem", () => use(tools[each.dataset.tool]), form);
}
