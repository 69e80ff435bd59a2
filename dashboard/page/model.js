// What the page knows, folded from events. It touches no DOM, and forgets the oldest of everything.
import { State } from "./paint.js";

/** @import { Event, Finished, Metrics, Update } from "./types.js" */
/** @typedef {{started: Event, stage: Stage, ended?: Event}} Task */

const MOST_TASKS = 200_000;
const MOST_JOBS = 200;
const MOST_LISTED = 100;
const NOBODY = -1;

/** @template K, V @param {Map<K, V>} map @param {number} most */
function trim(map, most) {
  for (const key of map.keys()) {
    if (map.size <= most) return;
    map.delete(key);
  }
}

export class Worker {
  /** @type {Event | undefined} */ usage;
  /** @type {Event | undefined} */ lost;
  /** @type {Map<string, Event>} Cached blocks. */ blocks = new Map();
  running = 0;
  spilled = 0;
  frozen = false;
  slowed = false;

  /** @param {Event} joined */
  constructor(joined) {
    this.id = joined.worker;
    this.joined = joined;
  }
}

/** A stage, as one job sees it. */
export class Stage {
  /** @type {Metrics[]} Of the tasks that succeeded. */ samples = [];
  version = 0;

  /** @param {Event} plan @param {number} order @param {Stage} [earlier] The same stage in an earlier job. */
  constructor(plan, order, earlier) {
    this.id = plan.stage;
    this.plan = plan;
    this.order = order;
    /** @type {Uint8Array} */
    this.cells = new Uint8Array(plan.partitions).fill(plan.tasks === 0 ? State.reused : State.waiting);
    this.holders = new Int32Array(plan.partitions).fill(NOBODY);
    if (plan.tasks === plan.partitions) return;
    earlier?.cells.forEach((state, partition) => {
      if (state === State.lost) this.set(partition, state, NOBODY);
      else if (state !== State.waiting) this.set(partition, State.reused, earlier.holders[partition]);
    });
  }

  /** @param {number} partition @param {number} state @param {number} worker */
  set(partition, state, worker) {
    this.cells[partition] = state;
    this.holders[partition] = worker;
    this.version++;
  }

  /** @param {number} partition */
  isComplete(partition) {
    const state = this.cells[partition];
    return state === State.done || state === State.recomputed || state === State.reused;
  }
}

export class Job {
  /** @type {Event | undefined} */ ended;
  /** @type {Map<number, Stage>} */ stages = new Map();
  /** @type {Map<number, Map<number, number>>} Bytes, by reader and then by source. */ flow = new Map();
  /** @type {Stage | undefined} The last to start a task. */ active;
  done = 0;
  reruns = 0;
  shuffled = 0;
  spilled = 0;

  /** @param {Event} started */
  constructor(started) {
    this.id = started.job;
    this.started = started;
  }
}

export class Model {
  /** @type {Map<number, Worker>} */ workers = new Map();
  /** @type {Map<number, Job>} */ jobs = new Map();
  /** @type {Task[]} In the order of their starts. */ tasks = [];
  /** @type {Map<number, Task>} */ running = new Map();
  /** @type {Map<number, Event>} */ accumulators = new Map();
  /** @type {Event[]} */ errors = [];
  /** @type {Event[]} */ faults = [];
  paused = false;
  chaos = false;
  lastTime = 0;

  /** @param {Update} update */
  update({ digest, finished, events }) {
    for (const event of digest) this.#apply(event);
    for (const stage of finished) this.#restore(stage);
    for (const event of events) this.#apply(event);
    trim(this.jobs, MOST_JOBS);
    trim(this.accumulators, MOST_LISTED);
    this.errors = this.errors.slice(-MOST_LISTED);
    this.faults = this.faults.slice(-MOST_LISTED);
    const lost = [...this.workers.values()].filter((worker) => worker.lost);
    for (const worker of lost.slice(0, -MOST_LISTED)) this.workers.delete(worker.id);
    if (this.tasks.length > MOST_TASKS) {
      const dropped = this.tasks.splice(0, this.tasks.length - MOST_TASKS);
      for (const stage of new Set(dropped.map((task) => task.stage)))
        stage.samples = stage.samples.slice(-1000);
    }
  }

