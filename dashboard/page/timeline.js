// Tasks over time, a row for each slot of each worker. Bars that would share a pixel are drawn once.
import { button, byId, show } from "./dom.js";
import { count, duration, words, workerName } from "./format.js";
import { STATE_NAMES, State, begin, colour, ink } from "./paint.js";

/** @import { Model, Task, Worker } from "./model.js" */
/** @typedef {{start: number, end: number}} Span */

const LEFT = 72;
const TOP = 20;
const GAP = 5;
const HINT = "A row for each slot, and a bar for each stage:partition. Point at one for details.";

/** @param {Task} task */
function stateOf({ started, ended }) {
  const again = started.cause !== "first_run";
  if (!ended) return again ? State.recomputing : State.running;
  if (ended.outcome === "succeeded") return again ? State.recomputed : State.done;
  return ended.outcome === "cancelled" ? State.waiting : State.lost;
}

/** @param {Task} task */
function describe({ started, ended }) {
  const facts = [`Stage ${started.stage}, partition ${started.partition}`];
  if (started.cause !== "first_run") facts.push(`run again: ${words(started.cause)}`);
  if (!ended) return [...facts, "running"].join(" · ");
  const { rows, fetch_wait_us: wait } = ended.metrics;
  facts.push(`${words(ended.outcome)} after ${duration(ended.time - started.time)}`, `${count(rows)} rows`);
  return [...facts, `${duration(wait)} fetch wait`].join(" · ");
}

