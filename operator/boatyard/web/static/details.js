// One cluster in full.

import { controls, countdown, schedule } from "./actions.js";
import { phase, toneOf } from "./clusters.js";
import { h, icon } from "./dom.js";
import { eventItem, newestFirst } from "./panels.js";
import { choose, isForbidden, tables } from "./store.js";
import { prose, time } from "./text.js";

const EVENTS_SHOWN = 50;

export function details(cluster) {
  const its = (table) =>
    [...tables[table].values()].filter((row) => `${row.namespace}/${row.cluster}` === cluster.key);
  // Events outlive a Cluster, and another may take its name.
  const events = newestFirst(its("events").filter((event) => event.at >= cluster.created));
  const told = cluster.problems.some((problem) => problem.message === cluster.message);
  return [
    h(
      "header",
      null,
      h("h2", { id: "details-name" }, h("span", null, `${cluster.namespace} / `), cluster.name),
      phase(cluster.phase),
      h("button", { class: "plain", "aria-label": "Close", onclick: () => choose({ open: null }) }, icon("close")),
    ),
    !told && h("p", { class: "message" }, prose(cluster.message)),
    h("div", { class: "callouts" }, cluster.problems.map(callout)),
    controls(cluster, { labelled: true }),
    h("dl", null, facts(cluster)),
    list("Nodes", "nodes", its("nodes").sort((a, b) => a.index - b.index).map(node)),
    list("Events", "events", events.slice(0, EVENTS_SHOWN).map((event) => eventItem(event, event.name))),
  ];
}

function callout(problem) {
  const attributes = { class: `callout ${toneOf(problem)}` };
  return h("p", attributes, h("b", null, problem.reason), " ", prose(problem.message));
}

function facts(cluster) {
  const driver = cluster.driver === "sim" ? "sim: pretend machines" : cluster.driver;
  const values = {
    Next: schedule(cluster).map((change) => countdown(cluster, change)),
    Schedule: cluster.rules.map((rule) => h("div", null, h("code", null, rule))),
    Kubernetes: cluster.kubernetesVersion,
    "Control plane": cluster.size,
    Endpoint: cluster.endpoint,
    Host: cluster.host && `${cluster.host} (${driver})`,
    Created: [time("since", cluster.created)],
  };
  return Object.entries(values)
    .filter(([, value]) => value?.length)
    .map(([key, value]) => [h("dt", { key }, key), h("dd", { key }, value)]);
}

function list(title, table, items) {
  const none = isForbidden(table) ? "You may not list these." : "None.";
  return h(
    "section",
    { "aria-label": title },
    h("h3", null, title),
    items.length ? h("ul", null, items) : h("p", { class: "message" }, none),
  );
}

function node(claim) {
  const stalled = claim.problems.some((problem) => problem.severe);
  return h(
    "li",
    { key: claim.key, class: "node" },
    h("b", null, claim.node ?? claim.name),
    phase(stalled ? "Stalled" : claim.ready ? claim.power : "Not ready"),
    h("small", null, `${claim.size}, on ${claim.host}`),
    !claim.ready && h("small", null, prose(claim.message)),
  );
}
