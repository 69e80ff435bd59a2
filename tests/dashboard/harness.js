// Starts the programs under test, and Debian's chromium. Both end with the test that asked for them.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */

export const PATIENCE_MS = 180_000;

/** @template T @param {() => T | Promise<T>} probe @returns {Promise<NonNullable<T>>} Its first truthy answer. */
export async function until(probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const answer = await probe();
    if (answer) return answer;
  }
  throw new Error(`gave up waiting for ${probe}`);
}

/** Runs a program of the build until it prints its dashboard's address. @param {TestContext} t @param {string[]} command */
export async function start(t, ...[program, ...args]) {
  const child = spawn(`${process.env.BIN ?? "build/bin"}/${program}`, args);
  const closed = once(child, "close");
  t.after(() => (child.kill(), closed));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));

  /** @param {RegExp} pattern */
  const printed = (pattern) =>
    until(() => {
      assert.ok(child.stdout.readable || pattern.test(output), `ended without ${pattern}:\n${output}`);
      return pattern.exec(output);
    });
  const [url] = await printed(/http:\/\/127\.0\.0\.1:\d+\/\?token=\w{32}/);
  return { child, closed, printed, url: new URL(url) };
}

/** Opens a page, on which any uncaught error fails the test. @param {TestContext} t @param {URL} url */
export async function open(t, url) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", timeout: PATIENCE_MS });
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(PATIENCE_MS);
  /** @type {Error[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(async () => {
    await browser.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url.href);
  return page;
}
