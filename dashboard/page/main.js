// Joins the parts: updates go into the model, and the panels are drawn from it when something has changed.
import { makeControls } from "./controls.js";
import { byId, h, show } from "./dom.js";
import { renderFlow } from "./flow.js";
import { Model } from "./model.js";
import { setUpColours } from "./paint.js";
import { renderAccumulators, renderDetails, renderErrors, renderSummary, tell } from "./panels.js";
import { follow } from "./server.js";
import { StageGraph } from "./stages.js";
import { Timeline } from "./timeline.js";
import { renderWorkers } from "./workers.js";

/** @import { Job, Stage } from "./model.js" */

let model = new Model();
/** @type {import("./types.js").Update | undefined} */ let latest;
/** @type {Stage | undefined} */ let chosenStage;
/** @type {ReturnType<typeof makeControls> | undefined} */ let renderControls;
let frameRequested = false;

const picker = /** @type {HTMLSelectElement} */ (byId("job"));
const timeline = new Timeline(redraw);
const graph = new StageGraph((stage) => {
  chosenStage = stage === chosenStage ? undefined : stage;
  redraw();
});

function redraw() {
  if (!frameRequested) requestAnimationFrame(render);
  frameRequested = true;
}

/** Fills the list of jobs, and returns the one to show. */
function pickJob() {
  const jobs = [...model.jobs.values()].reverse();
  const chosen = jobs.find((job) => String(job.id) === picker.value);
  const label = (/** @type {Job} */ job) => `Job ${job.id}: ${job.started.name}`;
  const options = jobs.map((job) => h("option", { value: job.id }, label(job)));
  show(
    picker,
    h("option", { value: "" }, jobs.length ? `Latest · ${label(jobs[0])}` : "No job yet"),
    ...options,
  );
  picker.value = String(chosen?.id ?? "");
  return chosen ?? jobs.at(0);
}

/** The time that the timeline covers. The jobs of one run of the demo share a name. @param {Job | undefined} job @param {number} now */
function spanOf(job, now) {
  if (!job) return { start: now, end: now + 10e6 };
  const first = latest?.demo
    ? [...model.jobs.values()].find((other) => other.started.name === job.started.name)
    : job;
  const start = (first ?? job).started.time;
  if (job.ended) return { start, end: Math.max(job.ended.time, start + 100) };
  // Grows in steps, so that bars stay still long enough to be read.
  return {
    start,
    end: start + 1e6 * 1.5 ** Math.ceil(Math.log(Math.max(now - start, 3e6) / 1e6) / Math.log(1.5)),
  };
}

function render() {
  frameRequested = false;
  if (!latest) return;
  const now = latest.recording ? model.lastTime : Math.max(latest.now, model.lastTime);
  const job = pickJob();
  const stage = chosenStage && job?.stages.get(chosenStage.id) === chosenStage ? chosenStage : job?.active;
  renderSummary(job, model.paused, now);
  graph.render(job, stage);
  renderWorkers(model, latest.controls);
  timeline.render(model, spanOf(job, now), now);
  renderDetails(stage);
  renderFlow(job);
  renderAccumulators(model);
  renderErrors(model);
}

setUpColours(redraw);
picker.addEventListener("change", redraw);
addEventListener("resize", redraw);

follow((update) => {
  const changed = !latest || update.next !== latest.next;
  latest = update;
  if (update.reset) model = new Model();
  model.update(update);
  tell(update.notes, update.demo);
  if (update.controls) (renderControls ??= makeControls(update.demo))(model, update.demo);
  if (changed || [...model.jobs.values()].some((job) => !job.ended)) redraw();
});
