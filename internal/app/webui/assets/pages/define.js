import { get, path, post, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { codeArea, field, input } from '../parts/controls.js';
import { heading, problemList } from '../parts/notes.js';

const EXAMPLE = `name: greet
inputs:
  who: { type: string, default: world }
steps:
  - id: say
    action: workflow.log
    params: { message: "Hello, \${{ inputs.who }}" }`;

/**
 * Stores a pasted workflow file, as a new workflow or the next version of one.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function definePage(page) {
  const { name, version } = page.query;
  let original, verdict, saved;

  async function load(signal) {
    if (name) original ??= await get(withQuery(path`workflows/${name}`, { version }), signal);
  }

  const pageOf = (workflow) => path`#/workflows/${workflow.name}`;

  const onsubmit = page.act('define', async ({ target: { elements }, submitter }) => {
    const request = { name: elements.workflow.value.trim() || undefined, definition: elements.definition.value, defined_by: 'web' };
    verdict = saved = null;
    if (submitter?.value === 'check') {
      verdict = await post('validate', request);
      return '';
    }
    saved = await post('workflows', request);
    verdict = { valid: true, problems: saved.warnings };
    if (!saved.warnings?.length) page.go(pageOf(saved));
    return `Saved ${saved.name} v${saved.version}`;
  });

  function oninput() {
    if (!verdict?.valid) return; // problems stay in view while they are being put right
    verdict = null;
    page.draw();
  }

  function verdictNote() {
    const problems = verdict.problems ?? [];
    const tone = !verdict.valid ? 'failed' : problems.length ? 'suspended' : 'completed';
    return h('div.note', { class: tone, role: 'alert' },
      saved ? h('a', { href: pageOf(saved) }, `Saved as ${saved.name} v${saved.version}`) : verdict.valid && 'This workflow is valid.',
      problemList(problems));
  }

  const title = name ? `Edit ${name}` : 'Define a workflow';
  const view = () => h('div.stack.narrow', null,
    heading(title, 'Saving under a name that exists adds a version. Runs keep the version that they began with.'),
    h('form.card.body.stack', { onsubmit, oninput },
      field(['Workflow file', h('small', null, 'YAML or JSON')],
        codeArea({ name: 'definition', rows: 18, wrap: 'off', required: true, placeholder: EXAMPLE }, original?.text)),
      field(['Name', h('small', null, 'optional')], input({ name: 'workflow', value: name }), 'By default, the name in the file.'),
      page.failure('define'),
      verdict && verdictNote(),
      h('div.actions', null, h('button.primary', null, 'Save'), h('button', { value: 'check' }, 'Check only'))));

  return { title, load, view, interval: () => 30_000 };
}
