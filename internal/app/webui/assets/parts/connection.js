// The bar that tells of trouble with the server. It lies over the page, so that it moves nothing.
import { isUnanswered, ping } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { Poll } from '../lib/poll.js';

// A server that hangs is noticed after the sum of these, at the latest.
const BEAT_EVERY = 4000;
const BEAT_PATIENCE = 8000;

/** @type {Map<string, Error>} the last error of each thing that asks the server */
const troubles = new Map();

function notice() {
  const errors = [...troubles.values()];
  if (errors.some(isUnanswered)) {
    return [h('strong', null, 'Connection lost. '), 'The server does not answer, so what you see may be out of date. Trying again…'];
  }
  if (errors.some(({ status }) => status === 401)) {
    return [h('strong', null, 'You are signed out. '), 'This page is no longer updated. ',
      h('a', { href: './', target: '_blank' }, 'Sign in from a new tab'), ', and it will carry on.'];
  }
  return errors.length > 0 && [h('strong', null, 'This page may be out of date: '), errors[0].message];
}

/**
 * @param {string} source names what has asked the server
 * @param {Error|null} error
 */
export function reportConnection(source, error) {
  if (error) troubles.set(source, error);
  else troubles.delete(source);
  const text = notice();
  patch(document.getElementById('connection'), text && h('p', null, text));
  document.body.classList.toggle('offline', Boolean(text));
}

/** Asks something cheap, since a page's own requests may be rare, or slow for a good reason. */
export function watchConnection(onReturn) {
  const done = (error) => {
    if (!error && troubles.has('heartbeat')) onReturn();
    reportConnection('heartbeat', error);
  };
  new Poll(ping, done, () => BEAT_EVERY, { patience: BEAT_PATIENCE, steady: true }).now();
}
