// What the server sends. Times are microseconds since the context started.

/**
 * @typedef {Record<"rows" | "input_bytes" | "shuffle_read_bytes" | "shuffle_write_bytes" | "spill_bytes"
 *   | "fetch_wait_us" | "run_us", number>} Metrics
 * @typedef {{id: number, name: string, label: string, file: string, line: number, storage: string}} Operator
 */

/**
 * The fields of every type of event. docs/dashboard.md says which type has which.
 * @typedef {Record<"time" | "worker" | "pid" | "slots" | "budget_bytes" | "memory_bytes" | "disk_bytes" | "job"
 *   | "stage" | "partitions" | "tasks" | "task" | "partition" | "attempt" | "slot" | "data" | "bytes"
 *   | "accumulator", number>
 *   & Record<"type" | "host" | "reason" | "name" | "outcome" | "error" | "cause" | "value" | "fault"
 *   | "detail", string>
 *   & {parents: number[], operators: Operator[], metrics: Metrics, shuffle: boolean,
 *      fetched: {from: number, bytes: number}[]}} Event
 */

/**
 * @typedef {{time: number, tone: string, text: string}} Note
 * @typedef {{name: string, title: string}} Choice
 * @typedef {{workloads: Choice[], lessons: Choice[], running: string,
 *   verdict: {same: boolean, text: string} | null}} Demo
 * @typedef {{job: number, stage: number, partitions: [number, number][]}} Finished
 * @typedef {{now: number, controls: boolean, recording: string, demo: Demo | null, next: number,
 *   next_note: number, more: boolean, reset: boolean, notes: Note[], digest: Event[], finished: Finished[],
 *   events: Event[]}} Update
 */

export {};
