import { get, path, post, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { atField, refuseAny } from '../lib/form.js';
import { dated } from '../lib/format.js';
import { field, input, select } from '../parts/controls.js';
import { Graph } from '../parts/graph.js';
import { InputsForm } from '../parts/inputs.js';
import { card, heading } from '../parts/notes.js';
import { textBlock } from '../parts/value.js';

/**
 * One workflow: its graph, versions and text, and the form that starts it.
 * @param {import('../lib/page.js').Page} page
 * @param {string} name
 * @returns {import('../lib/page.js').Screen}
 */
export function workflowPage(page, name) {
  const graph = new Graph();
  let workflow, inputs;

  // The version that was opened stays, so that a new one cannot change a form that is being filled in.
  async function load(signal) {
    const version = page.query.version || workflow?.version;
    const found = await get(withQuery(path`workflows/${name}`, { version }), signal);
    if (found.version !== workflow?.version && !found.problem) {
      graph.set((await get(withQuery(path`workflows/${name}/graph`, { version: found.version, format: 'svg' }), signal)).graph);
    }
    if (found.version !== workflow?.version) inputs = new InputsForm(page, 'start', found.input_schema);
    workflow = found;
  }

  const start = page.act('start', async ({ target: form }) => {
    refuseAny(inputs.faults());
    const { id, repeated } = await post('runs', {
      workflow: name,
      version: workflow.version || undefined,
      id: form.elements['run-id'].value || undefined,
      inputs: inputs.read(),
    }).catch(inputs.blame).catch(atField({ 'run-id': /\bid\b/ }));
    page.go(path`#/runs/${id}`);
    return repeated && `The run ${id} was there already, so no new one has started`;
  });

  const startForm = () => h('form.body.stack', { key: workflow.version, onsubmit: start },
    inputs.view(),
    field(['Run id', h('small', null, 'optional')], input({ name: 'run-id' }), 'Starting twice with one id gives one run.', page.faults('start')('run-id')),
    page.failure('start'),
    h('div', null, h('button.primary', null, 'Start run')));

  function versions() {
    const { latest, version } = workflow;
    const options = Array.from({ length: latest }, (_, i) => [String(latest - i), `v${latest - i}${i ? '' : ' (latest)'}`]);
    const onchange = ({ target }) => page.setQuery({ version: target.value });
    return version > 0 && select({ 'aria-label': 'Version', onchange }, options, String(version));
  }

  function view() {
    const { description, defined_at, defined_by, problem, text, version } = workflow;
    const about = [description && h('p', null, description), h('div.facts', null,
      h('span', null, defined_at ? ['defined ', dated(defined_at), defined_by && ` by ${defined_by}`] : 'registered by the program'),
      h('a', { href: path`#/runs?workflow=${name}` }, 'Its runs'),
      !problem && h('a', { href: path`#/schedules?workflow=${name}` }, 'Schedule it'))];
    return [
      heading(name, about, versions(), version > 0 && h('a.button', { href: path`#/define?name=${name}&version=${version}` }, 'Edit')),
      problem
        ? h('p.note.failed', null, h('b', null, 'This version cannot run. '), problem)
        : h('div.columns.even', null, card('Start a run', null, startForm()), card('Graph', null, graph.view())),
      text && h('section.card.body.source', null, textBlock('Definition', text, 'yaml')),
    ];
  }

  return { title: name, load, view, interval: () => 10_000 };
}
