import { address, request } from "./api.js";
import { attempt } from "./problems.js";

/** For each button with `data-delete`. By default the list of models comes next. */
export function offerDeletion(afterwards = () => location.assign(address("/"))) {
  document.addEventListener("click", ({ target }) => {
    const { delete: modelId, name } = target.closest("[data-delete]")?.dataset ?? {};
    if (!modelId) return;
    attempt("problem", async () => {
      if (!confirm(`Delete “${name}” for good?`)) return;
      await request(`/models/${modelId}`, { method: "DELETE" });
      await afterwards();
    });
  });
}
