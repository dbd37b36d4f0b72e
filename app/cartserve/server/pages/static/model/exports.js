import { request, save } from "../common/api.js";
import { all } from "../common/dom.js";
import { attempt } from "../common/problems.js";

export function offerExports(model, panel) {
  async function download(button) {
    const picksTree = model.algorithm !== "tree" && "oneTree" in button.dataset;
    const number = picksTree && panel.number;
    const response = await request(`/models/${model.id}/export?${button.dataset.export}${picksTree ? `&tree=${number}` : ""}`);
    const [, extension] = /\.([a-z.]+)"$/.exec(response.headers.get("Content-Disposition"));
    const stem = model.name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80);
    save(await response.blob(), `${stem}${picksTree ? `-tree-${number}` : ""}.${extension}`);
  }

  for (const button of all("[data-export]")) {
    button.addEventListener("click", async () => {
      button.disabled = true;
      await attempt("export-problem", () => download(button));
      button.disabled = false;
    });
  }
}
