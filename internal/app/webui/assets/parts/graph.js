import { h } from '../lib/dom.js';
import { downloadButton } from './value.js';

// About 1,000 steps.
const MOST_CHARACTERS = 600_000;
const TAGS = new Set(['svg', 'g', 'title', 'rect', 'path', 'text']);
const ATTRIBUTES = /^(class|data-\w+|viewBox|width|height|x|y|rx|d|text-anchor|font-size)$/;

/** The server's drawing of a workflow or a run. The style sheet colours it. */
export class Graph {
  #svg = '';
  #view = null;
  #pick;
  width = 0;

  /** @param {(step: string) => void} [pick] is told the full id of a step that is clicked */
  constructor(pick) {
    this.#pick = pick;
  }

  get tooLarge() {
    return this.#svg.length > MOST_CHARACTERS;
  }

  /** @param {string} svg */
  set(svg) {
    if (svg === this.#svg) return;
    this.#svg = svg;
    if (this.tooLarge) return;
    this.#view = this.#convert(new DOMParser().parseFromString(svg, 'image/svg+xml').documentElement);
    this.width = Number(this.#view.props.width);
    // It shrinks to fit as long as it can be read, and then scrolls.
    this.#view.props.style = { maxWidth: `${this.width}px`, minWidth: `${this.width * (this.width > 600 ? 0.8 : 0.64)}px` };
  }

  #convert(node) {
    if (node instanceof Text) return node.data.trim() ? node.data : [];
    if (!TAGS.has(node.localName)) return [];
    const props = Object.fromEntries([...node.attributes].filter((a) => ATTRIBUTES.test(a.name)).map((a) => [a.name, a.value]));
    const step = props['data-step'];
    if (step && this.#pick) {
      props.onclick = (event) => {
        event.stopPropagation();
        this.#pick(step);
      };
    }
    return h(node.localName, props, [...node.childNodes].map((child) => this.#convert(child)));
  }

  view() {
    if (this.tooLarge) {
      return h('p.body.hint', null, 'This graph is too large to draw here. ', downloadButton('Download it', 'graph.svg', this.#svg));
    }
    return h('div.graph', { class: this.#pick && 'pickable', tabindex: 0, role: 'group', 'aria-label': 'Graph of the steps' }, this.#view);
  }
}
