import { address, api } from "./common/api.js";
import { offerDeletion } from "./common/deletion.js";
import { all, byId, element, fill } from "./common/dom.js";
import { showMessages } from "./common/labels.js";
import { counted } from "./common/numbers.js";
import { clearProblem, showProblem } from "./common/problems.js";
import { duration, showLocalTimes } from "./common/times.js";

const ENOUGH_TO_GO_BY = { seconds: 3, steps: 4 };
const RECENT_SECONDS = 60;

const now = () => Date.now() / 1000;
const steps = []; // Each time that the progress was seen to rise.
let lastProgress;

/** By the recent pace. Time before the first step does not count, since other work filled it. */
function timeLeft({ progress }) {
  if (progress > lastProgress) steps.push({ progress, at: now() });
  lastProgress = progress;
  while (steps.length > ENOUGH_TO_GO_BY.steps && now() - steps[0].at > RECENT_SECONDS) steps.shift();
  if (steps.length < ENOUGH_TO_GO_BY.steps || now() - steps[0].at < ENOUGH_TO_GO_BY.seconds) return "";
  const [first, last] = [steps[0], steps.at(-1)];
  const pace = (progress - first.progress) / (now() - first.at);
  // What was promised at the last step has passed without another, so nothing more can be promised.
  if (now() - last.at > ((1 - progress) * (last.at - first.at)) / (progress - first.progress)) return " The last steps are taking longer.";
  return ` About ${duration((1 - progress) / pace)} to go.`;
}

function describe(model) {
  const sent = ` It was sent ${duration(Math.max(0, now() - Date.parse(model.created_at) / 1000))} ago.`;
  if (model.waiting_for) return model.waiting_for + sent;
  if (model.status === "training") {
    const stage = model.progress ? "" : " It is still preparing the table.";
    return `It is training: ${Math.floor(100 * model.progress)}%.${stage}${sent}${timeLeft(model)}`;
  }
  return `It is queued${model.jobs_ahead ? `, behind ${counted(model.jobs_ahead, "job")}` : ""}.${sent}`;
}

function showDeleted() {
  fill(byId("state"), "This model was deleted. ", element("a", { href: address("/") }, "Back to the models"));
  for (const gone of all("#progress, [data-delete]")) gone.remove();
}

async function follow() {
  for (let wait = 0; ; wait = 0.5) {
    try {
      const model = await api(`/models/${byId("model").dataset.id}?wait=${wait}`);
      if (model.status === "ready" || model.status === "failed") return location.reload();
      byId("state").textContent = describe(model);
      byId("progress").value = model.progress;
      clearProblem("problem");
    } catch (problem) {
      if (problem.status === 404) return showDeleted();
      showProblem("problem", problem);
      if (problem.status === 401) return;
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

showLocalTimes();
offerDeletion();
showMessages();
if (!byId("failure")) follow();
