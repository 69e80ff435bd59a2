// The page, in chromium, on a user's program.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { open, start } from "./harness.js";

test("markup in names and errors is shown as text, live and from the event log", async (t) => {
  const markup = '<b id="injected">bold</b> & "quoted"';
  const folder = mkdtempSync(`${tmpdir()}/troupe-test-`);
  t.after(() => rmSync(folder, { recursive: true }));
  const live = await start(t, "watched_program", "--troupe.ui=0", `--troupe.event-log=${folder}/log`);
  const page = await open(t, live.url);
  const check = async () => {
    for (const panel of ["#stages", "#job", "#accumulators", "#errors", "#story"])
      await page.locator(panel, { hasText: markup }).waitFor();
    assert.equal(await page.locator("#injected").count(), 0);
    assert.match(await page.locator("#stages").innerText(), /watched_program\.cpp:\d+/);
    assert.equal(await page.getByRole("button", { name: "Pause" }).count(), 0);
  };

  live.child.stdin.write(`3 ${markup}\n`);
  await check();

  live.child.stdin.end();
  assert.deepEqual(await live.closed, [0, null]);
  await page.goto((await start(t, "troupe", "history", `${folder}/log`)).url.href);
  await check();
});

test("200,000 tasks run past a stalled client, and a page that was cut off catches up", async (t) => {
  const { child, closed, printed, url } = await start(t, "watched_program", "--troupe.ui=0");
  const page = await open(t, url);
  child.stdin.write("5000 first\n");
  await page.locator("#stages", { hasText: "5,000 / 5,000" }).waitFor();
  await page.context().setOffline(true);
  await page.getByText("Not connected").waitFor();
  // Asks for far more than a socket's buffers hold, and reads none of it.
  const stalled = connect(Number(url.port), url.hostname).on("error", () => {});
  t.after(() => stalled.destroy());
  await once(stalled, "connect");
  stalled.write(`GET /updates/0/0${url.search} HTTP/1.1\r\nHost: ${url.host}\r\n\r\n`.repeat(50));

  child.stdin.write("200000 second\n");
  await printed(/counted 200000/);

  await page.context().setOffline(false);
  await page.locator("#stages", { hasText: "200,000 / 200,000" }).waitFor();
  await page.locator("#summary", { hasText: "succeeded" }).waitFor();
  const oldest = await (await fetch(new URL(`/updates/0/0${url.search}`, url))).json();
  assert.equal(oldest.reset, true, "the oldest events are no longer kept");
  child.stdin.end();
  assert.deepEqual(await closed, [0, null]);
});
