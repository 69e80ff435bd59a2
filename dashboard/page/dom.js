// Building the page. Text enters it only as text nodes and attribute values, never as markup.

/** @typedef {Node | string | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @template {Element} E @param {E} node @param {Attributes} attributes @param {Child[]} children */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children.filter((child) => child !== false));
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} label @param {() => void} action @param {Attributes} attributes */
export function button(label, action, attributes = {}) {
  const node = h("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

/** @param {string} text */
export const muted = (text) => h("span", { class: "muted" }, text);

/** @param {Child[]} children */
export const row = (...children) => h("span", { class: "row" }, ...children);

/** @param {string[][]} rows Each begins with its heading. @param {string[]} [head] */
export function table(rows, head) {
  const body = rows.map(([name, ...cells]) =>
    h("tr", {}, h("th", { scope: "row" }, name), ...cells.map((cell) => h("td", {}, cell))),
  );
  return h(
    "table",
    {},
    !!head && h("tr", {}, ...head.map((name) => h("th", { scope: "col" }, name))),
    ...body,
  );
}

/**
 * Leaves equal content alone, so that selections and tooltips last and the browser has nothing to paint.
 * @param {Element} parent @param {(Node | string)[]} children
 */
export function show(parent, ...children) {
  const nodes = children.map((child) => (typeof child === "string" ? new Text(child) : child));
  const old = parent.childNodes;
  if (old.length !== nodes.length || nodes.some((node, i) => !node.isEqualNode(old[i])))
    parent.replaceChildren(...nodes);
}

/** An S-shaped SVG path. @param {number} x0 @param {number} y0 @param {number} x1 @param {number} y1 */
export const curve = (x0, y0, x1, y1) =>
  `M${x0} ${y0}C${(x0 + x1) / 2} ${y0} ${(x0 + x1) / 2} ${y1} ${x1} ${y1}`;
