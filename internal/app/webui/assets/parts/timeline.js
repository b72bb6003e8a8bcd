// A run's steps on a time axis. Each row opens to show its output, error and attempts.
import { get, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, count, dated, duration, percent, plural, relative, took } from '../lib/format.js';
import { forPage } from '../lib/wording.js';
import { pager } from './controls.js';
import { answeredQuestion } from './decision.js';
import { earlierErrors } from './failures.js';
import { card } from './notes.js';
import { isFinished, isIgnored, mark, stateOf } from './status.js';
import { jsonBlock, textBlock } from './value.js';

export const STEPS_PER_PAGE = 100;
const STEPS_PER_SEARCH = 1000;

/** Opens a step's row and goes to it, turning to its page if need be. */
export async function revealStep(page, run, id) {
  const find = () => [...document.querySelectorAll('.timeline summary')].find((summary) => summary.dataset.step === id);
  if (!find()) {
    const index = await indexOf(run, id);
    await page.setQuery({ only: '', from: index - (index % STEPS_PER_PAGE) });
  }
  page.unfold(`step ${id}`);
  const row = find();
  row?.focus({ preventScroll: true });
  row?.parentElement.scrollIntoView({ block: 'nearest' });
}

async function indexOf(run, id) {
  for (let from = 0; ; from += STEPS_PER_SEARCH) {
    const { steps } = await get(path`runs/${run}?steps_from=${from}&steps_limit=${STEPS_PER_SEARCH}`);
    const index = steps.findIndex((step) => step.id === id);
    if (index >= 0) return from + index;
    if (steps.length < STEPS_PER_SEARCH) throw new Error(`The run has not reached ${id}.`);
  }
}

/**
 * @param {import('../lib/page.js').Page} page
 * @param {object} run is the status, with one page of its steps
 * @param {{steering: import('./steering.js').Steering, logs: import('./logs.js').Logs}} parts
 */
export function timeline(page, run, parts) {
  const started = run.steps.filter((step) => step.started_at);
  const now = Date.now();
  const end = (step) => (step.ended_at || run.ended_at ? Date.parse(step.ended_at ?? run.ended_at) : now);
  const first = Math.min(...started.map((step) => Date.parse(step.started_at)));
  const span = Math.max(...started.map((step) => end(step) - first), 1);
  const depths = new Map();
  const row = (step) => {
    depths.set(step.id, step.parent ? (depths.get(step.parent) ?? 0) + 1 : 0);
    const status = stepState(run, step);
    const begin = Date.parse(step.started_at);
    const summary = h('summary', { 'data-step': step.id },
      h('span.step-name', { style: { paddingLeft: `${Math.min(depths.get(step.id), 4) * 14}px` } },
        mark(status), h('code', null, step.id), step.attempts > 1 && h('small.attention', null, plural(step.attempts, 'attempt'))),
      h('span.track', null, step.started_at && h('span.bar', {
        class: status, style: { left: percent((begin - first) / span), width: percent((end(step) - begin) / span) },
      })),
      h('span.number.faint', null, (status !== 'ignored' && took(step)) || status));
    return page.fold(`step ${step.id}`, summary, () => stepDetails(page, run, step, parts));
  };
  return card(['Timeline', h('span.kind', null, plural(run.steps_total, 'step'))],
    started.length > 0 && h('span.hint', null, `spans ${duration(span)}`),
    stepFilter(page, run),
    h('div.timeline', null, run.steps.map(row)),
    page.query.only && run.steps.length === 0 && h('p.body.hint', null, 'No step on this page matches.'),
    stepPager(page, run));
}

function stepState(run, { status, error }) {
  if (isIgnored(status, error)) return 'ignored';
  return status === 'running' && stateOf(run) === 'interrupted' ? 'interrupted' : status;
}

/** The number of steps under each value of the filter. */
const stepCounts = (run) => ({ '': run.steps_total, failed: run.steps_failed, ignored: run.steps_ignored });

function stepFilter(page, run) {
  const chosen = page.query.only ?? '';
  const choices = Object.entries(stepCounts(run)).filter(([only, n]) => n > 0 || only === chosen);
  return choices.length > 1 && h('div.choices', { role: 'group', 'aria-label': 'Steps to show' }, choices.map(([only, n]) =>
    h('button.small', { key: only, 'aria-pressed': String(only === chosen), onclick: () => page.setQuery({ only, from: '' }) },
      only ? `${count(n)} ${only}` : 'All steps')));
}

function stepPager(page, run) {
  const from = Number(page.query.from) || 0;
  const total = stepCounts(run)[page.query.only ?? ''];
  const last = Math.max(Math.ceil(total / STEPS_PER_PAGE) - 1, 0) * STEPS_PER_PAGE;
  const turn = (to) => () => page.setQuery({ from: Math.min(Math.max(to, 0), last) });
  const jump = h('input.jump', {
    type: 'number', min: 1, placeholder: 'Go to', 'aria-label': 'Go to step number',
    onchange: ({ target }) => turn(Math.floor(target.value) - 1)(),
  });
  return pager([`${count(from + 1)}–${count(from + run.steps.length)} of ${count(total)} `, jump], {
    First: from > 0 && turn(0),
    Previous: from > 0 && turn(from - STEPS_PER_PAGE),
    Next: from < last && turn(from + STEPS_PER_PAGE),
    Last: from < last && turn(last),
  });
}

function stepDetails(page, run, step, { steering, logs }) {
  const fact = (...content) => h('span', null, content);
  return [
    h('div.facts', null,
      fact(step.type.replace('_', ' '), ', ', stepState(run, step)),
      step.attempts > 0 && fact(plural(step.attempts, 'attempt')),
      step.started_at && fact('started ', dated(step.started_at)),
      step.ended_at && fact('ended ', dated(step.ended_at)),
      step.due_at && !isFinished(step.status) && fact('due ', dated(step.due_at), ', ', relative(step.due_at)),
      step.after && fact('after ', h('code', null, clip(step.after.join(', '), 200))),
      step.child && h('a', { href: path`#/runs/${step.child}` }, 'Open the child run')),
    steering.stepButtons(step),
    page.failure(`steer ${step.id}`),
    isFinished(step.status) && answeredQuestion(step),
    earlierErrors(step.earlier_errors),
    step.error && h('div.error', null, textBlock('Error', forPage(step.error))),
    step.started_at && logs.view(step.id),
    jsonBlock('Output', step.output),
  ];
}
