// Whichever script removes, hides or disables the focused control, the focus stays where it was.
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

let held = null; // The control, its name, and what it lay in.
let isLost = false;
let standIn = null;

const nameOf = (control) => JSON.stringify([control.tagName, control.ariaLabel ?? control.textContent, control.href, control.dataset]);
const isUsable = (control) => control.isConnected && !control.disabled && control.getClientRects().length > 0;

function remember(control) {
  const around = [];
  for (let at = control?.parentElement; at; at = at.parentElement) around.push(at);
  [held, isLost, standIn] = [control && { control, name: nameOf(control), around }, false, null];
}

/** It goes to the control itself once that is back, else to its like, else to what it lay in. */
function restore() {
  if (!held || (!isLost && isUsable(held.control))) return;
  isLost = true;
  const place = held.around.find(isUsable);
  const isLike = (each) => nameOf(each) === held.name && isUsable(each);
  const control = held.control.isConnected ? held.control : [...place.querySelectorAll(FOCUSABLE)].find(isLike);
  if (control && isUsable(control)) return control.focus({ preventScroll: true });
  if (!place.matches(FOCUSABLE)) place.tabIndex = -1;
  standIn = place;
  place.focus({ preventScroll: true });
}

document.addEventListener("focusin", ({ target }) => target === standIn || remember(target));
document.addEventListener("pointerdown", ({ target }) => target.closest(FOCUSABLE) || remember(null));
new MutationObserver(restore).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] });
