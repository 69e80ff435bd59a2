// The panels made of text: the job's summary, a stage's percentiles, accumulators, errors and the story.
import { byId, h, muted, show, table } from "./dom.js";
import { bytes, count, duration } from "./format.js";

/** @import { Job, Model, Stage } from "./model.js" */
/** @import { Metrics, Note } from "./types.js" */

const MOST_NOTES = 300;
const QUANTILES = [0, 0.25, 0.5, 0.75, 0.95, 1];

/** @type {[string, keyof Metrics, (value: number) => string][]} */
const MEASURES = [
  ["Time", "run_us", duration],
  ["Rows", "rows", count],
  ["Input", "input_bytes", bytes],
  ["Shuffle read", "shuffle_read_bytes", bytes],
  ["Fetch wait", "fetch_wait_us", duration],
  ["Shuffle write", "shuffle_write_bytes", bytes],
  ["Spill", "spill_bytes", bytes],
];

/** @param {Job | undefined} job @param {boolean} paused @param {number} now */
export function renderSummary(job, paused, now) {
  if (!job) return show(byId("summary"));
  const state = job.ended?.outcome ?? (paused ? "paused" : "running");
  const figures = [
    ["State", state, state],
    ["Time", duration(Math.max(0, (job.ended?.time ?? now) - job.started.time))],
    ["Tasks done", count(job.done)],
    ["Run again", count(job.reruns), job.reruns ? "repair" : ""],
    ["Shuffled", bytes(job.shuffled)],
    ["Spilled", bytes(job.spilled)],
  ];
  show(
    byId("summary"),
    ...figures.map(([name, value, tone = ""]) =>
      h("div", {}, h("dt", {}, name), h("dd", { class: tone }, value)),
    ),
  );
}

/** @type {{stage?: Stage, samples?: number}} */
let detailed = { samples: -1 };

/** @param {Stage | undefined} stage */
export function renderDetails(stage) {
  const samples = stage?.samples ?? [];
  // Sorting a large stage is worth repeating only once it has grown by a tenth, or ended.
  const growth = samples.length / (detailed.samples ?? 0);
  const unfinished = samples.length < (stage?.plan.tasks ?? 0);
  if (stage === detailed.stage && (growth === 1 || (unfinished && growth < 1.1))) return;
  detailed = { stage, samples: samples.length };

  show(byId("details-title"), stage ? `Stage ${stage.id}, task by task` : "Stage");
  show(byId("skew"));
  if (samples.length === 0)
    return show(byId("details"), muted("No task of this stage has finished in this job."));
  const rows = MEASURES.flatMap(([name, key, format]) => {
    const values = new Float64Array(samples.map((metrics) => metrics[key])).sort();
    const marks = QUANTILES.map((quantile) => values[Math.round(quantile * (values.length - 1))]);
    const [median, most] = [marks[2], marks[5]];
    if (key === "run_us" && median > 0)
      show(byId("skew"), `The slowest took ${(most / median).toFixed(1)} times the median.`);
    return most > 0 ? [[name, ...marks.map(format), format(values.reduce((a, b) => a + b))]] : [];
  });
  show(
    byId("details"),
    table(rows, [`${count(samples.length)} tasks`, "Least", "25%", "Median", "75%", "95%", "Most", "Total"]),
  );
}

/** @param {Model} model */
export function renderAccumulators({ accumulators }) {
  const rows = [...accumulators.values()].map(({ accumulator, name, value }) => [
    name || `#${accumulator}`,
    value,
  ]);
  show(byId("accumulators"), rows.length ? table(rows.reverse()) : muted("None."));
}

/** @param {Model} model */
export function renderErrors({ errors }) {
  const items = errors.map(({ type, job, stage, partition, worker, error }) => {
    const place = type === "job_ended" ? "" : `, stage ${stage}, partition ${partition}, worker ${worker}`;
    return h("div", {}, muted(`Job ${job}${place}`), h("pre", {}, error));
  });
  show(byId("errors"), ...(items.length ? items.reverse() : [muted("None.")]));
}

/** @param {Note[]} notes @param {import("./types.js").Demo | null} demo */
export function tell(notes, demo) {
  const verdict = byId("verdict");
  verdict.hidden = !demo?.verdict;
  verdict.className = demo?.verdict?.same ? "success" : "loss";
  show(verdict, demo?.verdict?.text ?? "");
  if (notes.length === 0) return;

  const story = byId("story");
  for (const { time, tone, text } of notes)
    story.append(
      h("li", { class: tone }, h("time", {}, `${(time / 1e6).toFixed(1)} s`), h("span", {}, text)),
    );
  while (story.children.length > MOST_NOTES) story.firstChild?.remove();
  if (!story.matches(":hover, :focus")) story.scrollTop = story.scrollHeight;
}
