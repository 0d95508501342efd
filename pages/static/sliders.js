// Follows Streamlit's sliders, which report a value to Python only when they are released.
const STEP_BY_KEY = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
const PLAY_STEP_MS = 350;
const setInputValue = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set;

/** Emits "move" when `getPositions` may have changed. */
export const sliderEvents = new EventTarget();

let bindings = []; // the scene's `SliderBinding`s
const followed = new Map(); // input elements by widget key, from first touch until a rerun agrees
let held = null; // the input under the pointer, an arrow key or Play
let isKeyHeld = false;
let playback = null;

// React sets this attribute at every step of a drag.
const observer = new MutationObserver(() => sliderEvents.dispatchEvent(new Event("move")));

function findInput(key) {
  return document.querySelector(`.st-key-${key} input[type="range"]`);
}

function follow(key) {
  held = findInput(key);
  if (!held) return;
  followed.set(key, held);
  observer.observe(held, { attributeFilter: ["aria-valuetext"] });
}

function findBinding(element) {
  return bindings.find(({ key }) => element.closest?.(`.st-key-${key}`));
}

/** Move a slider as a drag does, without a rerun. */
function moveSlider(input, position) {
  setInputValue.call(input, position);
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Press and release the held slider's thumb. If its value has changed, this starts a rerun. */
function clickThumb() {
  const focused = document.activeElement;
  held.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
  dispatchEvent(new PointerEvent("pointerup"));
  focused?.focus({ preventScroll: true });
}

/** End a simulated drag. */
function releaseSlider() {
  isKeyHeld = false;
  clickThumb();
  held = null;
}

/** Return the position of each slider that differs from the last rerun, by widget key. */
export function getPositions() {
  const positions = {};
  for (const { key, position } of bindings) {
    const input = followed.get(key);
    if (input?.isConnected && input.valueAsNumber !== position) {
      positions[key] = input.valueAsNumber;
    }
  }
  return positions;
}

export function isSliderHeld() {
  return held !== null;
}

export function setSliderBindings(newBindings) {
  bindings = newBindings;
  const positions = getPositions();
  for (const [key, input] of followed) {
    if (input !== held && !(key in positions)) followed.delete(key);
  }
}

function stopPlayback() {
  if (!playback) return;
  playback.button.textContent = "Play";
  playback.button.ariaPressed = "false";
  playback = null;
  releaseSlider();
}

/** Move the button's slider through its steps. `waitForFrame` resolves when a step is drawn. */
export async function togglePlayback(button, waitForFrame) {
  if (playback) return stopPlayback();
  follow(button.dataset.slider);
  if (!held) return;
  clickThumb(); // see handleKeyDown
  const ownPlayback = { button };
  playback = ownPlayback;
  button.textContent = "Pause";
  button.ariaPressed = "true";
  for (const step of button.dataset.steps.split(" ")) {
    if (!held.isConnected) break;
    moveSlider(held, step);
    await new Promise((resolve) => setTimeout(resolve, PLAY_STEP_MS));
    await waitForFrame();
    if (playback !== ownPlayback) return;
  }
  stopPlayback();
}

function handlePointerDown({ target }) {
  if (!target.closest(".ee-play")) stopPlayback();
  const binding = findBinding(target);
  if (binding) follow(binding.key);
}

function handlePointerUp() {
  if (!playback && !isKeyHeld) held = null;
}

// Streamlit would start a rerun at each repeat of a held arrow key.
function handleKeyDown(event) {
  const binding = event.target.type === "range" && findBinding(event.target);
  if (!binding) return;
  stopPlayback();
  follow(binding.key);
  const hasModifier = event.shiftKey || event.altKey || event.ctrlKey || event.metaKey;
  if (event.key in STEP_BY_KEY && !hasModifier) {
    event.preventDefault();
    event.stopPropagation();
    // Until its thumb is pressed, a slider that Python has set ignores a move to its former value.
    if (!isKeyHeld) clickThumb();
    isKeyHeld = true;
    moveSlider(held, held.valueAsNumber + STEP_BY_KEY[event.key] * Number(held.step));
  } else if (!isKeyHeld) {
    held = null;
  }
}

function handleKeyUp() {
  if (isKeyHeld) releaseSlider();
}

document.addEventListener("pointerdown", handlePointerDown, true);
document.addEventListener("pointerup", handlePointerUp, true);
document.addEventListener("pointercancel", handlePointerUp, true);
document.addEventListener("keydown", handleKeyDown, true);
document.addEventListener("keyup", handleKeyUp, true);
document.addEventListener("focusout", handleKeyUp, true);
