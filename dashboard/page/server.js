// The two things the page does over HTTP: follow the events, and send a command.
import { byId, show } from "./dom.js";

/** @import { Update } from "./types.js" */

const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
let refusalTimer = 0;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} text @param {string} tone */
function showLink(text, tone) {
  byId("link").className = tone;
  show(byId("link"), text);
}

/** Asks for what follows its cursors, for as long as the page lives. @param {(update: Update) => void} receive */
export async function follow(receive) {
  for (let cursor = "0/0"; ;) {
    /** @type {Update} */
    let update;
    try {
      const response = await fetch(`updates/${cursor}`, { headers, signal: AbortSignal.timeout(60_000) });
      if (response.status === 403) return showLink("Another run has this port. Open its address.", "loss");
      update = await response.json();
    } catch {
      showLink("Not connected", "loss");
      await sleep(1000);
      continue;
    }
    cursor = `${update.next}/${update.next_note}`;
    receive(update);
    if (update.more) {
      showLink("Catching up", "repair");
    } else if (update.recording) {
      return showLink(update.recording, "");
    } else {
      showLink("Live", "success");
      // The browser may share its cores with the job, so it hurries only for someone at the controls.
      await sleep(update.controls ? 120 : 1000);
    }
  }
}

/** Says why, if the command is refused. @param {string} command */
export async function send(command) {
  const why = await fetch("command", { method: "POST", headers, body: command }).then(
    (response) => (response.ok ? "" : response.text()),
    () => "The program does not answer.",
  );
  const refusal = byId("refusal");
  refusal.hidden = !why;
  show(refusal, why);
  clearTimeout(refusalTimer);
  refusalTimer = window.setTimeout(() => (refusal.hidden = true), 6000);
}
