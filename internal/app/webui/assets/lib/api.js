import { parse, stringify } from './json.js';

/** @typedef {{file?: string, line?: number, column?: number, message: string, warning?: boolean}} Problem */

/** A request that failed. Its status is 0 if no answer came. */
export class APIError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {Problem[]} [problems]
   */
  constructor(status, message, problems) {
    super(message);
    this.status = status;
    this.problems = problems ?? [];
  }
}

/** A template tag that percent-encodes its values. */
export function path(strings, ...values) {
  return String.raw(strings, ...values.map(encodeURIComponent));
}

/** Adds the parameters that have a value to a path. */
export function withQuery(base, parameters) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return query ? `${base}?${query}` : base;
}

async function request(url, options) {
  let response, text;
  try {
    response = await fetch(`api/v1/${url}`, options);
    text = (await response.text()).trim();
  } catch {
    throw new APIError(0, 'The server did not answer. Check that it is running, then try again.');
  }
  if (response.ok) return text ? parse(text) : null;
  if (response.status === 401) throw new APIError(401, 'You are signed out. Sign in again to go on.');
  // A proxy in front of the server answers in its own way.
  const error = response.headers.get('Content-Type')?.includes('json') ? JSON.parse(text).error : null;
  throw new APIError(response.status, error?.message ?? `The server answered with status ${response.status}.`, error?.problems);
}

/** @param {AbortSignal} signal */
export function get(url, signal) {
  return request(url, { signal });
}

export function post(url, body = {}) {
  return request(url, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: stringify(body) });
}

export function remove(url) {
  return request(url, { method: 'DELETE' });
}
