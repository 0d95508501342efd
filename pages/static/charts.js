// Displays the charts of `pages/rendering/plotly_chart.py`, and reports their pointer events.
import { sendEvent } from "./events.js";
import { downloadImage, Plot, plotlyLoaded } from "./plot.js";

const POINT_RADIUS = 8; // pixels within which the pointer is on a point, and a move is no drag
// Plotly measures from a marker's edge. Its tooltip must not name a row that a click would miss.
const TOOLTIP_DISTANCE = 3;
const RETENTION_MS = 3000; // how long an unmounted chart awaits an element with the same key
const hasMouse = matchMedia("(pointer: fine)");

/** The charts by key. One outlives its element, which Streamlit replaces if its position changes. */
export const charts = new Map();

/** Emits "hover" with {chart, point, clientX, clientY}, or with null when the pointer leaves. */
export const pointerEvents = new EventTarget();

function emitHover(detail) {
  pointerEvents.dispatchEvent(new CustomEvent("hover", { detail }));
}

function describePoint({ x, y, customdata }) {
  return { x, y, customdata };
}

class Chart {
  root = document.createElement("div");
  data = null; // from the last rerun
  frame = null; // replaces the figure of `data` during a drag or hover
  parent = null;
  #plot = new Plot();
  #figure = document.createElement("div");
  #height = null; // of the figure, before magnification
  #size = null;
  #measurement = null;
  #isVisible = true;
  #isListening = false;
  #isBoxMode = hasMouse.matches; // on a touch screen, a drag scrolls the page
  #downloadId = null;
  #observers;

