import { get, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, clock, count, dated } from '../lib/format.js';
import { forPage } from '../lib/wording.js';
import { pager } from './controls.js';
import { isIgnored } from './status.js';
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
      h('div.events', null, shown.map((event) => eventRow(this.#page, event))),
      pager(`${count(from + 1)}–${count(from + shown.length)} of ${count(this.#events.length)}${this.#more ? ' or more' : ''}`, {
        Earlier: from > 0 && turn(from - PER_PAGE),
        Later: from + PER_PAGE < this.#events.length && turn(from + PER_PAGE),
      }),
    ];
  }
}

/** One event, which opens if it has more to show. */
export function eventRow(page, event, withDate = false) {
  const key = JSON.stringify(['event', event.run, event.seq]);
  const status = isIgnored(event.status, event.text) ? 'ignored' : event.status;
  const what = status ? event.kind.replace('ended', status) : event.kind;
  const text = event.status ? forPage(event.text) : event.text ?? '';
  const cells = [
    h('span.faint', null, (withDate ? dated : clock)(event.time)),
    h('span.what', { class: status }, what.replaceAll('_', ' ')),
    h('span.about', null, event.step && h('code', null, event.step), h('span.faint', null, clip(text, 200))),
  ];
  if (event.data === undefined && !text) return h('div.row', { key }, cells);
  return page.fold(key, h('summary.row', null, cells), () => [textBlock('Text', text), jsonBlock('Data', event.data)]);
}
