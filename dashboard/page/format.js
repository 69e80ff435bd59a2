// Numbers and names as people read them.

const numbers = new Intl.NumberFormat("en-US");

/** @param {number} value */
export const count = (value) => numbers.format(value);

/** @param {number} value */
const short = (value) => String(value >= 100 ? Math.round(value) : Number(value.toFixed(1)));

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${short(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} us */
export function duration(us) {
  if (us < 1e3) return us > 0 ? `${Math.round(us)} µs` : "0 s";
  if (us < 1e6) return `${short(us / 1e3)} ms`;
  if (us < 600e6) return `${short(us / 1e6)} s`;
  return us < 3600e6 ? `${short(us / 60e6)} min` : `${short(us / 3600e6)} h`;
}

/** @param {number} id */
export const workerName = (id) => (id === 0 ? "Driver" : `Worker ${id}`);

/** "output_lost" becomes "output lost". @param {string} name */
export const words = (name) => name.replaceAll("_", " ");
