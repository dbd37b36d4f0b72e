const DRAG_PIXELS = 4;

/**
 * Pinching or Ctrl and the wheel call `zoom(factor, x, y)`, and the mouse drags. One finger and the
 * plain wheel scroll natively, and so go on to scroll the page.
 */
export function listenForGestures(frame, zoom) {
  const zoomAt = (factor, { clientX, clientY }) => {
    const corner = frame.getBoundingClientRect();
    zoom(factor, clientX - corner.left, clientY - corner.top);
  };
  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomAt(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 200), event);
  }, { passive: false });

  let span = 0;
  const followFingers = (event) => {
    const [one, other] = event.touches;
    const now = other ? Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) : 0;
    if (now && event.cancelable) event.preventDefault();
    if (now && span) zoomAt(now / span, { clientX: (one.clientX + other.clientX) / 2, clientY: (one.clientY + other.clientY) / 2 });
    span = now;
  };
  for (const type of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
    frame.addEventListener(type, followFingers, { passive: false });
  }

  let travel = 0;
  frame.addEventListener("pointerdown", () => { travel = 0; });
  frame.firstElementChild.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "mouse" || !event.buttons) return;
    travel += Math.abs(event.movementX) + Math.abs(event.movementY);
    frame.scrollBy(-event.movementX, -event.movementY);
  });
  // The end of a drag is no click.
  frame.addEventListener("click", (event) => travel > DRAG_PIXELS && event.stopPropagation(), true);
}
