// Drawing. A page is a function from its state to a tree of `h` nodes, and `patch` makes the document match.
// A string can only become a text node, so nothing from a model or a game is ever read as HTML.

const SVG = "http://www.w3.org/2000/svg";
const LIVE = ["value", "checked"]; // The user changes these too, so they are set at every drawing.
const drawn = new WeakMap();
let draw;
let due = false;

/** Names the function that draws the page. */
export function drawWith(given) {
  draw = given;
  draw();
}

/** Draws the page again, soon. That follows each event handler by itself, so only later changes need it. */
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}

/** `h("a.button", {href}, "text")`. A child that is null or false keeps its place and shows nothing. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const first = children[0];
  const props = first?.constructor === Object && !first.tag ? children.shift() : {};
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: children.flat(Infinity) };
}

/** Changes only what differs, which keeps focus, selections, scroll positions and open sections. */
export function patch(parent, children) {
  const nodes = [...parent.childNodes];
  children.forEach((child, at) => {
    const node = child?.tag ? element(parent, nodes[at], child) : text(nodes[at], child);
    if (!nodes[at]) parent.append(node);
    else if (node !== nodes[at]) nodes[at].replaceWith(node);
  });
  nodes.slice(children.length).forEach((node) => node.remove());
}

function text(node, value) {
  const data = value === false ? "" : String(value ?? "");
  if (node?.nodeType !== Node.TEXT_NODE) return document.createTextNode(data);
  if (node.data !== data) node.data = data;
  return node;
}

function element(parent, node, wanted) {
  let had = drawn.get(node);
  if (had === wanted) return node;
  if (had?.tag !== wanted.tag || had.props.key !== wanted.props.key) {
    const inSvg = wanted.tag === "svg" || parent.namespaceURI === SVG;
    node = inSvg ? document.createElementNS(SVG, wanted.tag) : document.createElement(wanted.tag);
    had = { props: {} };
  }
  patch(node, wanted.children);
  for (const name of Object.keys({ ...had.props, ...wanted.props })) {
    const value = wanted.props[name];
    if (value !== had.props[name] || LIVE.includes(name)) set(node, name, value);
  }
  drawn.set(node, wanted);
  return node;
}

function set(node, name, value) {
  if (name === "key") return;
  if (name === "style") node.style.cssText = value ?? "";
  else if (name.startsWith("on")) node[name] = value ? redrawing(value) : null;
  else if (LIVE.includes(name)) {
    if (node[name] !== value) node[name] = value ?? "";
  } else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

const redrawing = (handler) => (event) => {
  handler(event);
  redraw();
};
