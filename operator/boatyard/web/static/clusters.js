// The table of clusters, and its filters.

import { controls, countdown, schedule } from "./actions.js";
import { h } from "./dom.js";
import { choose, narrow, PAGE, tables, view } from "./store.js";
import { count, prose } from "./text.js";

const TONES = { Running: "good", Paused: "held", Stopped: "off", Suspended: "off", Stalled: "bad" };
const FILTERS = {
  All: { tone: "all", takes: () => true },
  Running: { tone: "good", takes: (cluster) => cluster.phase === "Running" },
  Paused: { tone: "held", takes: (cluster) => cluster.phase === "Paused" },
  Stopped: { tone: "off", takes: (cluster) => cluster.phase === "Stopped" },
  Changing: { tone: "busy", takes: (cluster) => !(cluster.phase in TONES) },
  Problems: { tone: "bad", takes: (cluster) => cluster.problems.length > 0 },
};
const ORDERS = {
  Cluster: () => 0,
  State: (cluster) => cluster.phase,
  Next: (cluster) => Date.parse(schedule(cluster)[0]?.at) || Infinity,
};
const { compare } = new Intl.Collator(undefined, { numeric: true });

export function phase(name) {
  return h("span", { class: `phase ${TONES[name] ?? "busy"}` }, name);
}

export function toneOf(problem) {
  return problem.severe ? "bad" : "warn";
}

export function opener(key, text) {
  return h("button", { class: "name", "aria-haspopup": "dialog", onclick: () => choose({ open: key }) }, text);
}

export function filters(clusters) {
  return Object.entries(FILTERS).map(([filter, { tone, takes }]) => {
    const found = clusters.filter(takes).length;
    const attributes = { class: `tile ${found ? tone : "none"}`, "aria-pressed": view.filter === filter };
    return h(
      "button",
      { ...attributes, onclick: () => narrow({ filter }) },
      h("span", null, filter),
      " ",
      h("strong", null, count(found)),
    );
  });
}

export function table(clusters) {
  const found = sorted(clusters.filter(FILTERS[view.filter].takes).filter(searcher()));
  if (!found.length) return h("p", { class: "empty" }, prose(whyEmpty()));
  const titles = ["Cluster", "State", "Nodes", "Next", "Actions"];
  const more = () => choose({ limit: view.limit + 2 * PAGE });
  return [
    h(
      "table",
      { onkeydown: moveFocus },
      h("thead", null, h("tr", null, titles.map(heading))),
      h("tbody", null, found.slice(0, view.limit).map(row)),
    ),
    found.length > view.limit &&
      h("button", { class: "more", onclick: more }, `Show more (${count(view.limit)} of ${count(found.length)})`),
  ];
}

function whyEmpty() {
  if (!tables.access.has("clusters")) return "Loading…";
  return tables.clusters.size ? "No cluster matches." : "There are no clusters yet. `boatyard start` makes one.";
}

function searcher() {
  const words = view.search.toLowerCase().split(/\s+/);
  return ({ key, phase, host, kubernetesVersion, problems }) => {
    const text = [key, phase, host, kubernetesVersion, ...problems.map((each) => each.reason)].join(" ");
    return words.every((word) => text.toLowerCase().includes(word));
  };
}

function sorted(clusters) {
  return clusters
    .map((cluster) => ({ cluster, rank: ORDERS[view.order](cluster) }))
    .sort((a, b) => (a.rank > b.rank) - (a.rank < b.rank) || compare(a.cluster.key, b.cluster.key))
    .map(({ cluster }) => cluster);
}

function heading(title) {
  return h(
    "th",
    { scope: "col", class: title.toLowerCase(), "aria-sort": view.order === title ? "ascending" : null },
    title in ORDERS ? h("button", { onclick: () => narrow({ order: title }) }, title) : title,
  );
}

function row(cluster) {
  const [problem] = cluster.problems;
  const calm = ["Running", "Paused", "Stopped"].includes(cluster.phase);
  const remark = problem?.reason ?? (calm ? null : cluster.message);
  const origin = [cluster.namespace, cluster.kubernetesVersion, cluster.host].filter(Boolean).join(" · ");
  return h(
    "tr",
    { key: cluster.key },
    h(
      "th",
      { scope: "row", class: "cluster" },
      opener(cluster.key, cluster.name),
      cluster.driver === "sim" && h("span", { class: "tag", title: "Pretend machines: nothing really runs" }, "sim"),
      h("small", { title: origin }, origin),
    ),
    h(
      "td",
      { class: "state" },
      phase(cluster.phase),
      remark && h("small", { class: problem && toneOf(problem), title: (problem ?? cluster).message }, remark),
    ),
    h("td", { class: "nodes" }, cluster.nodes),
    h("td", { class: "next" }, schedule(cluster).map((change) => countdown(cluster, change))),
    h("td", { class: "actions" }, controls(cluster, { labelled: false })),
  );
}

// Up and down go to the same button of the next row, or else to its name.
function moveFocus(event) {
  const sibling = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const next = sibling && event.target.closest("tr")[sibling];
  if (!next) return;
  event.preventDefault();
  (next.getElementsByClassName(event.target.className)[0] ?? next.querySelector(".name")).focus();
}
