// What a user can do to a run: cancel, retry, resume, skip a step, send a signal.
import { path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { FormError, refuseAny } from '../lib/form.js';
import { checked } from '../lib/json.js';
import { codeArea, field, input } from './controls.js';
import { confirmed } from './dialogs.js';
import { badge, isFinished } from './status.js';

/** The buttons that fit the run's state. Their failures are named "steer". */
export function runButtons(page, run, hasStreams) {
  const button = (selector, label, { verb, body, ask, done }) => h(selector, {
    key: label,
    onclick: page.act('steer', async () => {
      if (ask && !(await confirmed(...ask))) return '';
      await post(path`runs/${run.id}/${verb}`, body);
      return done;
    }, { toggles: !ask }),
  }, label);
  if (run.status === 'completed') return [];
  if (isFinished(run.status)) {
    const consequence = 'The streams that did not finish will start again from their first row. '
      + 'A call stage, an HTTP output or a JetStream output sends every row again under a new idempotency key, '
      + 'so its receiver cannot tell the rows that it already has. A plain retry keeps the keys.';
    const ask = ['Retry without checkpoints?', consequence, 'Retry from scratch'];
    return [
      hasStreams && button('button', 'Retry from scratch', { verb: 'retry', body: { fresh: true }, ask, done: 'Retrying from scratch' }),
      button('button.primary', 'Retry', { verb: 'retry', done: 'Retrying the steps that did not finish' }),
    ];
  }
  const timedOut = run.status === 'suspended' && !run.decisions.length && !run.signals.length;
  const ask = ['Cancel this run?', 'Its steps and child runs are stopped. What they have done is not undone.', 'Cancel the run'];
  return [
    (!run.live || timedOut) && button('button.primary', 'Resume', { verb: 'resume', done: 'Asked the run to go on' }),
    button('button', 'Cancel run', { verb: 'cancel', ask, done: 'Asked the run to stop' }),
  ];
}

export function skipButton(page, run, step) {
  const ended = isFinished(run.status);
  if (run.status === 'completed' || ['completed', 'skipped'].includes(step.status) || (!ended && isFinished(step.status))) return false;
  const onclick = page.act(`skip ${step.id}`, async () => {
    const consequence = `${ended ? 'The run starts again, and the' : 'The'} steps after it go on without its output.`;
    if (!(await confirmed(`Skip ${step.id}?`, consequence, 'Skip the step'))) return '';
    await post(path`runs/${run.id}/skip`, { step: step.id });
    return `Asked the run to skip ${step.id}`;
  });
  return h('button.small', { onclick }, 'Skip this step');
}

/**
 * @param {import('../lib/page.js').Page} page
 * @param {{run: string, step?: string, name?: string}} signal without a name, the form asks for one
 */
export function signalForm(page, { run, step, name }) {
  const key = JSON.stringify(['signal', run, step]);
  const onsubmit = page.act(key, async ({ target: form }) => {
    const sent = name ?? form.elements.signal.value;
    refuseAny([!sent.trim() && ['signal', 'Name the signal.']]);
    await post(path`runs/${run}/signal`, { name: sent, payload: payloadOf(form) });
    form.reset();
    return `Sent the signal ${sent} to run ${run}`;
  });
  return h('form.stack', { onsubmit },
    name === undefined && field('Signal name', input({ name: 'signal' }), null, page.faults(key)('signal')),
    field(['Payload', h('small', null, 'JSON, optional')], codeArea({ name: 'payload', rows: 2 }), null, page.faults(key)('payload')),
    page.failure(key),
    h('div', null, h('button.primary', null, 'Send signal')));
}

function payloadOf(form) {
  try {
    return checked(form.elements.payload.value, 'The payload');
  } catch (error) {
    throw new FormError([['payload', error.message]]);
  }
}

export function signalCard(page, signal) {
  return h('section.card.decision', { key: JSON.stringify(signal) }, h('div.body.stack', null,
    h('div.facts', null, badge('suspended', 'signal'), h('code', null, signal.step)),
    h('h2.prompt', null, `Waiting for the signal “${signal.name}”`),
    signalForm(page, signal)));
}
