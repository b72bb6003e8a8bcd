import { get, path, post, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { atField, refuseAny } from '../lib/form.js';
import { dated } from '../lib/format.js';
import { keep, recall } from '../lib/storage.js';
import { field, input } from '../parts/controls.js';
import { confirmed } from '../parts/dialogs.js';
import { editor, goToLine } from '../parts/editor.js';
import { heading, problemList } from '../parts/notes.js';

const EXAMPLE = `name: greet
inputs:
  who: { type: string, default: world }
steps:
  - id: say
    action: workflow.log
    params: { message: "Hello, \${{ inputs.who }}" }
`;

/**
 * What is being edited. The browser keeps it until it is saved or discarded.
 * @typedef {object} Draft
 * @property {string} text
 * @property {string} name
 * @property {number} [version] is the one that the editing began with
 * @property {{name: string, latest: number}} seen is the latest version that the user knows of
 * @property {string} [at] is when it was last changed
 */

const pageOf = ({ name, version }) => path`#/workflows/${name}?version=${version}`;

/**
 * Stores a workflow file, as a new workflow or the next version of one.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function definePage(page) {
  const { name = '', version } = page.query;
  const storageKey = `millrace-draft ${location.pathname} ${name}`;
  /** @type {Draft} */
  let stored, draft;
  let isOlder, restored, verdict, saved, rival;
  let isKept = true;
  let generation = 0; // rises when the fields are to be filled anew

  async function load(signal) {
    if (draft) return;
    const found = name ? await get(withQuery(path`workflows/${name}`, { version }), signal) : { text: '', latest: 0 };
    stored = { text: found.text, name, version: found.version, seen: { name, latest: found.latest } };
    restored = JSON.parse(recall(storageKey));
    draft = { ...(restored ?? stored) };
    isOlder = !restored && found.version < found.latest;
  }

  function change(changes) {
    Object.assign(draft, changes, { at: new Date().toISOString() });
    const isUnsaved = draft.text !== stored.text || draft.name !== stored.name;
    isKept = keep(storageKey, isUnsaved ? JSON.stringify(draft) : null);
    rival = null;
    if (verdict?.valid) verdict = null; // problems stay in view while they are being put right
    page.draw();
  }

  function replace(changes) {
    generation++;
    restored = verdict = null;
    change(changes);
    area().focus();
  }

  async function discard() {
    if (await confirmed('Discard the unsaved text?', 'It cannot be brought back.', 'Discard it')) replace(stored);
  }

  const area = () => document.querySelector('[name=definition]');

  /** Returns the latest version under the name that a refusal quotes, if that was the refusal's cause. */
  async function rivalIn(error) {
    const [, quoted] = error.message.match(/^the latest version of (".*") is [1-9]/) ?? [];
    return quoted && (await get('workflows')).workflows.find((workflow) => workflow.name === JSON.parse(quoted));
  }

  /** Stores the text unless that would replace a version other than the one given. It then notes that one as the rival. */
  async function store(request, { name: known, latest }) {
    const send = (if_latest) => post('workflows', { ...request, if_latest, defined_by: 'web' });
    try {
      return await send(request.name === known ? latest : 0);
    } catch (error) {
      const found = await rivalIn(error);
      if (!found) throw error;
      if (found.name === known && found.latest === latest) return send(latest); // the name came from the file
      rival = found;
      return null;
    }
  }

  async function save(request, seen) {
    const sent = { text: draft.text, name: draft.name };
    saved = await store(request, seen);
    if (!saved) return '';
    stored = { ...stored, ...sent, seen: { name: saved.name, latest: saved.version } };
    restored = null;
    change({ seen: stored.seen });
    verdict = { valid: true, problems: saved.warnings };
    if (!saved.warnings.length && draft.text === sent.text) page.go(path`#/workflows/${saved.name}`);
    const isUnchanged = saved.name === seen.name && saved.version === seen.latest;
    return isUnchanged ? `Nothing has changed, so ${saved.name} stays at v${saved.version}` : `${saved.name} is stored as v${saved.version}`;
  }

  const onsubmit = page.act('define', async ({ submitter }) => {
    const seen = submitter?.value === 'anyway' ? rival : draft.seen;
    verdict = saved = rival = null;
    refuseAny([!draft.text.trim() && ['definition', 'Write or paste a workflow file, or use the example.']]);
    const request = { name: draft.name.trim() || undefined, definition: draft.text, based_on: name ? { name, version: draft.version } : undefined };
    try {
      if (submitter?.value !== 'check') return await save(request, seen);
      verdict = await post('validate', request);
    } catch (error) {
      if (error.problems?.length) verdict = { valid: false, problems: error.problems };
      else atField({ workflow: /workflow's name|needs a name|^the name / })(error);
    }
    return '';
  });

  function verdictNote() {
    const problems = verdict.problems ?? [];
    const tone = !verdict.valid ? 'failed' : problems.length ? 'suspended' : 'completed';
    return h('div.note', { class: tone, role: 'alert' },
      saved ? h('a', { href: pageOf(saved) }, `Stored as ${saved.name} v${saved.version}`) : verdict.valid && 'This workflow is valid.',
      problemList(problems, (line, column) => goToLine(area(), line, column)));
  }

  const rivalNote = () => h('div.note.suspended.stack', { role: 'alert' },
    h('p', null, h('b', null, 'Not saved. '), rival.name === name ? 'Someone else saved first: ' : 'This name is taken: ',
      h('a', { href: pageOf(rival), target: '_blank' }, `${rival.name} v${rival.version}`), ' was stored on ', dated(rival.defined_at),
      rival.defined_by && ` by ${rival.defined_by}`, '. If you save, new runs use your text, without the changes of that version.'),
    h('div', null, h('button', { value: 'anyway' }, `Save as v${rival.latest + 1} anyway`)));

  const restoredNote = () => h('p.note.running', null,
    'This is your unsaved text of ', dated(restored.at), restored.version && `, begun from v${restored.version}`, '. ',
    h('button.link', { type: 'button', onclick: discard }, 'Discard it'));

  function fields() {
    const fault = page.faults('define');
    const bound = (key) => ({ oninput: ({ target }) => change({ [key]: target.value }) });
    return h('div.stack', { key: generation },
      field(['Workflow file', h('small', null, 'YAML or JSON')],
        editor({ name: 'definition', 'aria-invalid': fault('definition') && 'true', ...bound('text') }, draft.text), null, fault('definition')),
      verdict && verdictNote(),
      field(['Name', h('small', null, 'optional')], input({ name: 'workflow', value: draft.name, ...bound('name') }),
        'By default, the name in the file.', fault('workflow')));
  }

  const title = name ? `Edit ${name}` : 'Define a workflow';
  const view = () => h('div.stack.narrow', null,
    heading(title, 'Saving under a name that exists adds a version. Runs keep the version that they began with.'),
    restored && restoredNote(),
    isOlder && h('p.note.suspended', null, `You are editing v${stored.version}, which is not the latest version. `,
      h('a', { href: path`#/workflows/${name}`, target: '_blank' }, 'See the latest')),
    h('form.card.body.stack', { onsubmit },
      fields(),
      !isKept && h('p.hint.attention', null, 'This browser does not keep unsaved text, so a reload would lose it.'),
      page.failure('define'),
      h('div.actions', null, h('button.primary', null, 'Save'), h('button', { value: 'check' }, 'Check only'),
        !draft.text.trim() && h('button', { type: 'button', onclick: () => replace({ text: EXAMPLE }) }, 'Use an example')),
      rival && rivalNote()));

  return { title, load, view, interval: () => 30_000 };
}
