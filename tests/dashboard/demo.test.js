// `troupe demo`, from the page and from the terminal.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { open, start, until } from "./harness.js";

const MATCHES = /The result matches the fault-free one/;
// A loaded machine must not make a healthy worker look dead.
const PATIENT = "--troupe.worker-timeout=120s";

test("a click kills a worker's process, its work is recomputed, and the result matches", async (t) => {
  const { url } = await start(t, "troupe", "demo", "--paused", "--pace=0.02", PATIENT);
  const page = await open(t, url);
  await page.locator("#stages", { hasText: "0 / 32" }).waitFor();
  await page.getByRole("button", { name: "Step" }).click();
  await page.locator("#stages", { hasText: "1 / 32" }).waitFor();
  const { events } = await (await fetch(new URL(`/updates/0/0${url.search}`, url))).json();
  const { worker } = events.find((/** @type {{type: string}} */ event) => event.type === "task_ended");
  const card = page.getByRole("article", { name: `Worker ${worker}` });
  const process = `/proc/${/pid (\d+)/.exec(await card.innerText())?.[1]}`;
  assert.ok(existsSync(process));

  await card.getByRole("button", { name: "Kill" }).click();

  await until(() => !existsSync(process));
  await card.waitFor({ state: "detached" });
  await page.locator("#story", { hasText: /Lost the shuffle output of partition \d+/ }).waitFor();
  await page.getByRole("button", { name: "Resume" }).press("Enter");
  await page.locator("#story", { hasText: /Recomputing partition \d+ .* output that was lost/ }).waitFor();
  assert.match(await page.locator("#verdict:visible").innerText(), MATCHES);
  await page.locator("#accumulators", { hasText: /lines read\s*40000$/ }).waitFor();
});

test("typed commands inject faults, and every program ends with the fault-free result", async (t) => {
  const { child, closed, printed } = await start(t, "troupe", "demo", "--paused", "--pace=0.02", PATIENT);
  /** @param {string} line @param {RegExp} answer */
  const type = (line, answer) => (child.stdin.write(`${line}\n`), printed(answer));

  await type("explode", /Not done: there is no command "explode"/);
  await type("freeze 1", /Froze worker 1/);
  await type("thaw 1", /Thawed worker 1/);
  await type("kill 2", /Worker 2 is lost/);
  await type("fail 1", /will fail/);
  assert.match((await type("resume", /(The result|There is no result).*/))[0], MATCHES);
  await printed(/because the last attempt failed/);

  const programs = {
    pagerank: "",
    sort: "",
    narrow: "Rebuilt",
    wide: "Recomputing",
    checkpoint: "Rebuilt",
    straggler: "",
  };
  for (const [index, [name, repair]] of Object.entries(programs).entries()) {
    const [story] = await type(
      `run ${name}`,
      new RegExp(`, run ${index + 2}\\.[^]*?(The result|There is no result).*`),
    );
    assert.match(story, MATCHES);
    if (repair) await printed(new RegExp(`, run ${index + 2}\\.[^]*${repair}`));
  }

  child.stdin.write("quit\n");
  assert.deepEqual(await closed, [0, null]);
});
