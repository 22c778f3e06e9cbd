// Draws sketches into the document by changing only what differs, so that focus, selection and
// open details outlive each refresh. Strings only ever become text nodes and attribute values.

/** @type {WeakMap<Node, Props>} */
const drawnWith = new WeakMap();

/** @type {(tag: string, props?: Props, ...children: Child[]) => Sketch} */
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

export const byId = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(child: Child) => (Sketch | string)[]} */
const flatten = (child) => (Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : []);

/** @type {(tag: string, props?: Props) => string} */
const identity = (tag, props) => `${tag} ${props?.key ?? ""}`;

/** @type {(element: HTMLElement, sketch: Sketch) => void} */
function update(element, { props, children }) {
  const before = drawnWith.get(element) ?? {};
  drawnWith.set(element, props);
  const { key, onclick, drawn, ...attributes } = { ...before, ...props };
  for (const name of Object.keys(attributes)) {
    const value = props[name] ?? false;
    if (value === (before[name] ?? false)) continue;
    if (value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  element.onclick = props.onclick ?? null;
  draw(element, children);
  props.drawn?.(element);
}

/** Makes `content` the children of `parent`.
 * @type {(parent: Element, content: Child) => void} */
export function draw(parent, content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const name = identity(node.nodeName.toLowerCase(), drawnWith.get(node));
    spare.get(name)?.push(node) ?? spare.set(name, [node]);
  }
  const sketches = flatten(content);
  const nodes = sketches.map((sketch) => typeof sketch === "string"
    ? spare.get(identity("#text"))?.shift() ?? new Text()
    : spare.get(identity(sketch.tag, sketch.props))?.shift() ?? document.createElement(sketch.tag));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());

  // A node that is moved loses the focus and the selection, so others move around that one.
  const held = [document.activeElement, getSelection()?.anchorNode ?? null];
  let next = parent.firstChild;
  nodes.forEach((node, at) => {
    if (node === next || held.some((inner) => node.contains(inner))) next = node.nextSibling;
    else parent.insertBefore(node, next);
    const sketch = sketches[at];
    if (typeof sketch !== "string") update(/** @type {HTMLElement} */ (node), sketch);
    else if (node.nodeValue !== sketch) node.nodeValue = sketch;
  });
}
