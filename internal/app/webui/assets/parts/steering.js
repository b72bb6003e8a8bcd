// What a user can do to a run: cancel, retry, resume, skip a step or run it again, send a signal.
import { get, path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { FormError, refuseAny } from '../lib/form.js';
import { clip } from '../lib/format.js';
import { checked } from '../lib/json.js';
import { advisesFreshRetry, forPage } from '../lib/wording.js';
import { codeArea, field, input } from './controls.js';
import { confirmed } from './dialogs.js';
import { badge, isFinished } from './status.js';

// Nothing tells the page that a workflow has been edited, so it asks again after this many milliseconds.
const SHELF_LIFE = 30_000;

const FRESH = {
  verb: 'retry', body: { fresh: true }, done: 'Retrying from scratch',
  ask: ['Retry without checkpoints?', 'The streams that did not finish will start again from their first row. '
    + 'A call stage, an HTTP output or a JetStream output sends every row again under a new idempotency key, '
    + 'so its receiver cannot tell the rows that it already has. A plain retry keeps the keys.', 'Retry from scratch'],
};
const CANCEL = {
  verb: 'cancel', done: 'Asked the run to stop',
  ask: ['Cancel this run?', 'Its steps and child runs are stopped. What they have done is not undone.', 'Cancel the run'],
};

const repeating = (steps) => `This runs ${clip(steps.join(', '), 300)} again from the start, with all that comes after. Nothing that was done is undone.`;

/** The buttons that steer a run. It offers only what the server says that it would accept. */
export class Steering {
  #page;
  #run;
  #can;
  /** The state of the run when the server was last asked, which is too costly for each poll. */
  #askedIn;
  #askedAt = 0;
  #warnings = [];

  /** @param {import('../lib/page.js').Page} page */
  constructor(page) {
    this.#page = page;
    page.onReturn(() => { // perhaps from the editor
      this.#askedIn = undefined;
      page.refresh();
    });
  }

  /** @param {object} run is the status, with one page of its steps */
  async load(run, signal) {
    const unfolded = isFinished(run.status) ? [] : run.steps.filter(({ id }) => this.#page.isUnfolded(`step ${id}`));
    const state = JSON.stringify([run.status, run.live, run.ended_at, unfolded.map(({ id, status }) => [id, status])]);
    if (state !== this.#askedIn || (run.ended_at && Date.now() - this.#askedAt > SHELF_LIFE)) {
      this.#can = await get(path`runs/${run.id}/steering`, signal);
      this.#askedIn = state;
      this.#askedAt = Date.now();
    }
    this.#run = run;
  }

  #button(action, selector, label, { verb, body, ask, done }) {
    const onclick = this.#page.act(action, async () => {
      if (ask && !(await confirmed(...ask))) return '';
      this.#askedIn = undefined; // a refusal shows that the answer is out of date, too
      const { warnings = [] } = await post(path`runs/${this.#run.id}/${verb}`, body);
      this.#warnings = warnings;
      return done;
    }, { toggles: !ask });
    return h(selector, { key: label, onclick, 'aria-busy': this.#page.isBusy(action) && 'true' }, label);
  }

  get #canUpdate() {
    return this.#can.update || this.#can.update_from.length > 0;
  }

  runButtons() {
    const { retry, fresh, resume, cancel, update_from: from, update_refused: reason } = this.#can;
    const button = (...rest) => this.#button('steer', ...rest);
    const ask = from.length > 0 && ['Run steps again?', `The edits do not fit what the run has done: ${clip(forPage(reason), 1000)}. ${repeating(from)}`, 'Run them again'];
    return [
      retry && (fresh || advisesFreshRetry(this.#run.error?.message)) && button('button', 'Retry from scratch', FRESH),
      this.#canUpdate && button('button', 'Retry with the edits', { verb: 'retry', body: { update: true, from }, ask, done: 'Retrying with the edited workflow' }),
      retry && button('button.primary', 'Retry', { verb: 'retry', done: 'Retrying the steps that did not finish' }),
      resume && button('button.primary', 'Resume', { verb: 'resume', done: 'Asked the run to go on' }),
      cancel && button('button', 'Cancel run', CANCEL),
    ];
  }

  /** What the last action has led to, and why a button is missing. */
  notes() {
    const { retry, update_refused: reason } = this.#can;
    const hasStopped = ['failed', 'cancelled'].includes(this.#run.status);
    const obstacle = this.#run.parent
      ? 'A child run is retried from the page of its parent run.'
      : 'This server cannot run the workflow, so retry it with the program that started it.';
    return [
      this.#page.failure('steer'),
      this.#warnings.length > 0 && h('ul.note.suspended.problems.warnings', { role: 'status' },
        this.#warnings.map((warning) => h('li', null, h('b', null, 'Warning: '), forPage(warning)))),
      hasStopped && !retry && h('p.hint', null, obstacle),
      hasStopped && reason && !this.#canUpdate && h('p.note.suspended', null,
        h('b', null, 'The workflow has been edited, but this run cannot take the edits: '), clip(forPage(reason), 2000)),
    ];
  }

  /** Their failures are named "steer" and the step's id. */
  stepButtons({ id, status }) {
    const button = (...rest) => this.#button(`steer ${id}`, 'button.small', ...rest);
    const again = (from, update) => ({
      verb: 'retry', body: { from, update }, ask: [`Run ${id} again?`, repeating(from), 'Run it again'], done: `Running ${id} again`,
    });
    const consequence = `${isFinished(this.#run.status) ? 'The run starts again, and the' : 'The'} steps after it go on without its output.`;
    const skip = { verb: 'skip', body: { step: id }, ask: [`Skip ${id}?`, consequence, 'Skip the step'], done: `Asked the run to skip ${id}` };
    const canRepeat = this.#can.from.includes(id);
    // The step may have ended since the server was asked.
    const canSkip = this.#can.skip.includes(id) && (isFinished(this.#run.status) || !isFinished(status));
    return h('div.actions', null,
      canRepeat && button('Run again from here', again([id])),
      canRepeat && this.#canUpdate && button('Run again with the edits', again([...new Set([id, ...this.#can.update_from])], true)),
      canSkip && button('Skip this step', skip));
  }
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
