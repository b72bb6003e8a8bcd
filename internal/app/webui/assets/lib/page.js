import { withQuery } from './api.js';
import { h, patch } from './dom.js';
import { Poll } from './poll.js';
import { empty, errorNote } from '../parts/notes.js';
import { toast } from '../parts/dialogs.js';

/**
 * What a module in pages/ returns.
 * @typedef {object} Screen
 * @property {string} title
 * @property {(signal: AbortSignal) => Promise<void>} [load] fetches what view shows
 * @property {() => number} [interval] milliseconds between loads
 * @property {() => import('./dom.js').Content} view is called once a load has succeeded
 */

/** The page that is open: it keeps a Screen loaded and drawn, and runs its actions. */
export class Page {
  #main = document.getElementById('main');
  #path;
  #screen;
  #poll;
  #shell;
  #loaded = false;
  #closed = false;
  #error = null;
  #busy = new Set();
  #failures = new Map();
  #unfolded = new Set();

  /**
   * @param {string} hash
   * @param {(page: Page) => Screen} open
   * @param {{connection: (error: Error|null) => boolean, changed: () => void}} shell
   */
  constructor(hash, open, shell) {
    const [path, query] = hash.split('?');
    this.#path = path;
    this.#shell = shell;
    /** @type {Record<string, string>} */
    this.query = Object.fromEntries(new URLSearchParams(query));
    this.#screen = open(this);
    document.title = `${this.#screen.title} · Millrace`;
    this.#poll = new Poll(this.#screen.load ?? (async () => {}), (error) => this.#settle(error), this.#screen.interval ?? (() => 2000));
    this.draw();
    this.refresh();
  }

  #settle(error) {
    const reported = this.#shell.connection(error);
    this.#error = reported && this.#loaded ? null : error;
    this.#loaded ||= !error;
    this.draw();
  }

  draw() {
    if (this.#closed) return;
    if (this.#loaded) patch(this.#main, errorNote(this.#error), h('div.page', null, this.#screen.view()));
    else if (!this.#error) patch(this.#main, h('p.loading', { role: 'status' }, 'Loading…'));
    else {
      const { status, message } = this.#error;
      patch(this.#main, status === 404
        ? empty('Not found', message, h('a.button', { href: '#/runs' }, 'See the runs'))
        : empty('This page could not be loaded', message));
    }
  }

  async refresh() {
    if (!this.#closed) await this.#poll.now();
  }

  close() {
    this.#closed = true;
    this.#poll.stop();
  }

  /** Changes the query in the address and loads again, keeping the page as it is. */
  setQuery(changes) {
    Object.assign(this.query, changes);
    const hash = withQuery(this.#path, this.query);
    if (hash !== location.hash) history.pushState(null, '', hash);
    return this.refresh();
  }

  /** Opens another page, unless the user has left this one meanwhile. */
  go(hash) {
    if (!this.#closed) location.hash = hash;
  }

  /**
   * Returns a handler for a click or a submit. It runs one action of that name
   * at a time, announces the text that it returns, and keeps its error for `failure`.
   * @param {string} name
   * @param {(event: Event) => Promise<string|void>} action
   */
  act(name, action) {
    return async (event) => {
      event.preventDefault();
      if (this.#busy.has(name)) return;
      const control = event.submitter ?? event.currentTarget;
      this.#busy.add(name);
      this.#failures.delete(name);
      control.setAttribute('aria-busy', 'true');
      try {
        toast(await action(event));
        this.#shell.changed();
      } catch (error) {
        this.#failures.set(name, error);
      }
      this.draw();
      await this.refresh();
      // The refresh may have taken away the place where the error was shown.
      if (this.#failures.has(name) && !control.isConnected) toast(this.#failures.get(name).message);
      control.removeAttribute('aria-busy');
      this.#busy.delete(name);
    };
  }

  /** Shows why the last action of that name failed, if it did. */
  failure(name) {
    return errorNote(this.#failures.get(name));
  }

  /**
   * A disclosure whose body is built only while it is open.
   * @param {string} key
   * @param {import('./dom.js').View} summary
   * @param {() => import('./dom.js').Content} body
   */
  fold(key, summary, body) {
    const open = this.#unfolded.has(key);
    const ontoggle = ({ target }) => target.open !== this.#unfolded.has(key) && this.unfold(key, target.open);
    return h('details', { key, open, ontoggle }, summary, open && h('div.unfolded', null, body()));
  }

  unfold(key, open = true) {
    if (open) this.#unfolded.add(key);
    else this.#unfolded.delete(key);
    this.draw();
  }
}
