import { get, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, count, dated, plural } from '../lib/format.js';
import { runsOfAgent } from '../parts/labels.js';
import { card, empty, heading } from '../parts/notes.js';
import { badge, stateOf } from '../parts/status.js';

/**
 * The agents seen, each with its runs and open decisions.
 * @returns {import('../lib/page.js').Screen}
 */
export function agentsPage() {
  let agents, partial;

  async function load(signal) {
    ({ agents, partial } = await get('agents', signal));
  }

  const view = () => [
    heading('Agents', 'Whoever has started a run, defined a workflow, or been asked for or given a decision, by the name that they gave.'),
    agents.length === 0 && h('section.card', null,
      empty('No agents seen', ['An agent appears here when it gives its ', h('code', null, 'agent_id'), ' to an MCP tool.'])),
    agents.map(agentCard),
    partial && h('p.hint', null, 'The counts cover recent runs only, and an agent that appears only in older ones is not listed.'),
  ];

  return { title: 'Agents', load, view, interval: () => 5000 };
}

function agentCard({ id, seen_at, runs, runs_total, decisions, decisions_total, answered, workflows }) {
  const list = (title, items) => items.length > 0 && h('div', null, h('h3', null, title), h('ul.entries', null, items));
  const runEntry = (run) => h('li', { key: run.id },
    h('a', { href: path`#/runs/${run.id}` }, run.workflow, ' ', h('code', null, run.id)),
    h('span.facts', null, dated(run.started_at), badge(stateOf(run))));
  const decisionEntry = ({ run, workflow, step, prompt, target_agent }) => h('li', { key: JSON.stringify([run, step]) },
    h('a', { href: path`#/runs/${run}` }, clip(prompt.trim() || step, 160)),
    h('span.facts', null, `${target_agent === id ? 'for it' : 'asked by its run'}, in ${workflow}`));
  const hidden = decisions_total - decisions.length;
  return h('div.agent', { key: id }, card(id, h('span.hint', null, seen_at ? ['last active ', dated(seen_at)] : 'not active yet'),
    h('div.body.stack', null,
      h('div.facts', null,
        runs_total > 0 && [
          h('a', { href: runsOfAgent(id) }, `${plural(runs_total, 'run')} started`),
          h('a', { href: path`#/events?agent=${id}` }, 'Their events'),
        ],
        h('span', null, plural(decisions_total, 'open decision')),
        h('span', null, `${count(answered)} answered`),
        workflows.length > 0 && h('span', null, 'defined ', workflows.map((name, i) => [i > 0 && ', ', h('a', { href: path`#/workflows/${name}` }, name)]))),
      list('Open decisions', decisions.map(decisionEntry)),
      hidden > 0 && h('a', { href: '#/decisions' }, `${count(hidden)} more are among the decisions`),
      list('Latest runs', runs.map(runEntry)))));
}
