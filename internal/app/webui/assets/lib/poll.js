const PATIENCE = 60_000;

/**
 * Repeats a load while the tab is visible. Between loads it holds no connection,
 * so any number of tabs fit in a browser's six connections to a server.
 */
export class Poll {
  #load;
  #done;
  #interval;
  #patience;
  #steady;
  #timer;
  #current;
  #onVisibility = () => (document.hidden ? this.#pause() : this.now());

  /**
   * @param {(signal: AbortSignal) => Promise<void>} load
   * @param {(error: Error|null) => void} done is called after each load
   * @param {() => number} interval in milliseconds
   * @param {{patience?: number, steady?: boolean}} [options] how long a load may take, and whether a slow one leaves the interval as it is
   */
  constructor(load, done, interval, { patience = PATIENCE, steady = false } = {}) {
    this.#patience = patience;
    this.#steady = steady;
    this.#load = load;
    this.#done = done;
    this.#interval = interval;
    document.addEventListener('visibilitychange', this.#onVisibility);
  }

  /** Loads at once, giving up a load that is under way. */
  async now() {
    this.#pause();
    const current = (this.#current = new AbortController());
    const began = performance.now();
    this.#timer = setTimeout(() => current.abort(), this.#patience);
    const error = await this.#load(current.signal).then(() => null, (failure) => failure);
    if (current !== this.#current) return;
    this.#pause();
    this.#done(error);
    // A huge run is asked for less often: watching must not slow it down.
    const toll = this.#steady ? 0 : 4 * (performance.now() - began);
    const rest = error ? 2000 : Math.max(this.#interval(), toll);
    if (!document.hidden) this.#timer = setTimeout(() => this.now(), Math.min(rest, 30_000));
  }

  stop() {
    this.#pause();
    document.removeEventListener('visibilitychange', this.#onVisibility);
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#current?.abort();
    this.#current = null;
  }
}
