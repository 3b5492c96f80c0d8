// A cluster's buttons, and the notices that answer them.

import { h, icon, render } from "./dom.js";
import { explain, request } from "./link.js";
import { choose } from "./store.js";
import { prose, time } from "./text.js";

const NOTICE_MS = 4000;
const BUTTONS = {
  start: { label: "Start", done: "Starting" },
  pause: { label: "Pause", done: "Pausing" },
  stop: { label: "Stop", done: "Stopping" },
  kubeconfig: { label: "Kubeconfig", spoken: "Download the kubeconfig of" },
  postpone: { label: "Postpone", spoken: "Postpone the sleep of", done: "Postponed the sleep of" },
  keep: { label: "Postpone", spoken: "Postpone the deletion of", done: "Postponed the deletion of" },
};
const VERBS = { Running: "Starts", Paused: "Pauses", Stopped: "Stops" };

let notices = [];

export function controls(cluster, { labelled }) {
  const offer = (action) => button(cluster, action, cluster.offers.includes(action), labelled);
  const power = h("div", { class: "joined" }, ["start", "pause", "stop"].map(offer));
  return h("div", { class: "controls" }, power, offer("kubeconfig"));
}

// The scheduled changes, soonest first.
export function schedule({ nextTransition: next, deleteAt, postponableFrom }) {
  const postponable = next?.power !== "Running" && !(Date.parse(postponableFrom) > Date.now());
  const changes = [
    next && { verb: VERBS[next.power], at: next.at, action: postponable && "postpone" },
    deleteAt && { verb: "Deleted", at: deleteAt, action: "keep" },
  ];
  return changes.filter(Boolean).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

export function countdown(cluster, { verb, at, action }) {
  return h(
    "div",
    { key: verb, class: `countdown ${verb}` },
    h("span", null, `${verb} `, time("until", at)),
    action && button(cluster, action, true, true),
  );
}

// aria-disabled, as `disabled` would drop the focus of the button that was just pressed.
function button(cluster, action, enabled, labelled) {
  const { label, spoken = label } = BUTTONS[action];
  const name = `${spoken} ${cluster.name}`;
  return h(
    "button",
    {
      class: `button ${action}`,
      title: name,
      "aria-label": name,
      "aria-disabled": !enabled,
      onclick: () => enabled && act(cluster, action),
    },
    action !== "postpone" && action !== "keep" && icon(action),
    labelled && label,
  );
}

async function act(cluster, action) {
  const path = `clusters/${cluster.key}/${action}`;
  try {
    if (action === "kubeconfig") return save(await (await request(path)).blob(), `${cluster.name}.kubeconfig`);
    const { warnings } = await (await request(path, { method: "POST" })).json();
    tell("good", `${BUTTONS[action].done} ${cluster.name}.`);
    for (const warning of warnings) tell("warn", `${cluster.name}: ${warning.replace(/^Warning: /, "")}`);
  } catch (error) {
    tell("bad", explain(error));
  }
}

function save(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  URL.revokeObjectURL(href);
}

// Warnings and errors stay until they are dismissed.
function tell(tone, message) {
  const notice = { tone, message };
  notices = [...notices.filter((each) => each.message !== message), notice];
  if (tone === "good") setTimeout(() => dismiss(notice), NOTICE_MS);
  choose({});
}

function dismiss(notice) {
  notices = notices.filter((each) => each !== notice);
  choose({});
}

export function drawNotices(element) {
  const draw = (notice) =>
    h(
      "div",
      { key: notice.message, class: `toast ${notice.tone}` },
      h("p", null, prose(notice.message)),
      h("button", { class: "plain", "aria-label": "Dismiss", onclick: () => dismiss(notice) }, icon("close")),
    );
  render(element, notices.map(draw));
}
