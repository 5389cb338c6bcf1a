// A guard against double clicks, whose first half can change the page and put another control in its place.

const DOUBLE_MS = 500;
const DOUBLE_PIXELS = 5;

const controlOf = (element) => element.closest("a, button, summary, label") ?? element;

/** From now on, a double click's second half reaches only the control that its first half reached. */
export function guardDoubleClicks() {
  let first = null;
  const guard = (event) => {
    if (!event.detail) return; // From the keyboard.
    const { target, x, y, timeStamp } = event;
    const click = { control: controlOf(target), x, y, at: timeStamp };
    const near = first && Math.hypot(click.x - first.x, click.y - first.y) < DOUBLE_PIXELS;
    const repeated = near && (event.detail > 1 || click.at - first.at < DOUBLE_MS);
    if (repeated && click.control !== first.control) {
      event.preventDefault();
      event.stopPropagation();
    } else first = click;
  };
  addEventListener("click", guard, { capture: true });
}
