import { get, path, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, count, dated, took } from '../lib/format.js';
import { forPage } from '../lib/wording.js';
import { DecisionBoard } from '../parts/decision.js';
import { toast } from '../parts/dialogs.js';
import { Events } from '../parts/events.js';
import { earlierErrors } from '../parts/failures.js';
import { Graph } from '../parts/graph.js';
import { labelTags } from '../parts/labels.js';
import { Logs } from '../parts/logs.js';
import { card, heading } from '../parts/notes.js';
import { badge, isFinished, stateOf } from '../parts/status.js';
import { signalCard, signalForm, Steering } from '../parts/steering.js';
import { Streams } from '../parts/streams.js';
import { revealStep, STEPS_PER_PAGE, timeline } from '../parts/timeline.js';
import { jsonBlock } from '../parts/value.js';

const MOST_WAITS = 20;
const WIDEST_SIDE_GRAPH = 600;

/**
 * One run.
 * @param {import('../lib/page.js').Page} page
 * @param {string} id
 * @returns {import('../lib/page.js').Screen}
 */
export function runPage(page, id) {
  const reveal = (step) => revealStep(page, id, step).catch((error) => toast(error.message));
  const graph = new Graph(reveal);
  const streams = new Streams(page);
  const events = new Events(page, id);
  const logs = new Logs(page, id);
  const steering = new Steering(page);
  const decisions = new DecisionBoard(page, MOST_WAITS);
  let run;

  async function load(signal) {
    const steps = { steps_from: Number(page.query.from), steps_limit: STEPS_PER_PAGE, steps_only: page.query.only };
    const status = await get(withQuery(path`runs/${id}`, steps), signal);
    const settled = status.ended_at && status.ended_at === run?.ended_at;
    await Promise.all([
      events.load(signal),
      logs.load(signal),
      steering.load(status, signal),
      settled || get(path`runs/${id}/streams`, signal).then((answer) => streams.set(answer.streams)),
      settled || graph.tooLarge || get(path`runs/${id}/graph?format=svg`, signal).then((answer) => graph.set(answer.graph)),
    ]);
    run = status;
    decisions.set(isFinished(run.status) ? [] : run.decisions.map((decision) => ({ ...decision, run: id })));
    await decisions.learnOutcomes(signal);
  }

  // A job's last report says "failed" if it was cancelled, and "running" if a crash came after it.
  function streamState({ status, step }) {
    const stepStatus = run.steps.find(({ id }) => id === step)?.status;
    if (status !== 'completed' && stepStatus === 'cancelled') return 'cancelled';
    const stopped = isFinished(run.status) || !run.live || isFinished(stepStatus);
    return status === 'running' && stopped ? 'interrupted' : status;
  }

  function view() {
    logs.beginView();
    const state = stateOf(run);
    const section = (title, body) => h('section.card.folded', null, page.fold(title, h('summary', null, h('h2', null, title)), body));
    return [
      heading([run.workflow, ' ', h('span', { role: 'status' }, badge(state))], facts(run), steering.runButtons()),
      steering.notes(),
      decisions.view(), // above all that grows as the run goes on
      explanation(run, reveal),
      run.earlier_errors && card('Earlier failures', null, h('div.body', null, earlierErrors(run.earlier_errors))),
      h('div.columns', { class: (graph.width > WIDEST_SIDE_GRAPH || graph.tooLarge) && 'single' },
        h('div.drawing', { class: state }, card('Graph', null, graph.view())),
        h('div.stack', null,
          signals(page, run),
          streams.size > 0 && streams.view(streamState),
          run.outputs && run.outputs !== '{}' && h('section.card.body.outputs', null, jsonBlock('Outputs', run.outputs)),
          timeline(page, run, { steering, logs }))),
      section('Log', () => logs.view()),
      section('Inputs and context', () => [
        jsonBlock('Inputs', run.input ?? 'null'), jsonBlock('Context', run.context), jsonBlock('Labels', JSON.stringify(run.labels)),
      ]),
      section('Events', () => events.view()),
      !isFinished(run.status) && section('Send a signal', () => signalForm(page, { run: id })),
    ];
  }

  return { title: `Run ${id}`, load, view, interval: () => (isFinished(run.status) && !logs.behind ? 10_000 : 750) };
}

function facts(run) {
  return h('div.facts', null,
    h('code', null, run.id),
    h('span', null, 'started ', dated(run.started_at)),
    run.parent && h('a', { href: path`#/runs/${run.parent}` }, 'Parent run'),
    h('a', { href: path`#/runs?workflow=${run.workflow}` }, 'Runs of this workflow'),
    labelTags(run),
    h('span.elapsed', null, run.ended_at ? `took ${took(run)}` : `${took(run)} so far`));
}

function explanation(run, reveal) {
  if (run.stalled) return h('p.note.interrupted', null, h('b', null, 'This run waits for other code: '), clip(run.stalled, 2000));
  if (stateOf(run) === 'interrupted') {
    return h('p.note.interrupted', null, h('b', null, 'No process is running this run. '), 'Its finished steps are kept, and it goes on from there when it is resumed.');
  }
  if (run.status === 'cancelled' || !run.error?.message) return false;
  const { step, message } = run.error;
  return h('p.note.failed', null,
    step && h('b', null, 'Failed at ', h('button.link', { onclick: () => reveal(step) }, step), ': '), clip(forPage(message), 2000));
}

function signals(page, run) {
  if (isFinished(run.status)) return [false];
  const hidden = run.signals.length - MOST_WAITS;
  return [
    run.signals.slice(0, MOST_WAITS).map((signal) => signalCard(page, signal)),
    hidden > 0 && h('p.hint', null, `${count(hidden)} more will appear as these are sent.`),
  ];
}
