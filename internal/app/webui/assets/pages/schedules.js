import { get, path, post, remove } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, relative } from '../lib/format.js';
import { unescaped } from '../lib/json.js';
import { field, input, none, select, table } from '../parts/controls.js';
import { confirmed } from '../parts/dialogs.js';
import { inputFields, readInputs } from '../parts/inputs.js';
import { card, empty, heading } from '../parts/notes.js';
import { badge } from '../parts/status.js';

const CATCH_UP = [['none', 'Skip them'], ['last', 'Run the last one'], ['all', 'Run them all']];
const OVERLAP = [['skip', 'Skip the new one'], ['queue', 'Queue the new one']];
const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * The schedules, and the form that adds one.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function schedulesPage(page) {
  const zones = h('datalist', { id: 'zones' }, Intl.supportedValuesOf('timeZone').map((value) => h('option', { value })));
  let schedules, workflows, chosen;

  async function load(signal) {
    [{ schedules }, { workflows }] = await Promise.all([get('schedules', signal), get('workflows', signal)]);
    const name = workflows.find((workflow) => workflow.name === page.query.workflow)?.name;
    if (name !== chosen?.name) chosen = name && (await get(path`workflows/${name}`, signal));
  }

  const add = page.act('add', async ({ target: form }) => {
    if (chosen?.name !== form.elements.workflow.value) throw new Error('The inputs of this workflow are still loading. Try again.');
    const fields = ['name', 'cron', 'tz', 'catch_up', 'overlap'].map((name) => [name, form.elements[name].value.trim() || undefined]);
    const added = await post('schedules', { ...Object.fromEntries(fields), workflow: chosen.name, inputs: readInputs(form, chosen.input_schema) });
    form.elements.name.value = form.elements.cron.value = '';
    return `Added the schedule ${added.name}`;
  });

  function addForm() {
    const names = [['', 'Choose…'], ...workflows.map(({ name }) => [name, name])];
    const onchange = ({ target }) => page.setQuery({ workflow: target.value });
    return h('form.body.stack', { onsubmit: add },
      h('div.fields', null,
        field('Workflow', select({ name: 'workflow', required: true, onchange }, names, page.query.workflow)),
        field('Cron', input({ name: 'cron', class: 'mono', required: true, placeholder: '30 2 * * *' }), 'Minute, hour, day, month, weekday'),
        field('Time zone', input({ name: 'tz', value: LOCAL_ZONE, list: 'zones' })),
        field('Times missed while the server was off', select({ name: 'catch_up' }, CATCH_UP)),
        field('If the last run has not ended', select({ name: 'overlap' }, OVERLAP)),
        field(['Name', h('small', null, 'optional')], input({ name: 'name', placeholder: chosen?.name }))),
      chosen && h('div.schedule-inputs', { key: chosen.name }, inputFields(chosen.input_schema)),
      page.failure('add'),
      h('div', null, h('button.primary', null, 'Add schedule')),
      zones);
  }

  const nothing = () => empty('No schedules yet', workflows.length
    ? 'Add one below, and the server starts its runs on time.'
    : ['A schedule starts a stored workflow. ', h('a', { href: '#/define' }, 'Define one first'), '.']);
  const view = () => [
    heading('Schedules', 'Start a workflow at set times. None starts twice, even across a restart.'),
    page.failure('change'),
    h('section.card', null, schedules.length ? scheduleTable(page, schedules) : nothing()),
    workflows.length > 0 && card('Add a schedule', null, addForm()),
  ];

  return { title: 'Schedules', load, view, interval: () => 3000 };
}

function scheduleTable(page, schedules) {
  const what = ({ name, workflow, inputs, problem }) => [
    name,
    workflow && h('div.facts', null, h('a', { href: path`#/workflows/${workflow}` }, workflow), inputs && inputs !== '{}' && h('code', null, clip(unescaped(inputs), 80))),
    problem && h('p.hint.attention', null, clip(problem, 300)),
  ];
  const when = ({ cron, tz, catch_up, overlap }) => cron && [h('code', null, cron), h('p.hint', null, `${tz} · catch up: ${catch_up} · overlap: ${overlap}`)];
  const state = ({ paused, problem }) => (paused ? badge('suspended', 'paused') : problem ? badge('failed', 'problem') : badge('queued', 'active'));
  const last = ({ last_at, last_run }) =>
    (last_at ? (last_run ? h('a', { href: path`#/runs/${last_run}` }, relative(last_at)) : relative(last_at)) : none);
  return table(schedules, (schedule) => schedule.name, [
    ['Schedule', what, 'lead'],
    ['Status', state, 'corner'],
    ['When', when, 'wide'],
    ['Next', ({ next_at, paused }) => (next_at && !paused ? relative(next_at) : none), 'number'],
    ['Last', last, 'number'],
    ['Actions', (schedule) => buttons(page, schedule), 'number wide'],
  ]);
}

function buttons(page, { name, paused }) {
  const verb = paused ? 'Resume' : 'Pause';
  const toggle = page.act('change', async () => {
    await post(path`schedules/${name}/${verb.toLowerCase()}`);
    return `${verb}d ${name}`;
  });
  const drop = page.act('change', async () => {
    if (!(await confirmed(`Remove ${name}?`, 'It will start no more runs. Those that it has started are kept.', 'Remove the schedule'))) return '';
    await remove(path`schedules/${name}`);
    return `Removed ${name}`;
  });
  return [
    h('button.small', { onclick: toggle, 'aria-label': `${verb} ${name}` }, verb), ' ',
    h('button.small', { onclick: drop, 'aria-label': `Remove ${name}` }, 'Remove'),
  ];
}
