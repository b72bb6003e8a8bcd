// Stream jobs: totals, progress, and a row for each stage.
import { path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, count, duration, percent, plural, rate, relative } from '../lib/format.js';
import { none, table } from './controls.js';
import { card } from './notes.js';
import { badge } from './status.js';

const MOST_JOBS = 6;
const MOST_SAMPLES = 40;

/** Remembers each job's last reports, since a rate is the difference of two. */
export class Streams {
  #jobs = new Map();
  #showing = MOST_JOBS;
  #page;

  /** @param {import('../lib/page.js').Page} page */
  constructor(page) {
    this.#page = page;
  }

  get size() {
    return this.#jobs.size;
  }

  set(reports) {
    const jobs = new Map();
    for (const report of reports) {
      let key = JSON.stringify([report.step, report.name]);
      while (jobs.has(key)) key += '+'; // a program may run two jobs of one name
      report.stages ??= [];
      jobs.set(key, advance(this.#jobs.get(key), report));
    }
    this.#jobs = jobs;
  }

  /** @param {(report: object) => string} [stateOf] corrects the status of a job that was cut off */
  view(stateOf = (report) => report.status) {
    const isRunning = ([, job]) => Number(job.report.status === 'running');
    const jobs = [...this.#jobs].sort((a, b) => isRunning(b) - isRunning(a));
    const more = () => {
      this.#showing += 4 * MOST_JOBS;
      this.#page.draw();
    };
    return h('div.stack', null,
      jobs.slice(0, this.#showing).map(([key, job]) => h('div.stream', { key }, jobCard(job, stateOf(job.report), this.#pauseButton(job.report)))),
      jobs.length > this.#showing && h('button', { onclick: more }, `Show more of the ${count(jobs.length)} streams`));
  }

  /** The stream of a step is steered through its run. */
  #pauseButton({ step, name, status, paused }) {
    if (step || status !== 'running') return false;
    const verb = paused ? 'Resume' : 'Pause';
    const toggle = this.#page.act(`change stream ${name}`, async () => {
      await post(path`streams/${name}/${verb.toLowerCase()}`);
      return `${verb}d ${name}`;
    }, { toggles: true });
    return h('button.small.toggle', { onclick: toggle, 'aria-label': `${verb} ${name}` }, verb);
  }
}

function advance(job, report) {
  if (!job || report.elapsed_ns < job.report.elapsed_ns) return { report, before: null, samples: [] };
  if (report.elapsed_ns === job.report.elapsed_ns) return { ...job, report };
  return { report, before: job.report, samples: [...job.samples, stageRate(report, job.report, 0)].slice(-MOST_SAMPLES) };
}

// A last stage passes nothing on, so its pace is what it takes in.
const isLast = (stage) => ['sink', 'foreach', 'collect'].includes(stage.kind);
const handled = (stage) => (stage ? (isLast(stage) ? stage.in : stage.out) : 0);

/** Items a second since the report before, or since the start if there is none. */
function stageRate(report, before, i) {
  const seconds = (report.elapsed_ns - (before?.elapsed_ns ?? 0)) / 1e9;
  return seconds > 0 ? Math.max(handled(report.stages[i]) - handled(before?.stages[i]), 0) / seconds : 0;
}

function jobCard({ report, before, samples }, status, button) {
  const running = status === 'running';
  const rateOf = (i) => rate(stageRate(report, running ? before : null, i));
  const figure = (name, value, classes) => h('div', { class: classes }, h('dt', null, name), h('dd', null, value));
  const title = [report.step ?? report.name, h('span.kind', null, 'stream', report.step && report.name !== report.step && report.name !== 'stream' && ` ${report.name}`)];
  return card(title, h('span', null, button, ' ', running && report.paused ? badge('suspended', 'paused') : badge(status)),
    h('div.body', null,
      h('dl.figures', null,
        figure('Read', count(report.read)),
        figure('Written', count(report.written)),
        figure('Rejected', count(report.rejected), report.rejected > 0 && 'attention'),
        report.dropped > 0 && figure('Dropped', count(report.dropped), 'attention'),
        figure(running ? 'Rate' : 'Mean rate', [rateOf(0), running && sparkline(samples)])),
      report.error && h('p.note.failed', null, clip(report.error, 2000)),
      lastError(report.last_error, running),
      progress(report, status),
      h('p.hint.spread', null,
        h('span', null, report.last_checkpoint_at ? ['Last checkpoint ', relative(report.last_checkpoint_at), ` · ${count(report.checkpoints)} stored`] : 'No checkpoint stored',
          report.resumed && ' · resumed from a checkpoint'),
        h('span', null, duration(report.elapsed_ns / 1e6)))),
    h('div.stages', { class: status }, table(report.stages.map((stage, i) => ({ ...stage, i })), (stage) => stage.i, [
      ['Stage', (stage) => h('span', { title: stage.kind }, stage.name), 'lead'],
      ['In', (stage) => (stage.in || !stage.out ? count(stage.in) : none), 'number'],
      ['Out', (stage) => (isLast(stage) ? none : count(stage.out)), 'number'],
      ['Rate', (stage) => rateOf(stage.i), 'number'],
      ['Errors', errors, 'number'],
      ['Buffer', buffer, 'number'],
    ])),
    badRows(report),
    latestItems(report));
}

function latestItems({ samples }) {
  return samples && h('div.body.bad-rows.items', null,
    h('h3', null, 'Latest items'),
    samples.map(({ stage, item, at }) => h('div', { key: stage },
      h('p', null, 'From ', h('code', null, stage), ', ', relative(at)),
      h('code.row', null, item))));
}

function lastError(error, running) {
  if (!error) return false;
  const { stage, message, attempt, at, retrying } = error;
  const isRetrying = running && retrying > 0;
  return h('p.last-error', { class: isRetrying ? 'note suspended' : 'hint' },
    h('b', null, isRetrying ? `Trying ${plural(retrying, 'call')} again. ` : 'Calls were tried again. '),
    `The last to fail was attempt ${attempt} in `, h('code', null, stage), ', ', relative(at), `: ${message}`);
}

function badRows({ bad_rows: rows, rejected }) {
  return rows && h('div.body.bad-rows', null,
    h('h3', null, rejected > rows.length ? `The first ${rows.length} of ${count(rejected)} bad rows` : 'Bad rows'),
    rows.map(({ place, stage, reason, row }) => h('div', null,
      h('p', null, h('b', null, place && `${place}, `, 'in ', h('code', null, stage), ': '), reason),
      row && h('code.row', null, row))));
}

function errors(stage) {
  const title = `${count(stage.errors)} failed calls, ${count(stage.rejected)} items rejected, ${count(stage.dropped)} dropped`;
  const most = Math.max(stage.errors, stage.rejected);
  return h('span', { class: most ? 'attention' : 'faint', title }, count(most));
}

function meter(fraction, label) {
  return h('span.meter', { role: 'meter', 'aria-label': label, 'aria-valuenow': Math.round(100 * fraction), title: label },
    h('span', { style: { width: percent(fraction) } }));
}

function buffer({ buffered, capacity }) {
  return capacity ? meter(buffered / capacity, `${count(buffered)} of ${count(capacity)} buffered`) : none;
}

// Sources count in units of their own, so their shares are averaged rather than summed.
function progress({ stages }, status) {
  const shares = stages.filter((stage) => stage.total > 0).map((stage) => Math.min(stage.done / stage.total, 1));
  if (!shares.length || status === 'completed') return false;
  const share = shares.reduce((a, b) => a + b) / shares.length;
  return h('div.progress', { class: status }, meter(share, 'Share of the input read'), `${Math.floor(100 * share)}%`);
}

function sparkline(samples) {
  const most = Math.max(...samples, 1);
  const points = samples.map((sample, i) => `${(60 * i) / (samples.length - 1)},${19 - (17 * sample) / most}`);
  return samples.length > 2 && h('svg.sparkline', { viewBox: '0 0 60 20', 'aria-hidden': 'true' }, h('polyline', { points: points.join(' ') }));
}
