import { parse, stringify } from './json.js';
import { forPage } from './wording.js';

const CHANGE_PATIENCE = 15_000;
const MOST_REQUESTS = 10;

/** @typedef {{file?: string, line?: number, column?: number, message: string, warning?: boolean}} Problem */

/** A request that failed. Its status is 0 if no answer came. */
export class APIError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {Problem[]} [problems]
   */
  constructor(status, message, problems) {
    super(forPage(message));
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

/** Reports whether a request got no answer from the server itself. */
export const isUnanswered = ({ status }) => [0, 502, 504].includes(status);

// A change may have been made though its answer was lost.
const silence = (method) => (method
  ? 'The server did not answer, so this may or may not have been done. Look whether it was before you try again.'
  : 'The server did not answer. Check that it is running.');

async function request(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = (await response.text()).trim();
  } catch {
    throw new APIError(0, silence(options.method));
  }
  if (response.ok) return text ? parse(text) : null;
  if (isUnanswered(response)) throw new APIError(response.status, silence(options.method));
  if (response.status === 401) throw new APIError(401, 'You are signed out. Sign in again to go on.');
  // A proxy in front of the server answers in its own way.
  const error = response.headers.get('Content-Type')?.includes('json') ? JSON.parse(text).error : null;
  throw new APIError(response.status, error?.message ?? `The server answered with status ${response.status}.`, error?.problems);
}

const change = (url, options) => request(url, { ...options, signal: AbortSignal.timeout(CHANGE_PATIENCE) });

/** @param {AbortSignal} [signal] */
export function get(url, signal) {
  return request(`api/v1/${url}`, { signal });
}

/**
 * Gets a page of a list. The server searches only so far at a time, so this goes on past some that are empty.
 * @param {string} list is the route, and the key of its items
 */
export async function getFirstFound(list, parameters, signal) {
  let found = { next: parameters.before };
  for (let i = 0; i < MOST_REQUESTS; i++) {
    found = await get(withQuery(list, { ...parameters, before: found.next }), signal);
    if (found[list].length || !found.next) break;
  }
  return found;
}

const sending = (method) => (url, body = {}) =>
  change(`api/v1/${url}`, { method, headers: { 'Content-Type': 'application/json' }, body: stringify(body) });

export const post = sending('POST');
export const amend = sending('PATCH');

export function remove(url) {
  return change(`api/v1/${url}`, { method: 'DELETE' });
}

export const ping = (signal) => request('health', { signal });
export const signOut = () => change('sign-out', { method: 'POST' });
