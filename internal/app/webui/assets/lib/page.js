import { isUnanswered, withQuery } from './api.js';
import { h, patch } from './dom.js';
import { enterPlace, leavePlace, returnTo } from './place.js';
import { Poll } from './poll.js';
import { empty, errorNote } from '../parts/notes.js';
import { reportConnection } from '../parts/connection.js';
import { toast } from '../parts/dialogs.js';

/** Milliseconds for which a button that has just changed ignores clicks, such as the second of a double click. */
export const SETTLING = 600;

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
  #onChange;
  #place;
  #loaded = false;
  #closed = false;
  #error = null;
  #busy = new Set();
  #failures = new Map();
  #unfolded;
  #closing = new AbortController();

  /**
   * @param {string} hash
   * @param {(page: Page) => Screen} open
   * @param {() => void} onChange is called after each action that has succeeded
   */
  constructor(hash, open, onChange) {
    const [path, query] = hash.split('?');
    this.#path = path;
    this.#onChange = onChange;
    this.#place = enterPlace();
    this.#unfolded = new Set(this.#place?.unfolded);
    this.#main.oninput = ({ target }) => this.#forgive(target.name);
    reportConnection('page', null);
    /** @type {Record<string, string>} */
    this.query = Object.fromEntries(new URLSearchParams(query));
    this.#screen = open(this);
    document.title = `${this.#screen.title} · Millrace`;
    this.#poll = new Poll(this.#screen.load ?? (async () => {}), (error) => this.#settle(error), this.#screen.interval ?? (() => 2000));
    this.draw();
    this.refresh();
  }

  #settle(error) {
    const isFirst = !this.#loaded && !error;
    reportConnection('page', this.#loaded ? error : null);
    this.#error = error;
    this.#loaded ||= !error;
    this.draw();
    if (isFirst && this.#place) returnTo(this.#place);
  }

  draw() {
    if (this.#closed) return;
    if (this.#loaded) patch(this.#main, h('div.page', null, this.#screen.view()));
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

  /** Calls a function whenever the user comes back to this page from another window or tab. */
  onReturn(handler) {
    const options = { signal: this.#closing.signal };
    addEventListener('focus', handler, options);
    document.addEventListener('visibilitychange', () => document.hidden || handler(), options);
  }

  close() {
    this.#closed = true;
    this.#closing.abort();
    this.#poll.stop();
    leavePlace(this.#unfolded);
  }

  /**
   * Changes the query in the address and loads again, keeping the page as it is.
   * @param {{replace?: boolean, trail?: string[]}} [options] whether Back passes over this, and the new `trail`
   */
  setQuery(changes, { replace = false, trail = [] } = {}) {
    Object.assign(this.query, changes);
    const hash = withQuery(this.#path, this.query);
    if (hash !== location.hash) {
      leavePlace(this.#unfolded);
      history[replace ? 'replaceState' : 'pushState']({ trail }, '', hash);
      enterPlace();
    }
    return this.refresh();
  }

  /** The cursors of the pages of a list that were turned to get here. */
  get trail() {
    return history.state?.trail ?? [];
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
   * @param {{toggles?: boolean}} [options] whether the action puts another in its button's place
   */
  act(name, action, { toggles = false } = {}) {
    return async (event) => {
      event.preventDefault();
      if (this.#busy.has(name)) return;
      const control = event.submitter ?? event.currentTarget;
      this.#busy.add(name);
      this.#failures.delete(name);
      control.setAttribute('aria-busy', 'true');
      try {
        toast(await action(event));
        this.#onChange();
        this.draw();
      } catch (error) {
        toast('');
        this.setFailure(name, error);
      }
      const refreshed = this.refresh();
      // The button must not stay busy for as long as a server hangs.
      if (!isUnanswered(this.errorOf(name) ?? {})) await refreshed;
      // The refresh may have taken away the place where the error was shown.
      if (this.#failures.has(name) && !control.isConnected) toast(this.#failures.get(name).message);
      if (toggles) await new Promise((resolve) => setTimeout(resolve, SETTLING));
      control.removeAttribute('aria-busy');
      this.#busy.delete(name);
      this.draw();
    };
  }

  /** Reports whether an action would be ignored now, for a button that was drawn while it ran. */
  isBusy(name) {
    return this.#busy.has(name);
  }

  /** Records why an action has failed, or that it has not, and goes to the first field at fault. */
  setFailure(name, error) {
    if (error) this.#failures.set(name, error);
    else this.#failures.delete(name);
    this.draw();
    if (error?.fields) this.#main.querySelector(':is(input, select, textarea)[aria-invalid]')?.focus();
  }

  errorOf(name) {
    return this.#failures.get(name);
  }

  /** Shows why the last action of that name failed, if it did and no field says so. */
  failure(name) {
    const error = this.errorOf(name);
    return error?.message ? errorNote(error) : undefined;
  }

  /** Returns what is wrong with each field of an action's form, by the name of its control. */
  faults(name) {
    return (control) => this.errorOf(name)?.fields?.get(control);
  }

  #forgive(control) {
    const forgiven = [...this.#failures.values()].filter((error) => error.fields?.delete(control));
    if (forgiven.length) this.draw();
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

  isUnfolded(key) {
    return this.#unfolded.has(key);
  }

  unfold(key, open = true) {
    if (open) this.#unfolded.add(key);
    else this.#unfolded.delete(key);
    this.draw();
  }
}
