import { get, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, dated } from '../lib/format.js';
import { table } from '../parts/controls.js';
import { empty, heading } from '../parts/notes.js';

/**
 * The workflows that can be started.
 * @returns {import('../lib/page.js').Screen}
 */
export function workflowsPage() {
  let workflows;

  async function load(signal) {
    ({ workflows } = await get('workflows', signal));
  }

  const about = ({ problem, description }) =>
    (problem ? h('span.attention', null, clip(problem, 300)) : h('span.faint', null, clip(description ?? '', 300)));
  const list = () => table(workflows, (workflow) => workflow.name, [
    ['Name', ({ name }) => h('a.cover', { href: path`#/workflows/${name}` }, name), 'lead'],
    ['Version', ({ version }) => h('span.tag', null, version ? `v${version}` : 'in the program'), 'corner'],
    ['Description', about, 'wide'],
    ['Defined', ({ defined_at }) => defined_at && dated(defined_at), 'number'],
  ]);
  const nothing = () => empty('No workflows yet', ['Paste a workflow file, or store one with ', h('code', null, 'millrace define FILE'), '.']);
  const view = () => [
    heading('Workflows', 'Open one to see its steps and start a run.', h('a.button.primary', { href: '#/define' }, 'Define a workflow')),
    h('section.card', null, workflows.length ? list() : nothing()),
  ];

  return { title: 'Workflows', load, view, interval: () => 5000 };
}
