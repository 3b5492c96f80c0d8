// All that the page knows: the server's tables, and what the user has chosen.

export const PAGE = 50;

const TABLES = ["link", "access", "clusters", "nodes", "hosts", "quotas", "pools", "events"];
export const tables = Object.fromEntries(TABLES.map((name) => [name, new Map()]));

export const view = {
  filter: "All",
  search: "",
  namespace: "",
  order: "Cluster",
  limit: PAGE,
  open: null,
  expanded: {},
  outage: null,
};

export const changes = new EventTarget();

export function choose(choices) {
  Object.assign(view, choices);
  changes.dispatchEvent(new Event("change"));
}

export function narrow(choices) {
  choose({ ...choices, limit: PAGE });
}

export function receive(delta, whole) {
  if (whole) for (const table of Object.values(tables)) table.clear();
  for (const [name, rows] of Object.entries(delta)) {
    for (const [key, row] of Object.entries(rows)) {
      if (row) tables[name].set(key, { ...row, key });
      else tables[name].delete(key);
    }
  }
  choose({ outage: null });
}

// Those of the chosen namespace, and those that are in none.
export function rowsOf(table) {
  const rows = [...tables[table].values()];
  return rows.filter((row) => !view.namespace || !row.namespace || row.namespace === view.namespace);
}

export function isForbidden(table) {
  return tables.access.get(table)?.allowed === false;
}
