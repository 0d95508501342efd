// Requests frames from `pages/server/frame_route.py`, and displays them over the last rerun.
// One request is in flight at a time, and the next one is for the latest state.
import { charts, pointerEvents } from "./charts.js";
import {
  getPositions,
  isSliderHeld,
  setSliderBindings,
  sliderEvents,
  togglePlayback,
} from "./sliders.js";

const FRAME_URL = new URL("../../_frame", import.meta.url);
const PENDING_STATUS = 202;
const RETRY_MS = 100;
const TOOLTIP_OFFSET = 14; // pixels

let scene = null;
let hover = null;
let requestedState = null; // serialized; null if the displayed frame is outdated
let inFlight = null;
const replacedTexts = new Map(); // by element: {original, markup}

const tooltip = document.createElement("div");
tooltip.className = "ee-tooltip";
tooltip.dataset.output = "tooltip";
document.body.append(tooltip);

function getState() {
  const positions = getPositions();
  if (hover && !isSliderHeld()) return { positions, chart: hover.chart, point: hover.point };
  return Object.keys(positions).length ? { positions } : null;
}

function collectKnownParts() {
  const figures = [...charts.values()].flatMap(({ data, frame }) => [data, frame ?? data]);
  const parts = figures.flatMap((figure) => Object.values(figure.parts));
  return new Map(parts.map((part) => [part.digest, part]));
}

function setPending(isPending) {
  document.body.classList.toggle("ee-pending", isPending);
}

function requestFrame() {
  const state = getState();
  const serializedState = JSON.stringify(state);
  if (!state && requestedState !== serializedState) {
    requestedState = serializedState;
    display({ charts: {}, texts: {} });
  }
  if (inFlight || serializedState === requestedState) return;
  requestedState = serializedState;
  inFlight = fetchFrame(state).then((frame) => {
    inFlight = null;
    requestFrame(); // the server computes the next frame while this one is drawn
    if (frame && getState()) return display(frame);
  });
}

/** Return the frame for `state`, or null if there is none to display. */
async function fetchFrame(state) {
  const { token, version } = scene;
  const knownParts = collectKnownParts();
  const url = new URL(FRAME_URL);
  url.searchParams.set("request", JSON.stringify({ ...state, known: [...knownParts.keys()] }));
  const response = await fetch(url, { headers: { "X-Frame-Token": token } }).catch(() => null);
  const frame = response?.status === 200 ? await response.json().catch(() => null) : null;
  if (version !== scene.version) return null;
  if (!frame) {
    setPending(Object.keys(getPositions()).length > 0);
    if (response?.status === PENDING_STATUS && isSliderHeld()) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      requestedState = null;
    }
    return null;
  }
  for (const { parts } of Object.values(frame.charts)) {
    for (const part of Object.values(parts)) part.value ??= knownParts.get(part.digest).value;
  }
  return frame;
}

/** Replace the text and the charts of `frame` in one paint, and restore all others. */
function display(frame) {
  setPending(false);
  for (const element of replacedTexts.keys()) {
    if (!element.isConnected) replacedTexts.delete(element);
  }
  for (const element of document.querySelectorAll("[data-output]")) {
    replaceText(element, frame.texts[element.dataset.output]);
  }
  for (const chart of charts.values()) {
    const chartFrame = frame.charts[chart.key] ?? null;
    if (chartFrame !== chart.frame) {
      chart.frame = chartFrame;
      chart.draw();
    }
  }
}

/** Show `markup`, which Python has escaped, or the rerun's content if it is undefined. */
function replaceText(element, markup) {
  const replaced = replacedTexts.get(element);
  if (markup === replaced?.markup) return;
  if (markup === undefined) {
    element.replaceChildren(...replaced.original);
    replacedTexts.delete(element);
  } else {
    replacedTexts.set(element, { original: replaced?.original ?? [...element.childNodes], markup });
    element.innerHTML = markup;
  }
}

/** Called at the end of every rerun. */
export function mountScene(_component, data) {
  scene = data;
  setSliderBindings(data.sliders);
  if (!data.previews.includes(hover?.chart)) hover = null;
  requestedState = null;
  requestFrame();
}

sliderEvents.addEventListener("move", requestFrame);

pointerEvents.addEventListener("hover", ({ detail }) => {
  hover = scene?.previews.includes(detail?.chart) ? detail : null;
  if (hover?.clientX) {
    const offsets = [hover.clientX, hover.clientY].map((value) => `${value + TOOLTIP_OFFSET}px`);
    tooltip.style.translate = offsets.join(" ");
  }
  requestFrame();
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".ee-play");
  if (button) togglePlayback(button, () => inFlight);
});
