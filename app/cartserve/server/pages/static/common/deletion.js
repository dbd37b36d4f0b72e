import { address, request } from "./api.js";
import { attempt, oneAtATime } from "./problems.js";
import { titleOf } from "./titles.js";

/** For each button with `data-delete`. By default the list of models comes next. */
export function offerDeletion(afterwards = () => location.assign(address("/"))) {
  const deleteModel = oneAtATime((button) => attempt("problem", async () => {
    const { delete: id, name, created } = button.dataset;
    if (!confirm(`Delete ${titleOf({ id, name, created_at: created })} for good?`)) return;
    await request(`/models/${id}`, { method: "DELETE" });
    await afterwards(button);
  }));
  document.addEventListener("click", ({ target, detail: nClicks }) => {
    const button = target.closest("[data-delete]");
    if (button && nClicks < 2) deleteModel(button);
  });
}
