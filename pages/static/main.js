// Entry point of the Streamlit component that `pages.widgets.component.py` mounts.
import { mountChart } from "./charts.js";
import { mountEvents } from "./events.js";
import { mountScene } from "./frames.js";
import { mountScroll } from "./scrolling.js";

const MOUNT_FUNCTIONS = {
  chart: mountChart,
  events: mountEvents,
  scene: mountScene,
  scroll: mountScroll,
};

/** Called whenever an element's data changes. Returns the element's cleanup function, if any. */
export function mount(component) {
  const data = JSON.parse(new TextDecoder().decode(component.data));
  component.parentElement.dataset.role = data.role;
  const isPresenting = document.querySelector(".st-key-stage .stBidiComponent") !== null;
  document.body.classList.toggle("ee-presenting", isPresenting);
  return MOUNT_FUNCTIONS[data.role](component, data);
}
