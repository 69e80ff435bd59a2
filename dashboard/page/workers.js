// A card for each live process: its memory, disk and cached blocks, and the buttons that break it.
import { button, byId, h, muted, row, show } from "./dom.js";
import { bytes, count, workerName } from "./format.js";
import { send } from "./server.js";

/** @import { Model, Worker } from "./model.js" */

/** @param {Worker} worker */
function status({ frozen, slowed, running, joined }) {
  if (frozen || slowed) return h("span", { class: "tag fault" }, frozen ? "frozen" : "slowed");
  return h(
    "span",
    { class: running ? "tag running" : "tag" },
    running ? `${running} of ${joined.slots} busy` : "idle",
  );
}

/** @param {Worker} worker */
function facts(worker) {
  const { host, pid, budget_bytes: budget } = worker.joined;
  const memory = worker.usage?.memory_bytes ?? 0;
  const level = h("i");
  level.style.width = `${Math.ceil((100 * memory) / Math.max(budget, 1))}%`;
  const cached = [...worker.blocks.values()].reduce((sum, block) => sum + block.bytes, 0);
  return [
    row(h("h3", {}, workerName(worker.id)), status(worker)),
    h("span", { class: "muted clip", title: host }, `pid ${pid} on ${host}`),
    row(muted("Memory"), `${bytes(memory)} / ${bytes(budget)}`),
    h("div", { class: "gauge" }, level),
    row(muted("On disk"), bytes(worker.usage?.disk_bytes ?? 0)),
    worker.spilled > 0 && row(muted("Spilled so far"), bytes(worker.spilled)),
    row(
      muted(`${count(worker.blocks.size)} cached block${worker.blocks.size === 1 ? "" : "s"}`),
      bytes(cached),
    ),
  ].filter((node) => node !== false);
}

/** Each button's label, meaning and command, which is empty if it cannot be used. @param {Worker} worker */
function faults({ id, frozen, slowed, blocks }) {
  const [block] = blocks.keys();
  const unlessDriver = (/** @type {string} */ command) => (id === 0 ? "" : command);
  return [
    ["Kill", "End its process", unlessDriver(`kill ${id}`)],
    frozen
      ? ["Thaw", "Let it go on", `thaw ${id}`]
      : ["Freeze", "Stop its process", unlessDriver(`freeze ${id}`)],
    slowed
      ? ["Restore", "Give it its speed back", `slow ${id} 1`]
      : ["Slow", "Make it 8 times slower", `slow ${id} 8`],
    ["Drop", "Drop its shuffle output", `drop ${id}`],
    ["Evict", "Drop one of its cached blocks", block ? `evict ${block}` : ""],
    ["Corrupt", "Flip a byte in one of its blocks", `corrupt ${id}`],
  ];
}

/** Its buttons are made once, so that they keep the focus and no click is lost. @param {Worker} worker */
function makeCard(worker) {
  const body = h("div");
  const buttons = faults(worker).map((_, i) =>
    button("", () => send(faults(worker)[i][2]), { class: i ? "" : "danger" }),
  );
  const controls = h("div", { class: "group" }, ...buttons);
  const node = h("article", { class: "worker", "aria-label": workerName(worker.id) }, body, controls);
  /** @param {boolean} controlled */
  const render = (controlled) => {
    show(body, ...facts(worker));
    controls.hidden = !controlled;
    faults(worker).forEach(([label, title, command], i) => {
      show(Object.assign(buttons[i], { title, disabled: !command }), label);
    });
  };
  return { node, render };
}

/** @type {Map<Worker, ReturnType<typeof makeCard>>} */
const cards = new Map();

/** @param {Model} model @param {boolean} controlled */
export function renderWorkers(model, controlled) {
  const all = [...model.workers.values()].sort((a, b) => a.id - b.id);
  const live = all.filter((worker) => !worker.lost);
  for (const [worker, { node }] of cards) {
    if (live.includes(worker)) continue;
    node.remove();
    cards.delete(worker);
  }
  for (const worker of live) {
    const card = cards.get(worker) ?? makeCard(worker);
    const next = live.find((other) => other.id > worker.id && cards.has(other));
    if (!cards.has(worker)) byId("workers").insertBefore(card.node, (next && cards.get(next)?.node) ?? null);
    cards.set(worker, card);
    card.render(controlled && (worker.id !== 0 || live.length === 1));
  }
  const lost = all.filter((worker) => worker.lost).map((worker) => `${worker.id} (${worker.lost?.reason})`);
  const hint = controlled ? "Real processes. Break one while a job runs." : "";
  show(byId("workers-hint"), lost.length ? `Lost: ${lost.reverse().join(", ")}` : hint);
}
