import { get, getFirstFound, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { dated, took } from '../lib/format.js';
import { checkbox, cursorPager, field, input, select, table } from '../parts/controls.js';
import { filterForm, noMatch, orRefusal, period, periodFields, WorkflowPicker } from '../parts/filters.js';
import { labelTags } from '../parts/labels.js';
import { empty, errorNote, heading } from '../parts/notes.js';
import { badge, stateOf } from '../parts/status.js';
import { Streams } from '../parts/streams.js';

const STATUSES = [
  ['', 'Any'], ['running,suspended', 'Unfinished'], ['running', 'Running or interrupted'], ['suspended', 'Suspended'],
  ['completed', 'Completed'], ['failed', 'Failed'], ['cancelled', 'Cancelled'],
];

/**
 * The list of runs, under the streams that run outside any workflow.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function runsPage(page) {
  const streams = new Streams(page);
  const picker = new WorkflowPicker(page);
  let list;

  async function load(signal) {
    const { workflow, status, label, children, before } = page.query;
    const search = () => getFirstFound('runs', { workflow, status, label, children, before, ...period(page.query), limit: 50 }, signal);
    const [runs, jobs] = await Promise.all([orRefusal(search), get('streams', signal), picker.load(signal)]);
    list = { runs: [], ...runs };
    streams.set(jobs.streams);
  }

  function filters() {
    const { status, label, children } = page.query;
    return filterForm(page, picker.view(list.runs),
      field('Status', select({ name: 'status' }, STATUSES, status)),
      field('Label', input({ name: 'label', value: label, placeholder: 'key=value' })),
      periodFields('Started', page.query),
      checkbox('Child runs', { name: 'children', value: 'true', checked: Boolean(children) }));
  }

  const nothing = () => noMatch(page, 'run', list.next, '#/runs')
    || empty('No runs yet', ['Start one from a workflow, or with ', h('code', null, 'millrace run FILE'), '. It will appear here.'],
      h('a.button.primary', { href: '#/workflows' }, 'Go to the workflows'));

  const view = () => [
    heading('Runs', 'Newest first, from every process that uses this database.', h('a.button.primary', { href: '#/workflows' }, 'Start a run')),
    streams.size > 0 && h('section.stack', null, h('h2', null, 'Streams outside any workflow'), streams.view()),
    filters(),
    h('section.card.runs', null, errorNote(list.error) ?? (list.runs.length ? runTable(list.runs) : nothing()), cursorPager(page, list.next)),
  ];

  return { title: 'Runs', load, view, interval: () => (streams.size ? 1000 : 2000) };
}

function runTable(runs) {
  return table(runs, (run) => run.id, [
    ['Workflow', (run) => h('a.cover', { href: path`#/runs/${run.id}` }, run.workflow), 'lead'],
    ['Status', (run) => badge(stateOf(run)), 'corner'],
    ['Run', (run) => h('div.facts', null, h('code', null, run.id), labelTags(run).slice(0, 3)), 'wide'],
    ['Started', (run) => dated(run.started_at), 'number'],
    ['Duration', took, 'number'],
  ]);
}
