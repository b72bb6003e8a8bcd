import { h } from '../lib/dom.js';
import { clip, dated } from '../lib/format.js';
import { forPage } from '../lib/wording.js';

/** The failures after which a run or a step was tried again, from the first. */
export function earlierErrors(errors = []) {
  return errors.length > 0 && h('ol.attempts', null, errors.map(({ time, step, attempt, message }) =>
    h('li', null,
      h('b', null, `Attempt ${attempt} failed`, step && [' at ', h('code', null, step)], ' on ', dated(time), ': '),
      clip(forPage(message), 1000))));
}
