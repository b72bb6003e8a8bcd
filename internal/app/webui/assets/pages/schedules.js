import { amend, get, path, post, remove } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { atField, refuseAny } from '../lib/form.js';
import { clip, dated, relative } from '../lib/format.js';
import { members, unescaped } from '../lib/json.js';
import { forPage } from '../lib/wording.js';
import { field, input, none, select, table } from '../parts/controls.js';
import { confirmed } from '../parts/dialogs.js';
import { InputsForm } from '../parts/inputs.js';
import { card, empty, heading } from '../parts/notes.js';
import { badge } from '../parts/status.js';

const CATCH_UP = [['none', 'Skip them'], ['last', 'Run the last one'], ['all', 'Run them all']];
const OVERLAP = [['skip', 'Skip the new one'], ['queue', 'Queue the new one']];
const SPEC_FIELDS = ['name', 'cron', 'tz', 'catch_up', 'overlap'];
const FIELD_AT_FAULT = { name: /schedule's name|name is taken/, cron: /cron expression|@every/, tz: /time zone/ };
const NO_CRON = ['cron', 'Say when it runs, such as 30 2 * * * for 02:30 each day.'];
const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * The schedules, and the form that adds or edits one.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function schedulesPage(page) {
  const zones = h('datalist', { id: 'zones' }, Intl.supportedValuesOf('timeZone').map((value) => h('option', { value })));
  let schedules, workflows, chosen, inputs;
  /** @type {{schedule: object, inputs: InputsForm, given?: string}|undefined} the one in the form, as it was when that opened */
  let edited;

  async function load(signal) {
    [{ schedules }, { workflows }] = await Promise.all([get('schedules', signal), get('workflows', signal)]);
    const name = workflows.find((workflow) => workflow.name === page.query.workflow)?.name;
    if (name === chosen?.name) return;
    chosen = name && (await get(path`workflows/${name}`, signal));
    inputs = chosen && new InputsForm(page, 'add', chosen.input_schema);
  }

  const add = page.act('add', async ({ target: form }) => {
    const spec = specOf(form);
    const workflow = form.elements.workflow.value;
    refuseAny([
      !workflow && ['workflow', 'Choose a workflow.'],
      !spec.cron && NO_CRON,
      ...(inputs?.faults() ?? []),
    ]);
    if (chosen?.name !== workflow) throw new Error('The inputs of this workflow are still loading. Try again.');
    const before = (await get('schedules')).schedules;
    const added = await post('schedules', { ...spec, workflow, inputs: inputs.read() }).catch(inputs.blame).catch(atField(FIELD_AT_FAULT));
    form.elements.name.value = form.elements.cron.value = '';
    const existed = before.some(({ name }) => name === added.name);
    return existed ? `The schedule ${added.name} was there already${added.paused ? ', and is still paused' : ''}` : `Added the schedule ${added.name}`;
  });

  function addForm() {
    const names = [['', 'Choose…'], ...workflows.map(({ name }) => [name, name])];
    const onchange = ({ target }) => page.setQuery({ workflow: target.value });
    const fault = page.faults('add');
    return h('form.body.stack', { onsubmit: add },
      h('div.fields', null,
        field('Workflow', select({ name: 'workflow', onchange }, names, page.query.workflow), null, fault('workflow')),
        timingFields({ tz: LOCAL_ZONE }, fault),
        field(['Name', h('small', null, 'optional')], input({ name: 'name', placeholder: chosen?.name }), null, fault('name'))),
      chosen && h('div.schedule-inputs', { key: chosen.name }, inputs.view()),
      page.failure('add'),
      h('div', null, h('button.primary', null, 'Add schedule')),
      zones);
  }

  const edit = (name) => page.act(`change ${name}`, async () => {
    const schedule = await get(path`schedules/${name}`);
    const { input_schema } = await get(path`workflows/${schedule.workflow}`);
    const form = new InputsForm(page, 'edit', input_schema, schedule.inputs);
    edited = { schedule, inputs: form, given: form.read() };
    page.setFailure('edit', null);
    document.querySelector('[name=cron]').focus();
  });

  function stopEditing(name) {
    edited = undefined;
    page.draw();
    [...document.querySelectorAll('button.edit')].find((button) => button.value === name)?.focus();
  }

  // Only what has changed is sent, so that someone else's edit of another field is kept.
  const save = page.act('edit', async ({ target: form }) => {
    const { schedule, inputs, given } = edited;
    const spec = specOf(form);
    refuseAny([!spec.cron && NO_CRON, !spec.tz && ['tz', 'Name a time zone, such as UTC.'], !spec.name && ['name', 'Give it a name.'], ...inputs.faults()]);
    const change = Object.fromEntries(Object.entries(spec).filter(([key, value]) => value !== schedule[key]));
    if (inputs.read() !== given) change.inputs = inputs.read() ?? '{}';
    const saved = await amend(path`schedules/${schedule.name}`, change).catch(inputs.blame).catch(atField(FIELD_AT_FAULT));
    schedules = schedules.map((other) => (other.name === schedule.name ? saved : other));
    stopEditing(saved.name);
    return `Saved the schedule ${saved.name}`;
  });

  function editForm({ schedule, inputs }) {
    const fault = page.faults('edit');
    return h('form.body.stack', { key: JSON.stringify(schedule), onsubmit: save },
      h('div.fields', null, timingFields(schedule, fault), field('Name', input({ name: 'name', value: schedule.name }), null, fault('name'))),
      h('div.schedule-inputs', null, inputs.view()),
      page.failure('edit'),
      h('div.actions', null,
        h('button.primary', null, 'Save schedule'),
        h('button', { type: 'button', onclick: () => stopEditing(schedule.name) }, 'Discard changes')),
      zones);
  }

  const nothing = () => empty('No schedules yet', workflows.length
    ? 'Add one below, and the server starts its runs on time.'
    : ['A schedule starts a stored workflow. ', h('a', { href: '#/define' }, 'Define one first'), '.']);
  const view = () => [
    heading('Schedules', 'Start a workflow at set times. None starts twice, even across a restart.'),
    h('section.card.schedules', null, schedules.length ? scheduleTable(page, schedules, edit) : nothing()),
    edited ? card(`Edit ${edited.schedule.name}`, null, editForm(edited)) : workflows.length > 0 && card('Add a schedule', null, addForm()),
  ];

  return { title: 'Schedules', load, view, interval: () => 3000 };
}

const specOf = (form) => Object.fromEntries(SPEC_FIELDS.map((name) => [name, form.elements[name].value.trim() || undefined]));

function timingFields({ cron, tz, catch_up, overlap }, fault) {
  return [
    field('Cron', input({ name: 'cron', value: cron, class: 'mono', placeholder: '30 2 * * *' }), 'Minute, hour, day, month, weekday', fault('cron')),
    field('Time zone', input({ name: 'tz', value: tz, list: 'zones' }), null, fault('tz')),
    field('Times missed while the server was off', select({ name: 'catch_up' }, CATCH_UP, catch_up)),
    field('If the last run has not ended', select({ name: 'overlap' }, OVERLAP, overlap)),
  ];
}

function scheduleTable(page, schedules, edit) {
  const what = ({ name, workflow, declared, inputs, problem, last_run, last_error }) => [
    name,
    workflow && h('div.facts', null, declared ? `${workflow} (Go)` : h('a', { href: path`#/workflows/${workflow}` }, workflow)),
    inputList(inputs),
    problem && h('p.hint.attention', null, clip(problem, 300)),
    last_error && h('p.hint.attention', null, clip(forPage(last_error).replace(`run ${last_run} `, 'The last run '), 300)),
    page.failure(`change ${name}`),
  ];
  const when = ({ cron, tz, catch_up, overlap }) => cron && [h('code', null, cron), h('p.hint', null, `${tz} · catch up: ${catch_up} · overlap: ${overlap}`)];
  const state = ({ paused, problem }) => (paused ? badge('suspended', 'paused') : problem ? badge('failed', 'problem') : badge('queued', 'active'));
  // Both states take two lines, so that a pause moves no other schedule's button.
  const next = ({ next_at, paused, tz }) => (next_at && !paused
    ? [dated(next_at, tz), h('p.hint', null, relative(next_at), ` · ${tz}`)]
    : ['None', h('p.hint', null, paused ? 'until it is resumed' : 'is known')]);
  const last = ({ last_at, last_run, last_status, tz }) => (last_at
    ? [last_run ? h('a', { href: path`#/runs/${last_run}` }, dated(last_at, tz)) : dated(last_at, tz), last_status && h('div.result', null, badge(last_status))]
    : none);
  return table(schedules, (schedule) => schedule.name, [
    ['Schedule', what, 'lead'],
    ['Status', state, 'corner'],
    ['When', when, 'wide'],
    ['Next', next, 'number next'],
    ['Last', last, 'number last'],
    ['Actions', (schedule) => buttons(page, schedule, edit), 'number wide buttons'],
  ]);
}

function inputList(inputs) {
  if (!inputs || inputs === '{}') return false;
  const lines = inputs.startsWith('{') ? [...members(inputs)].map(([name, value]) => `${name}: ${value}`) : [inputs];
  return h('pre.given', { tabindex: 0, role: 'group', 'aria-label': 'Inputs' }, unescaped(lines.join('\n')));
}

function buttons(page, { name, paused, workflow, declared }, edit) {
  const verb = paused ? 'Resume' : 'Pause';
  const toggle = page.act(`change ${name}`, async () => {
    await post(path`schedules/${name}/${verb.toLowerCase()}`);
    return `${verb}d ${name}`;
  }, { toggles: true });
  const drop = page.act(`change ${name}`, async () => {
    if (!(await confirmed(`Remove ${name}?`, 'It will start no more runs. Those that it has started are kept.', 'Remove the schedule'))) return '';
    await remove(path`schedules/${name}`);
    return `Removed ${name}`;
  });
  return [
    h('button.small.toggle', { onclick: toggle, 'aria-label': `${verb} ${name}` }, verb), ' ',
    workflow && !declared && h('button.small.edit', { onclick: edit(name), value: name, 'aria-label': `Edit ${name}` }, 'Edit'), ' ',
    h('button.small', { onclick: drop, 'aria-label': `Remove ${name}` }, 'Remove'),
  ];
}
