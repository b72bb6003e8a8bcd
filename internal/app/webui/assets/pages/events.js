import { getFirstFound, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { cursorPager, field, input, select } from '../parts/controls.js';
import { eventRow } from '../parts/events.js';
import { filterForm, noMatch, orRefusal, period, periodFields, WorkflowPicker } from '../parts/filters.js';
import { card, empty, errorNote, heading } from '../parts/notes.js';

// A value is a kind, and after a colon the state in which it ended.
const KINDS = [
  ['', 'Any'], [':failed', 'Any failure'],
  ['run_started', 'Run started'], ['run_ended', 'Run ended'], ['run_ended:completed', 'Run completed'], ['run_ended:failed', 'Run failed'],
  ['run_ended:cancelled', 'Run cancelled'], ['run_retried', 'Run retried'],
  ['step_started', 'Step started'], ['step_ended:completed', 'Step completed'], ['step_ended:failed', 'Step failed'],
  ['step_ended:skipped', 'Step skipped or ignored'], ['step_retrying', 'Step retrying'], ['step_recovering', 'Step recovering'],
  ['step_resumed', 'Step resumed'], ['signal_received', 'Signal received'], ['context_set', 'Context set'], ['emitted', 'Emitted'],
  ['warning', 'Warning'],
];

/**
 * The events of all runs.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function eventsPage(page) {
  const picker = new WorkflowPicker(page);
  let list;

  async function load(signal) {
    const { workflow, run, agent, before } = page.query;
    const [kind, status] = (page.query.kind ?? '').split(':');
    const search = () => getFirstFound('events', { workflow, run, agent, kind, status, before, ...period(page.query) }, signal);
    [list] = await Promise.all([orRefusal(search), picker.load(signal)]);
  }

  const runCard = ([run, events]) => h('div', { key: run },
    card(h('a', { href: path`#/runs/${run}` }, events[0].workflow), h('code.faint', null, run),
      h('div.events.dated', null, events.map((event) => eventRow(page, event, true)))));

  function view() {
    const { events = [], next, error } = list;
    const { kind, run, agent } = page.query;
    const nothing = () => noMatch(page, 'event', next, '#/events') || empty('No events yet', 'What runs do appears here.');
    return [
      heading('Events', 'What has happened, from the newest run back. The events of each run are in order.'),
      filterForm(page, picker.view(events),
        field('Event', select({ name: 'kind' }, KINDS, kind)),
        field('Run id', input({ name: 'run', value: run, placeholder: 'Any' })),
        field('Started by agent', input({ name: 'agent', value: agent, placeholder: 'Any' })),
        periodFields('When', page.query)),
      errorNote(error) ?? (events.length === 0 && h('section.card', null, nothing())),
      h('div.stack', null, [...Map.groupBy(events, (event) => event.run)].map(runCard)),
      cursorPager(page, next),
    ];
  }

  return { title: 'Events', load, view, interval: () => 5000 };
}