  constructor(key) {
    this.key = key;
    this.root.className = "ee-chart";
    this.#figure.setAttribute("role", "figure");
    this.#figure.append(this.#plot.element);
    this.root.append(this.#figure, this.#makeToolbar());
    this.#observers = [
      new ResizeObserver(() => this.#handleResize()),
      new IntersectionObserver((entries) => {
        this.#isVisible = entries.at(-1).isIntersecting;
        this.draw();
      }),
    ];
    for (const observer of this.#observers) observer.observe(this.root);
    this.root.addEventListener("pointermove", (event) => this.#handlePointerMove(event));
    this.root.addEventListener("pointerleave", () => emitHover(null));
  }

  update(parent, data) {
    this.data = data;
    this.root.dataset.events = data.eventTypes.join(" ");
    this.root.ariaBusy = "true";
    if (parent !== this.parent) {
      this.parent = parent;
      this.#height = null;
      parent.replaceChildren(this.root);
    }
    this.draw();
  }

  async draw() {
    const { parts, description } = this.frame ?? this.data;
    if (parts.layout.value.height !== this.#height) {
      this.#height = parts.layout.value.height;
      this.root.style.setProperty("--height", this.#height);
      this.#measureSize();
    }
    if (!globalThis.Plotly) return plotlyLoaded.then(() => this.draw());
    if (this.#size && (this.#isVisible || !this.frame)) {
      const isSelecting = this.#isBoxMode && this.#handles("box");
      const options = { ...this.#size, dragmode: isSelecting && "select", clickmode: "event" };
      if (this.data.reportsPosition) options.hoverdistance = TOOLTIP_DISTANCE;
      this.#figure.ariaLabel = description;
      await this.#plot.draw(parts, options);
      this.#listenToPlot();
      this.#startRequestedDownload();
    }
    this.root.ariaBusy = "false";
  }

  /** Return the axis values at a pointer event, or null if it is outside the plot area. */
  locate({ clientX, clientY }) {
    // The last measurement serves while Streamlit replaces the chart's element.
    if (this.root.isConnected) this.#measurement = this.#plot.measure();
    if (!this.#measurement) return null;
    const { area, xRange, yRange } = this.#measurement;
    const xFraction = (clientX - area.left) / area.width;
    const yFraction = (area.bottom - clientY) / area.height;
    if (Math.min(xFraction, yFraction) < 0 || Math.max(xFraction, yFraction) > 1) return null;
    const xSpan = xRange[1] - xRange[0];
    const ySpan = yRange[1] - yRange[0];
    const radius = POINT_RADIUS * this.#scale;
    return {
      x: xRange[0] + xFraction * xSpan,
      y: yRange[0] + yFraction * ySpan,
      x_radius: (radius / area.width) * xSpan,
      y_radius: (radius / area.height) * ySpan,
    };
  }

  destroy() {
    for (const observer of this.#observers) observer.disconnect();
    this.#plot.destroy();
    charts.delete(this.key);
  }

  get #scale() {
    return Number(getComputedStyle(this.root).getPropertyValue("--chart-scale")) || 1;
  }

  #handles(eventType) {
    return this.data.eventTypes.includes(eventType);
  }

  // `charts.css` magnifies the plot by --chart-scale, so Plotly draws it that much smaller.
  #measureSize() {
    const scale = this.#scale;
    const width = Math.floor(this.root.clientWidth / scale);
    this.#size = width ? { width, height: Math.round(this.root.clientHeight / scale) } : null;
  }

  #handleResize() {
    this.#measureSize();
    this.draw();
  }

  #handlePointerMove(event) {
    if (event.pointerType !== "mouse" || event.buttons || !this.data.reportsPosition) return;
    const point = this.locate(event);
    emitHover(point && { chart: this.key, point, clientX: event.clientX, clientY: event.clientY });
  }

  #listenToPlot() {
    if (this.#isListening) return;
    this.#isListening = true;
    this.#plot.element.on("plotly_click", ({ points }) => {
      if (this.#handles("click") && !this.data.reportsPosition) {
        sendEvent(this.key, "click", describePoint(points[0]));
      }
    });
    this.#plot.element.on("plotly_hover", ({ points: [{ customdata }] }) => {
      if (!this.data.reportsPosition && Array.isArray(customdata) && hasMouse.matches) {
        emitHover({ chart: this.key, point: { customdata: customdata.slice(0, 1) } });
      }
    });
    this.#plot.element.on("plotly_selected", (selection) => {
      if (!selection?.range) return;
      sendEvent(this.key, "box", selection.range);
      this.#plot.invalidate(); // removes the box, also if the rerun changes nothing
      setTimeout(() => this.draw());
    });
  }

  #makeToolbar() {
    const toolbar = document.createElement("div");
    toolbar.className = "ee-toolbar";
    const addButton = (text, label, eventType, onClick) => {
      const button = Object.assign(document.createElement("button"), {
        textContent: text,
        title: label,
        ariaLabel: label,
        onclick: () => onClick(button),
      });
      button.dataset.event = eventType;
      toolbar.append(button);
    };
    addButton("Zoom", "Zoom by dragging a box", "box", (button) => {
      this.#isBoxMode = !this.#isBoxMode;
      button.ariaPressed = String(this.#isBoxMode);
      this.draw();
    });
    for (const format of ["svg", "png"]) {
      const name = format.toUpperCase();
      addButton(name, `Download as ${name}`, "download", () =>
        sendEvent(this.key, "download", { format, id: Date.now() }),
      );
    }
    addButton("Present", "Present this chart", "present", () => sendEvent(this.key, "present"));
    return toolbar;
  }

  #startRequestedDownload() {
    const { download } = this.data;
    if (download && download.id !== this.#downloadId) {
      this.#downloadId = download.id;
      downloadImage(download, this.#size.width);
    }
  }
}

export function mountChart({ parentElement }, data) {
  if (!charts.has(data.key)) charts.set(data.key, new Chart(data.key));
  const chart = charts.get(data.key);
  chart.update(parentElement, data);
  return () => {
    setTimeout(() => chart.parent === parentElement && chart.destroy(), RETENTION_MS);
  };
}

// Plotly reports no click between points. These listeners are on the document, so that they also
// receive the clicks made while Streamlit replaces a chart's element.
let press = null;

function findPress(event) {
  if (event.button !== 0 || event.target.closest("button")) return null;
  for (const chart of charts.values()) {
    const isTarget = chart.data.reportsPosition && event.target.closest(`.st-key-${chart.key}`);
    const position = isTarget && chart.locate(event);
    if (position) return { chart, position, clientX: event.clientX, clientY: event.clientY };
  }
  return null;
}

function handlePointerDown(event) {
  press = findPress(event);
}

function handlePointerUp({ clientX, clientY }) {
  if (press && Math.hypot(clientX - press.clientX, clientY - press.clientY) < POINT_RADIUS) {
    const { key, data } = press.chart;
    const checked = document.querySelector(`.st-key-${data.optionKey} [aria-checked="true"]`);
    sendEvent(key, "click", { ...press.position, option: checked?.textContent ?? "" });
  }
  press = null;
}

document.addEventListener("pointerdown", handlePointerDown, true);
document.addEventListener("pointerup", handlePointerUp, true);
