// The bar of controls and the command line. Every button sends a command that could also be typed.
import { button, byId, h, show } from "./dom.js";
import { send } from "./server.js";

/** @import { Model } from "./model.js" */
/** @import { Choice, Demo } from "./types.js" */

/** @param {string} name @param {Node[]} children */
const group = (name, ...children) => h("div", { class: "group" }, h("span", {}, name), ...children);

/** Returns the function that keeps the controls up to date. @param {Demo | null} demo */
export function makeControls(demo) {
  /** @type {Map<string, HTMLButtonElement>} */
  const choices = new Map();
  /** @param {Choice[]} list */
  const offer = (list) =>
    list.map(({ name, title }) => {
      const node = button(title, () => send(`run ${name}`));
      choices.set(name, node);
      return node;
    });

  const seed = h("input", {
    value: 1,
    inputmode: "numeric",
    "aria-label": "Seed of the chaos",
    title: "Seed",
  });
  const pause = button("Pause", () => send(step.disabled ? "pause" : "resume"));
  const step = button("Step", () => send("step"));
  const chaos = button("Chaos", () =>
    send(chaos.ariaPressed === "true" ? "chaos off" : `chaos ${seed.value}`),
  );
  const add = button("Add a worker", () => send("add"));
  const fail = button("Fail a task", () => send("fail 1"));
  const bar = byId("controls");
  if (demo) bar.append(group("Run", ...offer(demo.workloads)), group("Learn", ...offer(demo.lessons)));
  bar.append(group("Meddle", pause, step, add, fail, chaos, h("label", { class: "muted" }, "seed ", seed)));
  bar.hidden = byId("prompt").hidden = false;

  byId("prompt").addEventListener("submit", (event) => {
    event.preventDefault();
    const input = /** @type {HTMLInputElement} */ (byId("command"));
    send(input.value);
    input.value = "";
  });

  /** @param {Model} model @param {Demo | null} latest */
  return (model, latest) => {
    show(pause, model.paused ? "Resume" : "Pause");
    step.disabled = !model.paused;
    chaos.ariaPressed = String(model.chaos);
    for (const [name, node] of choices) node.ariaPressed = String(name === latest?.running);
  };
}