export class Timeline {
  #canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
  /** @type {Span} */ #whole = { start: 0, end: 1 };
  /** @type {Span | undefined} */ #zoomed;
  /** @type {Map<number, {top: number, worker: Worker}>} */ #bands = new Map();
  /** @type {Task[]} */ #tasks = [];
  #lane = 0;
  #width = 0;
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
    /** @type {Record<string, () => void>} */
    const keys = {
      "+": () => this.#move(0.5, 0),
      "-": () => this.#move(2, 0),
      0: () => this.#move(Infinity, 0),
      ArrowLeft: () => this.#move(1, -0.2),
      ArrowRight: () => this.#move(1, 0.2),
    };
    byId("zoom").append(button("Zoom in", keys["+"]), button("Out", keys["-"]), button("All", keys[0]));
    this.#canvas.addEventListener("keydown", (event) => keys[event.key]?.());
    this.#canvas.addEventListener("pointerleave", () => show(byId("task-hint"), HINT));
    this.#canvas.addEventListener("pointermove", (event) => {
      if (event.buttons) return this.#move(1, -event.movementX / this.#width);
      const task = this.#taskAt(event.offsetX, event.offsetY);
      show(byId("task-hint"), task ? describe(task) : HINT);
    });
    show(byId("task-hint"), HINT);
  }

  get #view() {
    return this.#zoomed ?? this.#whole;
  }

  /** @param {number} scale @param {number} shift In widths of the view. */
  #move(scale, shift) {
    const { start, end } = this.#view;
    const length = Math.max((end - start) * scale, 100);
    const wanted = (start + end - length) / 2 + shift * length;
    const from = Math.max(this.#whole.start, Math.min(wanted, this.#whole.end - length));
    this.#zoomed =
      length < this.#whole.end - this.#whole.start ? { start: from, end: from + length } : undefined;
    this.#redraw();
  }

  /** @param {number} time */
  #x(time) {
    const { start, end } = this.#view;
    return LEFT + ((time - start) / (end - start)) * this.#width;
  }

  /** @param {Task} task */
  #y({ started }) {
    return (this.#bands.get(started.worker)?.top ?? NaN) + started.slot * this.#lane;
  }

  /** @param {number} x @param {number} y */
  #taskAt(x, y) {
    return this.#tasks.findLast((task) => {
      const below = y - this.#y(task);
      const inLane = below >= 0 && below < this.#lane;
      return inLane && this.#x(task.started.time) <= x && x <= this.#x(task.ended?.time ?? Infinity) + 1;
    });
  }

  /** @param {Model} model @param {Span} span @param {number} now */
  render(model, span, now) {
    if (span.start !== this.#whole.start) this.#zoomed = undefined;
    this.#whole = span;
    this.#tasks = model.tasks.filter(
      (task) => task.started.time <= span.end && (task.ended?.time ?? now) >= span.start,
    );
    const present = [...model.workers.values()].filter(
      ({ joined, lost }) => joined.time <= span.end && (lost?.time ?? Infinity) >= span.start,
    );
    const driverWorks = present.length === 1 || this.#tasks.some((task) => task.started.worker === 0);
    const workers = present.filter((worker) => worker.id !== 0 || driverWorks).sort((a, b) => a.id - b.id);

    const slots = workers.reduce((sum, worker) => sum + worker.joined.slots, 0);
    this.#lane = Math.max(2, Math.min(22, Math.floor(260 / slots)));
    this.#bands.clear();
    let top = TOP;
    for (const worker of workers) {
      this.#bands.set(worker.id, { top, worker });
      top += Math.max(12, worker.joined.slots * this.#lane) + GAP;
    }
    this.#width = this.#canvas.clientWidth - LEFT;
    const pen = begin(this.#canvas, LEFT + this.#width, top);
    this.#drawFrame(pen, top);
    pen.beginPath();
    pen.rect(LEFT, 0, this.#width, top);
    pen.clip();
    this.#drawTasks(pen, now);
    this.#drawFaults(pen, model);
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} height */
  #drawFrame(pen, height) {
    for (const { top, worker } of this.#bands.values()) {
      const size = worker.joined.slots * this.#lane;
      const from = Math.max(LEFT, this.#x(worker.joined.time));
      const to = Math.min(LEFT + this.#width, this.#x(worker.lost?.time ?? Infinity));
      pen.fillStyle = colour("page");
      pen.fillRect(from, top, Math.max(0, to - from), size - 1);
      pen.fillStyle = colour(worker.lost ? "bad" : "text");
      pen.fillText(workerName(worker.id), 0, top + size / 2);
    }
    const origin = this.#whole.start;
    const rough = ((this.#view.end - this.#view.start) * 90) / Math.max(this.#width, 90);
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
    for (
      let t = Math.ceil((this.#view.start - origin) / step) * step;
      origin + t < this.#view.end;
      t += step
    ) {
      const x = Math.round(this.#x(origin + t));
      const label = step < 1e5 ? `${count(t / 1e3)} ms` : `${count(t / 1e6)} s`;
      pen.fillStyle = colour("line");
      pen.fillRect(x, 2, 1, height - GAP - 2);
      pen.fillStyle = colour("muted");
      if (x + 50 < LEFT + this.#width) pen.fillText(label, x + 4, 8);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} now */
  #drawTasks(pen, now) {
    /** @type {number[]} How far right each lane is painted. */
    const painted = [];
    const height = this.#lane - 1;
    for (const task of this.#tasks) {
      const left = Math.max(LEFT, Math.floor(this.#x(task.started.time)));
      const right = Math.min(LEFT + this.#width, Math.ceil(this.#x(task.ended?.time ?? now)));
      const y = this.#y(task);
      const state = stateOf(task);
      if (right < left || (state === State.done && right <= painted[y])) continue;
      const from = state === State.done && right - left < 4 ? Math.max(left, painted[y] ?? 0) : left;
      const width = Math.max(state === State.done ? 1 : 2, right - from - (right - left > 5 ? 2 : 0));
      painted[y] = Math.max(right, from + width);
      pen.fillStyle = colour(
        state === State.done && task.stage.order % 2 ? "done-alternate" : STATE_NAMES[state],
      );
      pen.fillRect(from, y, width, height);
      const label = `${task.started.stage}:${task.started.partition}`;
      if (height < 12 || width < label.length * 6 + 6) continue;
      pen.fillStyle = ink(state);
      pen.fillText(label, from + 4, y + height / 2 + 0.5);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Model} model */
  #drawFaults(pen, model) {
    for (const { worker, time, fault } of model.faults) {
      const band = this.#bands.get(worker);
      const x = this.#x(time);
      if (!band || x < LEFT) continue;
      const size = band.worker.joined.slots * this.#lane;
      pen.fillStyle = colour("fault");
      pen.fillRect(x, band.top - 2, 2, size + 3);
      pen.fillRect(x, band.top - 2, pen.measureText(words(fault)).width + 8, 13);
      pen.fillStyle = colour("panel");
      pen.fillText(words(fault), x + 4, band.top + 5);
    }
  }
}
