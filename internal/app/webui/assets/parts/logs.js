// What a run's commands have printed and its steps have logged.
import { get, path, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, count, plural } from '../lib/format.js';
import { errorNote } from './notes.js';
import { download } from './value.js';

const MOST_LINES = 1000;
const MOST_CHARACTERS = 300_000;
const MOST_CUTS = 10;
const LINES_PER_REQUEST = 10_000;
const REQUESTS_AT_A_TIME = 3;

const fetchPage = (run, step, cursor, signal) => get(withQuery(path`runs/${run}/logs`, { step, cursor, limit: LINES_PER_REQUEST }), signal);

/** The latest lines of a run or of one step. Laying out more would freeze the page. */
class Tail {
  #cursor;
  lines = [];
  /** How many lines came before those that are kept. */
  dropped = 0;
  /** The marks among those, which tell of lines that the server no longer has. */
  cuts = [];
  loaded = false;
  behind = false;
  error;

  async load(run, step, signal) {
    try {
      for (let i = 0; i === 0 || (this.behind && i < REQUESTS_AT_A_TIME); i++) {
        const { lines, next, more } = await fetchPage(run, step, this.#cursor, signal);
        signal.throwIfAborted(); // a later load has asked for the same lines
        this.#keep(this.lines.concat(lines));
        this.#cursor = next;
        this.behind = more;
      }
      this.error = undefined;
    } catch (error) {
      if (!error.status) throw error;
      this.error = error; // the rest of the page is of use without its log
      this.behind = false;
    }
    this.loaded = true;
  }

  #keep(lines) {
    let first = lines.length;
    for (let size = 0; first > 0 && lines.length - first < MOST_LINES && size < MOST_CHARACTERS;) size += lines[--first].text.length;
    this.dropped += first;
    this.cuts = this.cuts.concat(lines.slice(0, first).filter(({ stream }) => stream === 'cut')).slice(-MOST_CUTS);
    this.lines = lines.slice(first);
  }
}

/** A run's logs. Only those that are on view are loaded. */
export class Logs {
  #page;
  #run;
  /** @type {Map<string, Tail>} by step, and under '' for the whole run */
  #tails = new Map();
  #onView = new Set();

  /**
   * @param {import('../lib/page.js').Page} page
   * @param {string} run
   */
  constructor(page, run) {
    this.#page = page;
    this.#run = run;
  }

  /** Whether there are lines left to read. */
  get behind() {
    return [...this.#onView].some((step) => this.#tails.get(step).behind);
  }

  /** Is called before the page is drawn. It forgets the logs that the drawing before did not show. */
  beginView() {
    for (const step of this.#tails.keys()) if (!this.#onView.has(step)) this.#tails.delete(step);
    this.#onView.clear();
  }

  load(signal) {
    return Promise.all([...this.#onView].map((step) => this.#tails.get(step).load(this.#run, step, signal)));
  }

  /** The log of a step, which shows nothing if it is empty, or that of the whole run. */
  view(step = '') {
    if (!this.#tails.has(step)) {
      this.#tails.set(step, new Tail());
      setTimeout(() => this.#page.refresh());
    }
    this.#onView.add(step);
    const { lines, dropped, cuts, loaded, behind, error } = this.#tails.get(step);
    if (!lines.length) {
      const text = loaded && !behind ? 'No step has printed or logged anything.' : 'Loading…';
      return errorNote(error) ?? (!step && h('p.hint', null, text));
    }
    const action = `download log ${step}`;
    const onclick = this.#page.act(action, async () => download(`${step || this.#run}.log`, await wholeText(this.#run, step)));
    const extent = dropped ? `${behind ? 'Reading on, after' : `The last ${count(lines.length)} of`} ${plural(dropped + lines.length, 'line')}` : plural(lines.length, 'line');
    return h('figure.value', null,
      step && h('figcaption', null, 'Log'),
      cuts.map((cut) => h('p.hint.cut', null, `Earlier, ${cut.step ? `in attempt ${cut.attempt} of ${inRound(cut)}` : 'in the run'}: ${cut.text}`)),
      h('div.log', { tabindex: 0, role: 'group', 'aria-label': `Log of ${step || 'the run'}` },
        h('div', null, lines.map((line, i) => logLine(line, lines[i - 1], dropped + i)))),
      h('p.hint', null, `${extent}. `, h('button.link', { onclick }, 'Download the log')),
      errorNote(error), this.#page.failure(action));
  }
}

const inRound = ({ step, round }) => (round ? `${step}@${round}` : step);

function logLine({ time, step, round, attempt, stream, level, text }, before, key) {
  const begins = step && (step !== before?.step || round !== before.round || attempt !== before.attempt);
  return [
    begins ? h('div.origin', { key: `origin ${key}` }, `${inRound({ step, round })} · attempt ${attempt}`) : [],
    h('div.line', { key, 'data-source': level ?? stream }, clock(time), h('span.source', null, level ?? stream), h('span.text', null, text)),
  ];
}

async function wholeText(run, step) {
  const asText = (line) => `${line.time} ${inRound(line)} #${line.attempt} ${line.level ?? line.stream}: ${line.text}\n`;
  let text = '';
  for (let page = { more: true }; page.more;) {
    page = await fetchPage(run, step, page.next);
    text += page.lines.map(asText).join('');
  }
  return text;
}
