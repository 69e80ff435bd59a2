// The colours of partitions and tasks, and canvases that are sharp on any screen.
import { byId, h } from "./dom.js";

/** What a partition can be, in rising urgency: a cell that stands for several shows the most urgent. */
export const State = { reused: 0, done: 1, waiting: 2, recomputed: 3, running: 4, recomputing: 5, lost: 6 };
export const STATE_NAMES = Object.keys(State);

/** @type {Map<string, string>} */
const colours = new Map();

/** A variable of style.css, as the present theme resolves it. @param {string} name */
export function colour(name) {
  if (!colours.has(name)) {
    const probe = document.body.appendChild(h("i"));
    probe.style.color = `var(--${name})`;
    colours.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(name) ?? "";
}

/** The colour of text on a state's colour. @param {number} state */
export const ink = (state) => (state === State.done || state === State.lost ? "#fff" : "#1a2232");

/** Clears a canvas for drawing in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function begin(canvas, width, height) {
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px Inter, 'Segoe UI', Roboto, Arial, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/** Sets up the legend and the theme's button. @param {() => void} redraw */
export function setUpColours(redraw) {
  for (const name of ["waiting", "running", "done", "reused", "lost", "recomputing", "recomputed"]) {
    const swatch = h("i");
    swatch.style.background = `var(--${name})`;
    byId("legend").append(h("li", {}, swatch, name === "lost" ? "lost or failed" : name));
  }

  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement.dataset;
  const isDark = () => (root.theme ? root.theme === "dark" : prefersDark.matches);
  const changed = () => {
    byId("theme").textContent = isDark() ? "Light" : "Dark";
    colours.clear();
    redraw();
  };
  prefersDark.addEventListener("change", changed);
  byId("theme").addEventListener("click", () => {
    root.theme = isDark() ? "light" : "dark";
    changed();
  });
  changed();
}
