// Times, amounts and messages, for people.

import { h } from "./dom.js";

const SPANS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];
const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });

function span(milliseconds, units) {
  const seconds = Math.floor(milliseconds / 1000);
  const largest = SPANS.findIndex(([, size]) => seconds >= size);
  const part = ([unit, size], index) =>
    `${Math.floor((index ? seconds % SPANS[largest][1] : seconds) / size)}${unit}`;
  return SPANS.slice(largest, largest + units).map(part).join(" ");
}

const TELLERS = {
  until: (ahead) => (ahead < 1000 ? "now" : `in ${span(ahead, 2)}`),
  since: (ahead) => (ahead > -60_000 ? "just now" : `${span(-ahead, 1)} ago`),
};

export function time(kind, at) {
  const moment = new Date(at);
  return h("time", { datetime: at, "data-kind": kind, title: CLOCK.format(moment) }, TELLERS[kind](moment - Date.now()));
}

export function tick() {
  for (const { dataset, dateTime, firstChild } of document.querySelectorAll("time")) {
    const text = TELLERS[dataset.kind](Date.parse(dateTime) - Date.now());
    if (firstChild.data !== text) firstChild.data = text;
  }
}

export function count(number) {
  return NUMBER.format(number);
}

export function usage({ label, used, limit }) {
  const inBytes = label === "Memory" || label === "Disk";
  const [unit, size] = !inBytes ? ["", 1] : limit >= 2 ** 42 ? [" Ti", 2 ** 40] : [" Gi", 2 ** 30];
  return `${count(used / size)} / ${count(limit / size)}${unit}`;
}

// Messages put commands in backticks.
export function prose(message) {
  return (message ?? "").split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", null, part) : part));
}
