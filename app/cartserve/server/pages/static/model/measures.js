import { figure, score, signed } from "../common/numbers.js";

/** What two scores can be compared in. */
export const MEASURES = {
  cost: { title: "Cost of a row", format: figure },
  accuracy: { title: "Accuracy", format: score },
  roc_auc: { title: "ROC AUC", format: score },
  log_loss: { title: "Log loss", format: figure },
  r2: { title: "R²", format: score },
  d2: { title: "D²", format: score },
  mae: { title: "MAE", format: figure },
};

/** The format of a difference in that measure. */
export const signedIn = (metric) => (MEASURES[metric].format === figure ? signed : (number) => (number > 0 ? "+" : "") + score(number));
