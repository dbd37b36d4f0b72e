import { address, request } from "./api.js";
import { all } from "./dom.js";
import { attempt } from "./problems.js";

/** For each button with `data-delete`. By default the list of models comes next. */
export function offerDeletion(afterwards = () => location.assign(address("/"))) {
  for (const button of all("[data-delete]")) {
    button.addEventListener("click", () => attempt("problem", async () => {
      if (!confirm(`Delete “${button.dataset.name}” for good?`)) return;
      await request(`/models/${button.dataset.delete}`, { method: "DELETE" });
      afterwards();
    }));
  }
}
