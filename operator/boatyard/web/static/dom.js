// Views describe elements as plain objects, and `render` changes only what differs. So focus, selection and
// a click in progress survive an update, and text is never parsed as markup.

const SVG = "http://www.w3.org/2000/svg";

export function h(tag, attributes, ...children) {
  return { tag, attributes: attributes ?? {}, children };
}

export function icon(name) {
  return h("svg", { class: "icon", "aria-hidden": "true" }, h("use", { href: `#${name}` }));
}

// A child is known by its `key`, or else by its tag and place. One that is null or false keeps its place.
export function render(parent, ...children) {
  const wanted = new Map();
  children.flat(Infinity).forEach((child, place) => {
    if (child || child === 0) wanted.set(`${child.tag}:${child.attributes?.key ?? place}`, child);
  });
  const present = new Map();
  for (const node of [...parent.childNodes]) {
    if (wanted.has(node.renderKey)) present.set(node.renderKey, node);
    else node.remove();
  }
  const focused = document.activeElement;
  let cursor = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = present.get(key) ?? Object.assign(create(child.tag), { renderKey: key });
    update(node, child);
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node, cursor);
  }
  // Moving an element takes its focus away.
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
}

function create(tag) {
  if (!tag) return document.createTextNode("");
  return tag === "svg" || tag === "use" ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const before = node.rendered ?? {};
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    const value = child.attributes[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) node[name] = value;
    else if (value === undefined || value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.rendered = child.attributes;
  render(node, child.children);
}
