import { button, byId, element, fill } from "./dom.js";
import { fieldsNamedIn, inLabels, labelOf } from "./labels.js";

export function goTo(control) {
  for (let part = control.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
  control.focus();
  control.scrollIntoView({ block: "center" });
}

/** A button for each control of the `form` that the problem speaks of. */
function waysToMend(problem, form) {
  const names = new Set([problem.field?.split(".").at(-1), ...fieldsNamedIn(problem.message)]);
  return [...names].map((name) => {
    const control = name && form?.elements.namedItem(name);
    const isOffered = control instanceof HTMLElement && control.name === name && !control.closest("[hidden]");
    return isOffered && button(`Go to “${labelOf(name) ?? name}”`, () => goTo(control));
  });
}

/** For `catch`: the problem will be shown with a button. */
export function withWayOut(problem, text, onclick) {
  return Object.assign(problem, { wayOut: button(text, onclick) });
}

export function clearProblem(id) {
  byId(id).hidden = true;
}

/** In the place called `id`, which is brought into view. */
export function showProblem(id, problem, form) {
  const signIn = problem.status === 401 && element("a", { href: location.href, target: "_blank" }, "Sign in again");
  fill(byId(id), inLabels(problem.message), " ", signIn, problem.wayOut, waysToMend(problem, form)).hidden = false;
  byId(id).scrollIntoView({ block: "nearest" });
}

/** Does the work, and shows what goes wrong. Work that was called off is no problem. */
export async function attempt(id, work, form) {
  clearProblem(id);
  try {
    return await work();
  } catch (problem) {
    if (problem.name !== "AbortError") showProblem(id, problem, form);
  }
}

/** A second click does nothing while the first one's work goes on. */
export function oneAtATime(work) {
  let isBusy = false;
  return async (...given) => {
    if (isBusy) return;
    isBusy = true;
    await work(...given).finally(() => { isBusy = false; });
  };
}

/** Gives a signal for new work, and calls off the work that had the one before. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
