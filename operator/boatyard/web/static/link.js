// The page's connection to `boatyard dashboard`.

import { choose, receive } from "./store.js";

const RETRY_MS = 1000;
const GONE = "The dashboard does not answer. If it has ended, run `boatyard dashboard` again.";

class Refusal extends Error {}

// sessionStorage belongs to one port, unlike a cookie, and the token leaves the address bar.
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token")) return;
  sessionStorage.setItem("token", given.get("token"));
  history.replaceState(null, "", location.pathname);
  choose({ open: given.get("cluster") });
}

export async function request(path, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export function explain(error) {
  return error instanceof Refusal ? error.message : GONE;
}

// A hidden tab lets go, as a browser opens only six connections to one server.
export async function follow() {
  for (;;) {
    const hiding = new AbortController();
    const { signal } = hiding;
    const toggled = new Promise((resolve) => {
      document.addEventListener("visibilitychange", () => resolve(hiding.abort()), { signal });
    });
    if (document.hidden) await toggled;
    else await stream(signal).catch((error) => signal.aborted || wait(error));
    hiding.abort();
  }
}

async function stream(signal) {
  const response = await request("fleet", { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", whole = true; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The stream ended.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      receive(JSON.parse(line), whole);
      whole = false;
    }
  }
}

function wait(error) {
  choose({ outage: explain(error) });
  return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}
