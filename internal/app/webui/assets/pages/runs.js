import { get, path, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { relative, took } from '../lib/format.js';
import { checkbox, cursorPager, field, input, select, table } from '../parts/controls.js';
import { labelTags } from '../parts/labels.js';
import { empty, errorNote, heading } from '../parts/notes.js';
import { badge, stateOf } from '../parts/status.js';
import { Streams } from '../parts/streams.js';

const FILTERS = ['workflow', 'status', 'label', 'hours', 'children'];
const STATUSES = [
  ['', 'Any'], ['running,suspended', 'Unfinished'], ['running', 'Running or interrupted'], ['suspended', 'Suspended'],
  ['completed', 'Completed'], ['failed', 'Failed'], ['cancelled', 'Cancelled'],
];
const PERIODS = [['', 'Any time'], ['1', 'Last hour'], ['24', 'Last 24 hours'], ['168', 'Last 7 days'], ['720', 'Last 30 days']];

/**
 * The list of runs, under the streams that run outside any workflow.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function runsPage(page) {
  const streams = new Streams(page);
  const names = new Set();
  let list, refusal;

  async function load(signal) {
    const { hours, ...query } = page.query;
    const since = hours > 0 && new Date(Date.now() - hours * 3_600_000).toISOString();
    // A filter that is refused must stay on the screen, to be corrected.
    const refused = (error) => ([400, 404].includes(error.status) ? { runs: [], error } : Promise.reject(error));
    const [runs, jobs] = await Promise.all([get(withQuery('runs', { ...query, since, limit: 50 }), signal).catch(refused), get('streams', signal)]);
    list = runs;
    refusal = runs.error;
    streams.set(jobs.streams);
    for (const run of list.runs) names.add(run.workflow);
  }

  function apply(event) {
    event.preventDefault();
    const values = new FormData(event.currentTarget);
    page.setQuery({ before: '', ...Object.fromEntries(FILTERS.map((name) => [name, values.get(name)])) });
  }

  function filters() {
    const { workflow, status, label, hours, children } = page.query;
    return h('form.filters', { role: 'search', onchange: apply, onsubmit: apply },
      field('Workflow', input({ name: 'workflow', value: workflow, list: 'workflow-names', placeholder: 'Any' })),
      field('Status', select({ name: 'status' }, STATUSES, status)),
      field('Started', select({ name: 'hours' }, PERIODS, hours)),
      field('Label', input({ name: 'label', value: label, placeholder: 'key=value' })),
      checkbox('Child runs', { name: 'children', value: 'true', checked: Boolean(children) }),
      h('datalist', { id: 'workflow-names' }, [...names].sort().map((value) => h('option', { key: value, value }))));
  }

  function nothing() {
    if (Object.values(page.query).some(Boolean)) {
      return empty('No run matches', 'Change the filters to see more.', h('a.button', { href: '#/runs' }, 'Clear the filters'));
    }
    return empty('No runs yet', ['Start one from a workflow, or with ', h('code', null, 'millrace run FILE'), '. It will appear here.'],
      h('a.button.primary', { href: '#/workflows' }, 'Go to the workflows'));
  }

  const view = () => [
    heading('Runs', 'Newest first, from every process that uses this database.', h('a.button.primary', { href: '#/workflows' }, 'Start a run')),
    streams.size > 0 && h('section.stack', null, h('h2', null, 'Streams outside any workflow'), streams.view()),
    filters(),
    errorNote(refusal) ?? h('section.card.runs', null, list.runs.length ? runTable(list.runs) : nothing(), cursorPager(page, list.next)),
  ];

  return { title: 'Runs', load, view, interval: () => (streams.size ? 1000 : 2000) };
}

function runTable(runs) {
  return table(runs, (run) => run.id, [
    ['Workflow', (run) => h('a.cover', { href: path`#/runs/${run.id}` }, run.workflow), 'lead'],
    ['Status', (run) => badge(stateOf(run)), 'corner'],
    ['Run', (run) => h('div.facts', null, h('code', null, run.id), labelTags(run).slice(0, 3)), 'wide'],
    ['Started', (run) => relative(run.started_at), 'number'],
    ['Duration', took, 'number'],
  ]);
}
