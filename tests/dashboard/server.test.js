// The dashboard's server, as a program with --troupe.ui offers it.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { start, until } from "./harness.js";

/**
 * Unlike fetch, this can set Host. A body makes it a POST.
 * @param {URL} url @param {string} path @param {{headers?: Record<string, string>, body?: string}} [options]
 */
async function ask(url, path, { headers, body } = {}) {
  const sent = request(new URL(path, url), { method: body ? "POST" : "GET", headers }).end(body);
  const [response] = await once(sent, "response");
  return { status: response.statusCode, body: await text(response) };
}

/** @param {URL} url */
const metrics = async (url) => (await ask(url, `/metrics${url.search}`)).body;

test("a run with workers and a dashboard listens on loopback alone", async (t) => {
  const { child, url } = await start(t, "watched_program", "--troupe.ui=0", "--troupe.workers=2");
  await until(async () => /^troupe_workers 2$/m.test(await metrics(url)));
  const workers = execFileSync("ps", ["-o", "pid=", "--ppid", String(child.pid)], { encoding: "utf8" });
  const ours = new RegExp(`pid=(${[child.pid, ...workers.trim().split(/\s+/)].join("|")}),`);

  const sockets = execFileSync("ss", ["-Hlntup"], { encoding: "utf8" }).split("\n");
  const addresses = sockets.filter((line) => ours.test(line)).map((line) => line.split(/\s+/)[4]);

  assert.ok(addresses.includes(url.host));
  for (const address of addresses) assert.match(address, /^(127\.0\.0\.1|\[::1\]):/);
});

test("a fault needs the token, and the dashboard's own Host and Origin", async (t) => {
  const flags = ["--troupe.ui=0", "--troupe.workers=1", "--troupe.ui-controls=true"];
  const { url } = await start(t, "watched_program", ...flags);
  const command = `/command${url.search}`;
  const body = "kill 1";
  // The address is printed before the worker has joined.
  await until(async () => /^troupe_workers 1$/m.test(await metrics(url)));

  for (const path of ["/", "/metrics", "/updates/0/0"]) assert.equal((await ask(url, path)).status, 403);
  assert.equal((await ask(url, "/command", { body })).status, 403);
  assert.equal((await ask(url, `/command?token=${"0".repeat(32)}`, { body })).status, 403);
  assert.equal((await ask(url, command, { body, headers: { Host: "other.invalid" } })).status, 403);
  assert.equal((await ask(url, command, { body, headers: { Origin: "http://other.invalid" } })).status, 403);
  assert.equal((await ask(url, command)).status, 405);
  assert.equal((await ask(url, command, { body: "x".repeat(2000) })).status, 413);
  assert.match((await ask(url, command, { body: "kill" })).body, /kill WORKER/);
  assert.match((await ask(url, command, { body: "kill one" })).body, /expected a number.*"one"/);
  assert.equal((await ask(url, command, { body: "kill 99" })).status, 400);
  assert.match(await metrics(url), /^troupe_workers_lost_total 0$/m);

  assert.equal((await ask(url, command, { body })).status, 200);
  await until(async () => /^troupe_workers_lost_total 1$/m.test(await metrics(url)));
});

test("fault controls are off unless asked for, and metrics count a job's tasks", async (t) => {
  const { child, url } = await start(t, "watched_program", "--troupe.ui=0");
  assert.match((await ask(url, `/command${url.search}`, { body: "pause" })).body, /controls are off/);

  child.stdin.write("5 five\n");
  await until(async () => (await metrics(url)).includes('troupe_jobs_ended_total{outcome="succeeded"} 1\n'));

  assert.match(await metrics(url), /^troupe_tasks_ended_total{outcome="succeeded"} 5$/m);
  assert.match(await metrics(url), /^troupe_tasks_started_total{cause="retry"} 1$/m);
});

test("a busy port is an error that names it", async (t) => {
  const { child, url } = await start(t, "watched_program", "--troupe.ui=0");

  const second = spawnSync(child.spawnfile, [`--troupe.ui=${url.port}`], { encoding: "utf8" });

  assert.equal(second.status, 1);
  assert.match(second.stderr, new RegExp(`${url.host}: Address already in use`));
});
