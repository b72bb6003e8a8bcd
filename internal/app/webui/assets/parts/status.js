import { h } from '../lib/dom.js';

// Each state has a shape of its own, so that none is told by colour alone.
const MARKS = {
  pending: '',
  queued: 'M8 4.5V8l2.2 1.5',
  running: 'M8 1.5A6.5 6.5 0 0 1 14.5 8',
  suspended: 'M6.4 5.7v4.6M9.6 5.7v4.6',
  interrupted: 'M8 4.7v3.8M8 11.1v.1',
  completed: 'M5.2 8.3l2 2 3.7-4.3',
  failed: 'M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  cancelled: 'M3.6 12.4l8.8-8.8',
  skipped: 'M5.3 8h5.4',
  ignored: 'M5.3 8h5.4M8.6 5.8 10.8 8l-2.2 2.2',
};

export const isFinished = (status) => ['completed', 'failed', 'cancelled', 'skipped'].includes(status);

/** Reports whether a step has failed and the run went on without it. */
export const isIgnored = (status, error) => status === 'skipped' && Boolean(error);

/** A run's status, which tells one that no process is running, or that waits its turn, from one at work. */
export function stateOf(run) {
  if (run.status !== 'running') return run.status;
  if (run.queued) return 'queued';
  return run.live ? 'running' : 'interrupted';
}

export function mark(status) {
  return h('svg.icon.mark', { class: status, viewBox: '0 0 16 16', role: 'img', 'aria-label': status },
    h('circle', { cx: 8, cy: 8, r: 6.5 }), h('path', { d: MARKS[status] }));
}

export function badge(status, label = status) {
  return h('span.badge', { class: status }, h('span', { 'aria-hidden': 'true' }, mark(status)), label);
}