  /** @param {Finished} finished */
  #restore({ job: id, stage, partitions }) {
    const job = this.jobs.get(id);
    if (!job) return;
    for (const [partition, worker] of partitions) job.stages.get(stage)?.set(partition, State.done, worker);
    job.done += new Set(partitions.map(([partition]) => partition)).size;
  }

  /** @param {Event} event */
  #apply(event) {
    this.lastTime = Math.max(this.lastTime, event.time);
    const worker = this.workers.get(event.worker);
    const job = this.jobs.get(event.job);
    switch (event.type) {
      case "worker_joined":
        return this.workers.set(event.worker, new Worker(event));
      case "worker_usage":
        return worker && (worker.usage = event);
      case "worker_lost":
        return worker && (worker.lost = event);
      case "job_started":
        return this.jobs.set(event.job, new Job(event));
      case "job_ended":
        if (event.outcome === "failed") this.errors.push(event);
        return job && (job.ended = event);
      case "stage_planned":
        return job && this.#plan(job, event);
      case "task_started":
        return job && this.#start(job, worker, event);
      case "task_ended":
        return this.#end(job, worker, event);
      case "block_stored":
        return event.shuffle || worker?.blocks.set(`${event.data} ${event.partition}`, event);
      case "block_lost":
        return event.shuffle
          ? this.#loseOutput(event)
          : worker?.blocks.delete(`${event.data} ${event.partition}`);
      case "data_released":
        return this.#release(event.data);
      case "accumulator_changed":
        return this.accumulators.set(event.accumulator, event);
      case "fault_injected":
        return this.#inject(worker, event);
    }
  }

  /** @param {Job} job @param {Event} event */
  #plan(job, event) {
    if (job.stages.has(event.stage)) return;
    const earlier = [...this.jobs.values()].findLast((other) => other.stages.has(event.stage));
    job.stages.set(event.stage, new Stage(event, job.stages.size, earlier?.stages.get(event.stage)));
  }

  /** @param {Job} job @param {Worker | undefined} worker @param {Event} event */
  #start(job, worker, event) {
    const stage = job.stages.get(event.stage);
    if (!stage) return;
    const task = { started: event, stage };
    this.tasks.push(task);
    this.running.set(event.task, task);
    const again = event.cause !== "first_run";
    stage.set(event.partition, again ? State.recomputing : State.running, event.worker);
    job.active = stage;
    if (again) job.reruns++;
    if (worker) worker.running++;
  }

  /** @param {Job | undefined} job @param {Worker | undefined} worker @param {Event} event */
  #end(job, worker, event) {
    const task = this.running.get(event.task);
    if (!task) return;
    this.running.delete(event.task);
    task.ended = event;
    const { stage } = task;
    const { partition, metrics, outcome } = event;
    if (worker) {
      worker.running--;
      worker.spilled += metrics.spill_bytes;
    }
    if (outcome === "failed") this.errors.push(event);
    if (outcome !== "succeeded") {
      if (!stage.isComplete(partition))
        stage.set(partition, outcome === "cancelled" ? State.waiting : State.lost, NOBODY);
      return;
    }
    stage.set(partition, task.started.cause === "first_run" ? State.done : State.recomputed, event.worker);
    stage.samples.push(metrics);
    if (!job) return;
    job.done++;
    job.shuffled += metrics.shuffle_write_bytes;
    job.spilled += metrics.spill_bytes;
    for (const { from, bytes } of event.fetched) {
      const sources = job.flow.get(event.worker) ?? new Map();
      job.flow.set(event.worker, sources.set(from, (sources.get(from) ?? 0) + bytes));
    }
  }

  /** @param {Event} event */
  #loseOutput({ data, partition, worker }) {
    const job = [...this.jobs.values()].findLast((other) => other.stages.has(data));
    const stage = job?.stages.get(data);
    if (stage?.isComplete(partition) && [worker, NOBODY].includes(stage.holders[partition]))
      stage.set(partition, State.lost, NOBODY);
  }

  /** @param {number} data */
  #release(data) {
    for (const { blocks } of this.workers.values())
      for (const [key, block] of blocks) if (block.data === data) blocks.delete(key);
  }

  /** @param {Worker | undefined} worker @param {Event} event */
  #inject(worker, event) {
    const { fault, detail } = event;
    if (fault === "pause" || fault === "resume") this.paused = fault === "pause";
    if (fault === "chaos") this.chaos = /\d/.test(detail);
    if (worker && (fault === "freeze" || fault === "thaw")) worker.frozen = fault === "freeze";
    if (worker && fault === "slow") worker.slowed = Number(/[\d.]+/.exec(detail)) !== 1;
    if (event.worker !== 0) this.faults.push(event);
  }
}
