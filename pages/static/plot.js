// Draws the figure parts of `pages/rendering/figure_parts.py`, and redraws only what changed.
const CONFIG = { displayModeBar: false, scrollZoom: false, doubleClick: false, showTips: false };
const PNG_SCALE = 3;
const MIN_IMAGE_WIDTH = 900;

export const plotlyLoaded = new Promise((resolve) => {
  if (globalThis.Plotly) resolve();
  else document.getElementById("ee-plotly").addEventListener("load", resolve);
});

export class Plot {
  element = document.createElement("div");
  #drawn = {};

  /** Draw `parts`. `options` holds the layout keys that the browser decides, such as the size. */
  draw({ traces, layout, images }, options) {
    const previous = this.#drawn;
    const signature = JSON.stringify([traces.digest, layout.digest, options]);
    this.#drawn = { signature, imageDigest: images.digest };
    // Plotly writes its automatic ranges and the selection into the objects that it is given.
    const imageCopies = images.value.map((image) => ({ ...image }));
    if (signature !== previous.signature) {
      const traceCopies = traces.value.map((trace) => ({ ...trace }));
      const layoutCopy = { ...structuredClone(layout.value), ...options, images: imageCopies };
      return Plotly.react(this.element, traceCopies, layoutCopy, CONFIG);
    }
    if (images.digest !== previous.imageDigest) {
      return Plotly.relayout(this.element, { images: imageCopies });
    }
  }

  /** Make the next `draw` a full one. */
  invalidate() {
    this.#drawn = {};
  }

  /** Return the plot area's rectangle on screen and its axis ranges, or null if not displayed. */
  measure() {
    const area = this.element.querySelector(".nsewdrag")?.getBoundingClientRect();
    if (!area?.width) return null;
    const { xaxis, yaxis } = this.element.layout;
    return { area, xRange: xaxis.range, yRange: yaxis.range };
  }

  destroy() {
    globalThis.Plotly?.purge(this.element);
  }
}

/** Save a standalone `figure` as an SVG or PNG file that is at least `width` pixels wide. */
export function downloadImage({ figure, format, fileName }, width) {
  return Plotly.downloadImage(figure, {
    format,
    filename: fileName,
    width: Math.max(width, MIN_IMAGE_WIDTH),
    height: figure.layout.height,
    scale: format === "png" ? PNG_SCALE : 1,
  });
}
