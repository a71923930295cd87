// Turns mouse, touch and keyboard input on a FrameView's canvas into events for Python.

const HIT_TOLERANCE = { mouse: 8, pen: 12, touch: 20 }; // pixels by which a pointer may miss a handle
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NUDGE_PIXELS = 4; // as in lab/tools.py
const BACKGROUND_HANDLE = { part: "background", index: 0 }; // dragging it tilts the view

const clamp = (value, max) => Math.min(Math.max(value, 0), max);

// Typing "m" for Mars in a dropdown must not turn the cell into Markdown. Shift+Enter still runs it.
function blockNotebookShortcuts(event) {
  const isNotebookKey = event.key === "Escape" || (event.key === "Enter" && event.shiftKey);
  const isEditingKey = event.target.matches("textarea, input") && /^[acvxyz]$/i.test(event.key);
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (isEditingKey || !(isNotebookKey || hasModifier)) event.stopPropagation();
}

// In the displayed frame's pixels, which differ from the canvas's just after a resize.
function getPointerPosition({ canvas, state }, { clientX, clientY }) {
  const bounds = canvas.getBoundingClientRect();
  const [width, height] = state.size;
  const [x, y] = [(clientX - bounds.left) / bounds.width, (clientY - bounds.top) / bounds.height];
  return [clamp(x, 1) * width, clamp(y, 1) * height];
}

function findHandle(view, pointer, pointerType) {
  const [x, y] = getPointerPosition(view, pointer);
  const { handles, canTilt, isTilted } = view.state;
  const getEdgeDistance = (handle) => Math.hypot(handle.x - x, handle.y - y) - handle.radius;
  const tolerance = HIT_TOLERANCE[pointerType] ?? HIT_TOLERANCE.mouse;
  const candidates = handles.filter((handle) => getEdgeDistance(handle) < tolerance);
  const getScore = (handle) => Math.max(getEdgeDistance(handle), 0) + (getEdgeDistance(handle) + handle.radius) / 10;
  // A touch on the background must be able to scroll the page, so it tilts only a tilted view.
  const fallback = canTilt && (isTilted || pointerType !== "touch") ? BACKGROUND_HANDLE : undefined;
  return candidates.sort((a, b) => getScore(a) - getScore(b))[0] ?? fallback;
}

function addPointerListeners(view) {
  const { canvas, config } = view;
  let dragStart, hasMoved;
  const preventScroll = (event) => (config.isLive || findHandle(view, event.touches[0], "touch")) && event.preventDefault();
  canvas.addEventListener("touchstart", preventScroll, { passive: false });
  canvas.onpointerdown = (event) => {
    // A text box sends its value on blur, which must happen before another body is selected.
    canvas.focus({ preventScroll: true });
    const handle = findHandle(view, event, event.pointerType);
    if (!handle || event.button || !event.isPrimary) return;
    dragStart = getPointerPosition(view, event);
    canvas.setPointerCapture(event.pointerId);
    if (handle !== BACKGROUND_HANDLE) view.pauseAtDisplayedFrame();
    view.postEvent({ kind: "grab", part: handle.part, index: handle.index });
  };
  canvas.onpointermove = (event) => {
    const position = getPointerPosition(view, event);
    if (config.isLive) {
      if (view.isPlaying) view.postEvent({ kind: "point", at: position });
    } else if (!dragStart) {
      const handle = findHandle(view, event, event.pointerType);
      canvas.style.cursor = handle === BACKGROUND_HANDLE ? "ns-resize" : handle ? "grab" : "";
    } else if (event.isPrimary) {
      const offset = [position[0] - dragStart[0], position[1] - dragStart[1]];
      hasMoved ||= Math.hypot(...offset) > 2; // below this drag threshold, a click only selects
      if (hasMoved) view.postEvent({ kind: "drag", offset });
    }
  };
  canvas.onlostpointercapture = () => (dragStart = hasMoved = undefined);
  if (config.isLive) canvas.addEventListener("pointermove", () => view.setPlaying(true), { once: true });
}

function handleKey(view, event) {
  const { state, config } = view;
  const direction = ARROW_DIRECTIONS[event.key];
  const buttonName = { " ": "play", ".": "step", "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
  const button = view.findElement(`[name=${buttonName}]:not([hidden])`);
  const tiltDegrees = state.canTilt && { PageUp: 5, PageDown: -5 }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (direction && (state.handles.length || config.isLive)) {
    if (!config.isLive) view.setPlaying(false);
    const offset = direction.map((component) => NUDGE_PIXELS * component);
    view.postEvent({ kind: "nudge", part: event.shiftKey ? "tip" : "body", offset });
  } else if (tiltDegrees) {
    view.postEvent({ kind: "nudge", part: "background", offset: [0, tiltDegrees] });
  } else if (event.key === "Enter" && !event.shiftKey && state.handles.length) {
    view.postEvent({ kind: "next" });
  } else if (button) button.click();
  else return;
  event.preventDefault();
}
