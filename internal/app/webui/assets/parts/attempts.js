import { get, path } from '../lib/api.js';

const PAGES_AT_A_TIME = 5;
const MOST_FOR_A_STEP = 20;

/** The failed attempts of a run's steps. Only the events tell of them, so it reads through those and keeps no others. */
export class Attempts {
  #run;
  #after = 0;
  #byStep = new Map();
  /** Whether there are events left to read. */
  behind = false;

  /** @param {string} run */
  constructor(run) {
    this.#run = run;
  }

  async load(signal) {
    for (let i = 0; i < PAGES_AT_A_TIME; i++) {
      const { events, next } = await get(path`runs/${this.#run}/events?after=${this.#after}`, signal);
      for (const event of events.filter(({ kind }) => kind === 'step_retrying')) {
        this.#byStep.set(event.step, [...this.of(event.step), event].slice(-MOST_FOR_A_STEP));
      }
      this.#after = events.at(-1)?.seq ?? this.#after;
      this.behind = Boolean(next);
      if (!next) return;
    }
  }

  /** The latest attempts of a step that failed and were tried again. */
  of(step) {
    return this.#byStep.get(step) ?? [];
  }
}
