import { get, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, clock, count } from '../lib/format.js';
import { pager } from './controls.js';
import { jsonBlock, textBlock } from './value.js';

const PER_PAGE = 100;
const READ_AHEAD = 1000;

/** A run's events, read from the start and only a little further than the user has paged. */
export class Events {
  #page;
  #run;
  #events = [];
  #from = 0;
  #more = false;

  /**
   * @param {import('../lib/page.js').Page} page
   * @param {string} run
   */
  constructor(page, run) {
    this.#page = page;
    this.#run = run;
  }

  async load(signal) {
    const room = this.#from + READ_AHEAD - this.#events.length;
    if (room <= 0) {
      this.#more = true;
      return;
    }
    const after = this.#events.at(-1)?.seq ?? 0;
    const { events, next } = await get(path`runs/${this.#run}/events?after=${after}&limit=${Math.min(room, READ_AHEAD)}`, signal);
    this.#events.push(...events);
    this.#more = Boolean(next);
  }

  view() {
    const from = this.#from;
    const shown = this.#events.slice(from, from + PER_PAGE);
    const turn = (to) => () => {
      this.#from = to;
      this.#page.draw();
      this.#page.refresh();
    };
    return [
      h('div.events', null, shown.map((event) => this.#row(event))),
      pager(`${count(from + 1)}–${count(from + shown.length)} of ${count(this.#events.length)}${this.#more ? ' or more' : ''}`, {
        Earlier: from > 0 && turn(from - PER_PAGE),
        Later: from + PER_PAGE < this.#events.length && turn(from + PER_PAGE),
      }),
    ];
  }

  #row(event) {
    const what = event.status ? event.kind.replace('ended', event.status) : event.kind;
    const cells = [
      h('span.faint', null, clock(event.time)),
      h('span.what', { class: event.status }, what.replaceAll('_', ' ')),
      h('span.about', null, event.step && h('code', null, event.step), h('span.faint', null, clip(event.text ?? '', 200))),
    ];
    if (event.data === undefined && !event.text) return h('div.row', { key: event.seq }, cells);
    return this.#page.fold(`event ${event.seq}`, h('summary.row', null, cells), () => [textBlock('Text', event.text), jsonBlock('Data', event.data)]);
  }
}
