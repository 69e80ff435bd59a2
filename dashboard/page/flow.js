// Shuffle flow: a ribbon from each worker that wrote bytes to each that read them, as wide as the bytes.
import { byId, curve, muted, show, svg } from "./dom.js";
import { bytes, workerName } from "./format.js";

/** @typedef {{ends: [number, number], size: number, y: number[]}} Ribbon */

const WIDTH = 340;
const MARGIN = 62;
const THICKNESS = 80;
const GAP = 12;
const MOST_RIBBONS = 300;

/** @param {Ribbon[]} ribbons */
const total = (ribbons) => ribbons.reduce((sum, ribbon) => sum + ribbon.size, 0);

/** Stacks the ribbons' ends by worker, and draws the workers. @param {Ribbon[]} ribbons @param {0 | 1} side */
function stack(ribbons, side) {
  const scale = THICKNESS / total(ribbons);
  const shapes = [];
  let y = GAP * 2;
  for (const worker of [...new Set(ribbons.map(({ ends }) => ends[side]))].sort((a, b) => a - b)) {
    const top = y;
    for (const ribbon of ribbons.filter(({ ends }) => ends[side] === worker)) {
      ribbon.y[side] = y + (ribbon.size * scale) / 2;
      y += ribbon.size * scale;
    }
    shapes.push(
      svg("rect", { x: side ? WIDTH - MARGIN : MARGIN - 4, y: top, width: 4, height: Math.max(y - top, 1) }),
      svg("text", { x: side ? WIDTH - MARGIN + 10 : 0, y: (top + y) / 2 }, workerName(worker)),
    );
    y += GAP;
  }
  shapes.push(
    svg("text", { x: side ? WIDTH - MARGIN + 10 : 0, y: 8, opacity: 0.6 }, side ? "read by" : "written by"),
  );
  return { shapes, height: y };
}

/** @param {import("./model.js").Job | undefined} job */
export function renderFlow(job) {
  /** @type {Ribbon[]} */
  const all = [];
  for (const [to, sources] of job?.flow ?? [])
    for (const [from, size] of sources) if (size > 0) all.push({ ends: [from, to], size, y: [] });
  const remote = total(all.filter(({ ends }) => ends[0] !== ends[1]));
  show(byId("flow-total"), all.length ? `${bytes(remote)} sent, ${bytes(total(all) - remote)} stayed` : "");
  if (all.length === 0) return show(byId("flow"), muted("This job has read no shuffle data."));

  const ribbons = all.sort((a, b) => b.size - a.size).slice(0, MOST_RIBBONS);
  ribbons.sort((a, b) => a.ends[0] - b.ends[0] || a.ends[1] - b.ends[1]);
  const [left, right] = [stack(ribbons, 0), stack(ribbons, 1)];
  const scale = THICKNESS / total(ribbons);
  const paths = ribbons.map(({ ends: [from, to], size, y }) =>
    svg(
      "path",
      {
        d: curve(MARGIN, y[0], WIDTH - MARGIN, y[1]),
        "stroke-width": size * scale,
        class: from === to ? "local" : "",
      },
      svg("title", {}, `${workerName(from)} to ${workerName(to)}: ${bytes(size)}`),
    ),
  );
  const viewBox = `0 0 ${WIDTH} ${Math.max(left.height, right.height)}`;
  show(byId("flow"), svg("svg", { viewBox }, ...paths, ...left.shapes, ...right.shapes));
}
