import { api, byId, offerDeletion, showProblem } from "./common.js";

const modelId = byId("model").dataset.id;
offerDeletion(modelId);

while (byId("progress")) {
  try {
    const model = await api(`/models/${modelId}?wait=0.5`);
    if (model.status === "ready" || model.status === "failed") {
      location.reload();
      break;
    }
    byId("status").textContent = model.status;
    byId("ahead").textContent = model.jobs_ahead ? `Jobs ahead of it: ${model.jobs_ahead}.` : "";
    byId("progress").value = model.progress;
    showProblem("problem", null);
  } catch (error) {
    showProblem("problem", error);
    await new Promise((resume) => setTimeout(resume, 2000));
  }
}
