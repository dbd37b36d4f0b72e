import { offerDeletion } from "./common/deletion.js";
import { all, byId, element, fill } from "./common/dom.js";
import { figure, score } from "./common/numbers.js";
import { attempt, clearProblem, latestOnly, showProblem } from "./common/problems.js";
import { refreshPart } from "./common/refresh.js";
import { settingWords, settingsOf } from "./common/requests.js";
import { showLocalTimes } from "./common/times.js";

const SECONDS_BETWEEN_LOOKS = { busy: 1, idle: 5 };
const SHOWN_ANYWAY = ["name", "description", "target", "algorithm"];
const LONGEST_DIFFERENCE = 90;

const shortened = (text) => (text.length > LONGEST_DIFFERENCE ? `${text.slice(0, LONGEST_DIFFERENCE)}…` : text);

/** Among the listed models of one target, each shows the settings that not all of them share. */
function showDifferences() {
  const models = all("[data-request]").map((list) => {
    const settings = settingsOf(JSON.parse(list.dataset.request)).filter(([name]) => !SHOWN_ANYWAY.includes(name));
    return { list, target: list.dataset.target, texts: settings.map((each) => settingWords(each).join(": ")) };
  });
  for (const { list, target, texts } of models) {
    const alike = models.filter((other) => other.target === target);
    const own = texts.filter((text) => !alike.every((other) => other.texts.includes(text)));
    fill(list, own.map((text) => element("li", { title: text }, shortened(text))));
  }
}

function complete() {
  showLocalTimes();
  showDifferences();
  for (const data of all("data")) data.textContent = ("cost" in data.dataset ? figure : score)(Number(data.value));
}

const nextSignal = latestOnly();

async function refresh() {
  if (await refreshPart("listing", `/${location.search}`, nextSignal())) complete();
}

/** The focus goes on to the next model, or else to the one before. */
async function afterDeletion(button) {
  const buttons = all("[data-delete]");
  const place = buttons.findIndex((each) => each.dataset.delete === button.dataset.delete);
  (buttons[place + 1] ?? buttons[place - 1])?.focus({ preventScroll: true });
  await refresh();
}

/** In place, so that the focus stays in the form. */
function narrow(event) {
  event.preventDefault();
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(byId("search")))}`);
  attempt("list-problem", refresh);
}

async function follow() {
  for (let isFailing = false; ;) {
    const seconds = SECONDS_BETWEEN_LOOKS[all(".badge.queued, .badge.training").length ? "busy" : "idle"];
    await new Promise((resume) => setTimeout(resume, 1000 * seconds));
    if (document.hidden) continue;
    try {
      await refresh();
      clearProblem("list-problem");
      isFailing = false;
    } catch (problem) {
      if (problem.name === "AbortError") continue;
      if (!isFailing) showProblem("list-problem", Object.assign(problem, { message: `This list may be out of date. ${problem.message}` }));
      isFailing = true;
    }
  }
}

complete();
offerDeletion(afterDeletion);
byId("search")?.addEventListener("submit", narrow);
byId("search")?.elements.status.addEventListener("change", narrow);
follow();
