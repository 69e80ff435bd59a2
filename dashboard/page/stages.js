// The stage graph: a card for each stage, right of its parents, with a cell for each partition.
import { button, byId, curve, h, muted, row, show, svg } from "./dom.js";
import { count, words } from "./format.js";
import { STATE_NAMES, State, begin, colour, ink } from "./paint.js";

/** @import { Job, Stage } from "./model.js" */
/** @typedef {{node: HTMLElement, tally: HTMLElement, canvas: HTMLCanvasElement, drawn: string}} Card */

const WIDTH = 204;
const MOST_CARDS = 80;
const MOST_CELLS = 51 * 16;
const MOST_OPERATORS = 6;

/** @param {import("./types.js").Operator} operator */
function operatorRow({ id, name, label, file, line, storage }) {
  const title = `RDD ${id}: ${name} ${label}\n${file}:${line}`;
  const place = h("code", { class: "clip" }, file && `${file.split("/").at(-1)}:${line}`);
  const step = row(h("span", { class: "clip", title }, name), place);
  if (!label && !storage) return [step];
  const kept = storage !== "" && h("span", { class: "tag success" }, words(storage));
  return [step, row(h("i", { class: "clip muted", title }, label), kept)];
}

/** @param {HTMLCanvasElement} canvas @param {Stage} stage */
function drawCells(canvas, { cells, holders }) {
  const perCell = Math.ceil(cells.length / MOST_CELLS);
  const shown = Math.ceil(cells.length / perCell) || 0;
  const columns = [8, 12, 17, 34].find((across) => shown <= (across * across) / 3) ?? 51;
  const pitch = WIDTH / columns;
  const size = pitch - (pitch > 10 ? 2.5 : 1);
  const pen = begin(canvas, WIDTH, Math.ceil(shown / columns) * pitch);
  pen.textAlign = "center";
  for (let cell = 0; cell < shown; cell++) {
    const state = cells.subarray(cell * perCell, (cell + 1) * perCell).reduce((a, b) => Math.max(a, b));
    const [x, y] = [(cell % columns) * pitch, Math.floor(cell / columns) * pitch];
    pen.fillStyle = colour(STATE_NAMES[state]);
    pen.beginPath();
    pen.roundRect(x, y, size, size, size / 5);
    pen.fill();
    if (pitch < 15) continue;
    pen.fillStyle = ink(state);
    const holder = holders[cell] < 0 ? "" : String(holders[cell]);
    pen.fillText(state === State.lost ? "×" : holder, x + size / 2, y + size / 2 + 0.5);
  }
  canvas.title =
    perCell > 1
      ? `Each cell is ${perCell} partitions`
      : "A cell for each partition, with its worker's number";
}

export class StageGraph {
  /** @type {Map<Stage, Card>} */ #cards = new Map();
  /** @type {Stage | undefined} */ #followed;
  #root = byId("stages");
  #select;

  /** @param {(stage: Stage) => void} select */
  constructor(select) {
    this.#select = select;
  }

  /** @param {Job | undefined} job @param {Stage | undefined} selected */
  render(job, selected) {
    const all = [...(job?.stages.values() ?? [])];
    if (all.length === 0) {
      this.#cards.clear();
      return show(this.#root, muted("No stage has been planned yet."));
    }
    // A long lineage shows the part that is at work.
    const half = MOST_CARDS / 2;
    const first = Math.max(0, Math.floor((selected?.order ?? 0) / half) - 1) * half;
    const stages = all.slice(first, first + MOST_CARDS);
    if (stages.length !== this.#cards.size || !stages.every((stage) => this.#cards.has(stage)))
      this.#build(stages, all.length);

    for (const [stage, card] of this.#cards) {
      card.node.ariaPressed = String(stage === selected);
      const drawn = `${stage.version} ${colour("done")}`;
      if (card.drawn !== drawn) this.#draw(stage, Object.assign(card, { drawn }));
    }
    const node = selected && this.#cards.get(selected)?.node;
    if (node && selected !== this.#followed && !this.#root.matches(":hover"))
      this.#root.scrollLeft = node.offsetLeft - (this.#root.clientWidth - node.offsetWidth) / 2;
    this.#followed = selected;
  }

  /** @param {Stage} stage @param {Card} card */
  #draw(stage, { tally, canvas }) {
    const complete = stage.cells.reduce((sum, _, partition) => sum + Number(stage.isComplete(partition)), 0);
    show(tally, `${count(complete)} / ${count(stage.cells.length)}`);
    drawCells(canvas, stage);
  }

  /** @param {Stage} stage */
  #card(stage) {
    const { operators } = stage.plan;
    const rows = operators.map(operatorRow);
    const hidden = rows.length - MOST_OPERATORS + 1;
    if (hidden > 1) rows.splice(2, hidden, [muted(`… ${count(hidden)} more`)]);
    const node = button("", () => this.#select(stage), { class: "stage" });
    const card = { node, tally: muted(""), canvas: h("canvas"), drawn: "" };
    node.append(row(h("b", {}, `Stage ${stage.id}`), card.tally), ...rows.flat(), card.canvas);
    this.#draw(stage, card);
    return card;
  }

  /** @param {Stage[]} stages @param {number} total */
  #build(stages, total) {
    this.#cards = new Map(stages.map((stage) => [stage, this.#card(stage)]));
    /** @type {Map<number, {depth: number, node: HTMLElement}>} */
    const placed = new Map();
    /** @type {HTMLElement[]} */
    const columns = [];
    // A stage has the id of its last operator, which is newer than any of its parents'.
    for (const [stage, { node }] of [...this.#cards].sort(([a], [b]) => a.id - b.id)) {
      const depth = Math.max(-1, ...stage.plan.parents.map((id) => placed.get(id)?.depth ?? -1)) + 1;
      placed.set(stage.id, { depth, node });
      (columns[depth] ??= h("div", { class: "column" })).append(node);
    }
    const edges = svg("svg", { "aria-hidden": "true" });
    const graph = h("div", { class: "graph" }, edges, ...columns);
    this.#root.replaceChildren(
      graph,
      muted(total > stages.length ? `${stages.length} of ${total} stages` : ""),
    );

    const middle = (/** @type {HTMLElement} */ node) => node.offsetTop + node.offsetHeight / 2;
    for (const [stage, { node }] of this.#cards)
      for (const parent of stage.plan.parents.flatMap((id) => placed.get(id)?.node ?? [])) {
        const [from, to] = [parent.offsetLeft + parent.offsetWidth, node.offsetLeft - 7];
        // An edge that passes other stages goes over them.
        const line =
          to - from < WIDTH
            ? curve(from, middle(parent), to, middle(node))
            : `${curve(from, middle(parent), from + 20, 3)}H${to - 16}${curve(to - 16, 3, to, middle(node))}`;
        edges.append(svg("path", { d: `${line}h6m-5 -4l5 4l-5 4` }));
      }
  }
}
