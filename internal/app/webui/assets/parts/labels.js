import { path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip } from '../lib/format.js';

// Every run of a file has these, so they tell no run from another.
const ROUTINE = new Set(['dir', 'scheduled_at']);

export const runsOfAgent = (id) => path`#/runs?label=${`agent_id=${id}`}`;

/** The labels that set a run apart, each a link to the runs that share it. */
export function labelTags(run) {
  return Object.entries(run.labels ?? {}).filter(([key, value]) => !ROUTINE.has(key) && (value || key !== 'agent_id')).map(([key, value]) =>
    h('a.tag', { href: path`#/runs?label=${`${key}=${value}`}` }, clip(`${key}=${value}`, 48)));
}
