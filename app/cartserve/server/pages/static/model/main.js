import { api } from "../common/api.js";
import { offerDeletion } from "../common/deletion.js";
import { byId, fill } from "../common/dom.js";
import { showMessages } from "../common/labels.js";
import { answerFormat } from "../common/numbers.js";
import { attempt } from "../common/problems.js";
import { showLocalTimes } from "../common/times.js";
import { warningItems } from "../common/warnings.js";
import { TreePanel } from "../tree/panel.js";
import { offerAliases } from "./aliases.js";
import { offerCase } from "./case.js";
import { curveCard } from "./curves.js";
import { dependenceCard } from "./dependence.js";
import { offerExports } from "./exports.js";
import { offerFileTools } from "./files.js";
import { importanceCard } from "./importances.js";
import { showLiveScore } from "./outcomes.js";
import { overviewParts } from "./overview.js";
import { scoreCards, targetSpread } from "./score.js";
import { ScorecardPanel } from "./scorecard.js";
import { showServed } from "./served.js";
import { showSettings } from "./settings.js";

const FEW_WARNINGS = 3;

function showWarnings(warnings) {
  const [notes, items] = [byId("notes"), warningItems(warnings)];
  Object.assign(notes, { hidden: !items.length, open: items.length <= FEW_WARNINGS });
  fill(notes.querySelector("summary"), `Warnings (${items.length})`);
  fill(notes.querySelector("ul"), items);
}

showLocalTimes();
showMessages();
offerDeletion();
await attempt("page-problem", async () => {
  const path = `/models/${byId("model").dataset.id}`;
  const [model, score] = await Promise.all([api(path), api(`${path}/score`)]);
  const formatAnswer = answerFormat(targetSpread(score));
  const panel = new (model.algorithm === "additive" ? ScorecardPanel : TreePanel)(model.id, formatAnswer);
  showWarnings(model.warnings);
  fill(byId("overview"), overviewParts(model, score));
  fill(byId("effects"), importanceCard(model), dependenceCard(model, formatAnswer));
  fill(byId("quality"), scoreCards(score, model), curveCard(model));
  showSettings(model);
  offerExports(model, panel);
  offerFileTools(model, formatAnswer, showLiveScore(model));
  offerAliases(model);
  showServed(model);
  if (byId("one-tree")) byId("one-tree").addEventListener("toggle", () => panel.load(), { once: true });
  else await panel.load();
  offerCase(model, panel, formatAnswer);
});
byId("model").ariaBusy = "false";
