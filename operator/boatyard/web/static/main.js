// Draws the page whenever something changes, at most once a frame.

import { drawNotices } from "./actions.js";
import { filters, table } from "./clusters.js";
import { details } from "./details.js";
import { h, render } from "./dom.js";
import { follow, readAddress } from "./link.js";
import { activity, panels } from "./panels.js";
import { changes, choose, narrow, rowsOf, tables, view } from "./store.js";
import { prose, tick } from "./text.js";

const part = (id) => document.getElementById(id);
let frame = null;

function draw() {
  frame = null;
  const clusters = rowsOf("clusters");
  drawLink();
  drawNamespaces();
  render(part("filters"), filters(clusters));
  render(part("clusters"), table(clusters));
  render(part("panels"), panels());
  render(part("activity"), activity());
  drawDetails();
}

function drawLink() {
  const link = tables.link.get("api");
  const outage = view.outage ?? link?.error;
  const scope = link?.server && `${link.namespace ?? "All namespaces"} · ${link.server.replace("https://", "")}`;
  const [tone, state] = outage ? ["bad", "Disconnected"] : link ? ["good", "Live"] : ["busy", "Connecting"];
  const stale = tables.clusters.size > 0 && " What is shown may be out of date.";
  render(part("link"), h("small", null, scope), h("span", { class: `phase ${tone}` }, state));
  render(part("banner"), outage && h("p", { class: "callout bad" }, prose(outage.replace(/\.?$/, ".")), stale));
  document.querySelector("main").hidden = !link;
  document.body.classList.toggle("stale", Boolean(outage));
}

function drawNamespaces() {
  const used = [...tables.clusters.values()].map((cluster) => cluster.namespace);
  const names = [...new Set(["", view.namespace, ...used])].sort();
  const option = (name) => h("option", { key: name, value: name }, name || "All namespaces");
  render(part("namespace"), names.map(option));
  part("namespace").hidden = names.length < 3 && !view.namespace;
}

function drawDetails() {
  const dialog = part("details");
  const cluster = tables.clusters.get(view.open);
  if (cluster) render(part("details-body"), details(cluster));
  if (cluster && !dialog.open) dialog.showModal();
  if (!cluster && dialog.open) dialog.close();
  // Outside an open dialog, the notices could be neither heard nor dismissed.
  const holder = dialog.open ? dialog : document.body;
  if (part("toasts").parentNode !== holder) holder.append(part("toasts"));
  drawNotices(part("toasts"));
}

changes.addEventListener("change", () => (frame ??= requestAnimationFrame(draw)));
part("search").oninput = ({ target }) => narrow({ search: target.value });
part("namespace").onchange = ({ target }) => narrow({ namespace: target.value });
// `close` comes a moment late, and a frame in between would open it again.
part("details").oncancel = part("details").onclose = () => choose({ open: null });
part("details").onmousedown = ({ target, currentTarget }) => target === currentTarget && choose({ open: null });
part("search").onkeydown = (event) => {
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  part("clusters").querySelector(".name")?.focus();
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === part("search") || part("details").open) return;
  event.preventDefault();
  part("search").focus();
};
window.onhashchange = readAddress;

readAddress();
setInterval(tick, 1000);
setInterval(() => choose({}), 60_000); // what can be postponed depends on the time
follow();
