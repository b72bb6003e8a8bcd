// Pages describe what they show with h, and patch changes only what differs.
// Elements are kept, so focus, selection and typed text outlive a live update.
// Strings become text nodes: nothing here parses markup.

/**
 * @typedef {{tag: string, props: Record<string, any>, children: (View|string)[]}} View
 * @typedef {View|string|number|false|null|undefined|Content[]} Content
 */

const SVG = 'http://www.w3.org/2000/svg';

/** @type {WeakMap<Node, View>} what each element last showed */
const shown = new WeakMap();

/**
 * Describes an element. Props are attributes, except for `key` (its identity
 * among its siblings), `style` (an object) and `on…` (handlers).
 * @param {string} selector a tag and its classes: "p.note.wide"
 * @param {Record<string, any>|null} [props]
 * @param {...Content} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split('.');
  const all = [...classes, props?.class].filter(Boolean).join(' ');
  return { tag, props: { ...props, class: all || null }, children: flatten(children) };
}

// What is left out keeps its place as empty text, so its siblings keep theirs.
function flatten(content) {
  return content.flat(Infinity).map((child) => (child?.tag ? child : child === false ? '' : String(child ?? '')));
}

/**
 * Makes parent hold content.
 * @param {Element} parent
 * @param {...Content} content
 */
export function patch(parent, ...content) {
  const focused = document.activeElement;
  patchChildren(parent, flatten(content));
  if (focused !== document.activeElement) {
    // Moving an element takes the focus from it, and so does removing it.
    (focused.isConnected ? focused : parent.closest('main'))?.focus({ preventScroll: true });
  }
}

function identities(views) {
  let position = 0;
  return views.map((view) => `${view?.tag ?? ''} ${view?.props?.key == null ? position++ : `=${view.props.key}`}`);
}

function patchChildren(parent, views) {
  const nodes = [...parent.childNodes];
  const wanted = identities(views);
  const stillWanted = new Set(wanted);
  const kept = new Map();
  identities(nodes.map((node) => shown.get(node))).forEach((id, i) => {
    const ours = shown.has(nodes[i]) || nodes[i] instanceof Text;
    if (ours && stillWanted.delete(id)) kept.set(id, nodes[i]);
    else nodes[i].remove();
  });
  let next = parent.firstChild;
  views.forEach((view, i) => {
    const node = kept.get(wanted[i]) ?? create(parent, view);
    kept.delete(wanted[i]);
    update(node, view);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  });
}

function create(parent, view) {
  if (typeof view === 'string') return new Text();
  if (view.tag === 'svg' || parent.namespaceURI === SVG) return document.createElementNS(SVG, view.tag);
  return document.createElement(view.tag);
}

function update(node, view) {
  if (typeof view === 'string') {
    if (node.data !== view) node.data = view;
    return;
  }
  const before = shown.get(node);
  if (before === view) return;
  for (const name in { ...before?.props, ...view.props }) {
    if (name !== 'key' && before?.props[name] !== view.props[name]) setProp(node, name, view.props[name]);
  }
  shown.set(node, view);
  // A text area's child is only its first text. To change it would disturb the caret and the undo history.
  if (!before || view.tag !== 'textarea') patchChildren(node, view.children);
}

function setProp(element, name, value) {
  if (name.startsWith('on')) element[name] = value;
  else if (name === 'style' && value) Object.assign(element.style, value);
  else if (value === false || value == null) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : value);
}
