// Problems, capacity and Events.

import { opener, toneOf } from "./clusters.js";
import { h } from "./dom.js";
import { choose, rowsOf, tables, view } from "./store.js";
import { count, prose, time, usage } from "./text.js";

const FEW = 4;
const MANY = 200;
const NEARLY_FULL = 0.85;

const byKey = (a, b) => (a.key > b.key) - (a.key < b.key);
const share = ({ used, limit }) => (limit ? used / limit : 1);
const fullness = (row) => Math.max(0, ...row.bars.map(share));

export function panels() {
  const fullestFirst = (table) => rowsOf(table).sort((a, b) => fullness(b) - fullness(a) || byKey(a, b));
  return [
    panel("Problems", problems(), problemItem),
    panel("Hosts", fullestFirst("hosts"), (host) => gauge(host, host.name, host.caption, true)),
    panel("Quotas", fullestFirst("quotas"), (quota) => gauge(quota, quota.namespace, quota.name, true)),
    panel("Spares", rowsOf("pools").sort(byKey), (pool) => gauge(pool, pool.name, null, false)),
  ];
}

export function activity() {
  const draw = (event) => eventItem(event, subject(`${event.namespace}/${event.cluster}`, event.name));
  return panel("Recent events", newestFirst(rowsOf("events")), draw, 2 * FEW);
}

export function newestFirst(events) {
  return events.sort((a, b) => b.order - a.order);
}

export function eventItem(event, about) {
  return h(
    "li",
    { key: event.key, class: `event ${event.warning ? "warn" : "off"}` },
    h("span", { class: "about" }, about),
    h("p", null, h("b", null, event.reason), " ", prose(event.message)),
    time("since", event.at),
  );
}

function panel(title, rows, draw, few = FEW) {
  if (!rows.length) return null;
  const expanded = view.expanded[title] ?? false;
  const toggle = () => choose({ expanded: { ...view.expanded, [title]: !expanded } });
  const more = `Show ${count(Math.min(rows.length, MANY) - few)} more`;
  return h(
    "section",
    { key: title, class: "card panel", "aria-label": title },
    h("h2", null, title),
    h("ul", null, rows.slice(0, expanded ? MANY : few).map(draw)),
    rows.length > few &&
      h("button", { class: "more", "aria-expanded": expanded, onclick: toggle }, expanded ? "Show fewer" : more),
  );
}

// A Host's trouble is often the cause of the clusters', so it comes first.
function problems() {
  const found = Object.entries({ hosts: "Host ", clusters: "", pools: "WarmPool " }).flatMap(([table, kind]) =>
    rowsOf(table)
      .filter((row) => row.problems.length)
      .sort(byKey)
      .flatMap((row) => row.problems.map((problem) => ({ ...problem, row, kind }))),
  );
  return found.sort((a, b) => b.severe - a.severe);
}

function problemItem(problem) {
  const { row, kind, reason, message } = problem;
  return h(
    "li",
    { key: `${kind}${row.key}/${reason}`, class: `problem ${toneOf(problem)}` },
    h("header", null, subject(row.key, kind + row.name), h("span", { class: "reason" }, reason)),
    h("p", { title: message }, prose(message)),
  );
}

function subject(key, name) {
  const cluster = tables.clusters.get(key);
  return cluster ? opener(key, `${cluster.namespace}/${name}`) : h("b", null, name);
}

function gauge(row, title, caption, fullIsBad) {
  const bar = (figures) => {
    const filled = share(figures);
    const tone = !fullIsBad ? "good" : filled >= NEARLY_FULL ? "warn" : "all";
    return [
      h("span", null, figures.label),
      h("progress", { class: tone, max: 1, value: filled, "aria-label": `${figures.label} of ${title}` }),
      h("span", { class: "figure" }, usage(figures)),
    ];
  };
  return h(
    "li",
    { key: row.key },
    h("header", null, h("b", null, title), h("small", null, caption)),
    h("div", { class: "bars" }, row.bars.map(bar)),
  );
}
