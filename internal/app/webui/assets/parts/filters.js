// The form above a list. Its values live in the page's address.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { field, input, select } from './controls.js';
import { empty } from './notes.js';

const PERIODS = [['', 'Any time'], ['1', 'Last hour'], ['24', 'Last 24 hours'], ['168', 'Last 7 days'], ['720', 'Last 30 days']];
// No workflow has this name.
const OTHER = '..';

/** @param {import('../lib/page.js').Page} page */
export function filterForm(page, ...fields) {
  function apply(event) {
    event.preventDefault();
    const { elements } = event.currentTarget;
    // A period and a range of dates would contradict each other.
    const isDate = event.target.type === 'date';
    if (isDate) elements.hours.value = '';
    if (event.target === elements.hours) elements.from.value = elements.to.value = '';
    const values = [...elements].filter(({ name }) => name).map(({ name, type, checked, value }) => [name, type === 'checkbox' && !checked ? '' : value]);
    // A date changes with each digit of its year, which Back should not have to retrace.
    page.setQuery({ before: '', ...Object.fromEntries(values) }, { replace: isDate });
  }
  // Without a button, Enter does not submit a form of several fields.
  return h('form.filters', { role: 'search', onchange: apply, onsubmit: apply }, fields, h('button', { hidden: true }));
}

export function periodFields(label, { hours, from, to }) {
  const date = (name, value) => h('input', { type: 'date', name, value, max: '9999-12-31' });
  return [field(label, select({ name: 'hours' }, PERIODS, hours)), field('From', date('from', from)), field('To', date('to', to))];
}

/** Turns those fields into the API's since and until. Both dates are included, as days of the browser's zone. */
export function period({ hours, from, to }) {
  if (hours > 0) return { since: forAPI(new Date(Date.now() - hours * 3_600_000)) };
  if (from && to && from > to) throw refusal('The date in “From” is after the one in “To”.');
  const midnight = (day, later) => {
    const date = new Date(`${day}T00:00`);
    date.setDate(date.getDate() + later);
    return forAPI(date);
  };
  return { since: from && midnight(from, 0), until: to && midnight(to, 1) };
}

const refusal = (message) => Object.assign(new Error(message), { status: 400 });

function forAPI(date) {
  if (Number.isNaN(date.getTime())) throw refusal('The address holds a time that cannot be read. Choose it again.');
  // The journal counts nanoseconds in 64 bits, and a year that is half typed lies far outside that.
  return new Date(Math.min(Math.max(date, Date.UTC(1971, 0)), Date.UTC(2200, 0))).toISOString();
}

/** Runs a list's request. A filter that is refused must stay on the screen to be corrected, so that is a result. */
export async function orRefusal(request) {
  try {
    return await request();
  } catch (error) {
    if ([400, 404].includes(error.status)) return { error };
    throw error;
  }
}

/** What an empty list says if it is filtered, or is not the whole list. */
export function noMatch(page, noun, next, home) {
  if (next) return empty(`No ${noun} matches so far`, 'The search has not reached the oldest run. Press “Older” to go on.');
  if (page.query.before) return empty(`No older ${noun} matches`, 'Press “Newer” to go back.');
  return Object.values(page.query).some(Boolean)
    && empty(`No ${noun} matches`, 'Change the filters to see more.', h('a.button', { href: home }, 'Clear the filters'));
}

/** Offers the workflows that are stored or have run lately. Any other name can be typed. */
export class WorkflowPicker {
  #page;
  #names;
  #typing = false;

  /** @param {import('../lib/page.js').Page} page */
  constructor(page) {
    this.#page = page;
  }

  async load(signal) {
    if (this.#names) return;
    const [{ workflows }, { runs }] = await Promise.all([get('workflows', signal), get('runs?limit=500&children=true', signal)]);
    this.#names = new Set([...workflows.map(({ name }) => name), ...runs.map(({ workflow }) => workflow)]);
  }

  /** @param {{workflow: string}[]} shown are the rows of the list, which may bring new names */
  view(shown) {
    const chosen = this.#page.query.workflow;
    if (this.#typing) return field('Workflow', input({ name: 'workflow', placeholder: 'Any' }));
    for (const { workflow } of [...shown, this.#page.query]) if (workflow) this.#names.add(workflow);
    const onchange = (event) => {
      if (event.target.value !== OTHER) return;
      const { form } = event.target;
      event.stopPropagation();
      this.#typing = true;
      this.#page.draw();
      form.elements.workflow.focus();
    };
    const names = [...this.#names].sort().map((name) => [name, name]);
    return field('Workflow', select({ name: 'workflow', onchange }, [['', 'Any'], ...names, [OTHER, 'Type another name…']], chosen));
  }
}
