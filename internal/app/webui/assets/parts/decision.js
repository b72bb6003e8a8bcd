import { path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { relative } from '../lib/format.js';
import { field, input } from './controls.js';
import { badge } from './status.js';
import { jsonBlock, textBlock } from './value.js';

const LONGEST_HEADLINE = 600;

/**
 * A question, with a button for each option or a field for a free answer.
 * @param {import('../lib/page.js').Page} page
 * @param {{run: string, step: string, prompt: string, options: {id: string, description: string}[],
 *   data?: string, target_agent?: string, fallback?: string, deadline?: string}} decision
 * @param {import('../lib/dom.js').Content} [origin] says which run asks
 */
export function decisionCard(page, decision, origin) {
  const { run, step, prompt, data, deadline, fallback } = decision;
  const options = decision.options ?? [];
  const key = JSON.stringify(['decide', run, step]);
  const onsubmit = page.act(key, async ({ target, submitter }) => {
    const choice = options.length ? submitter.value : target.elements.answer.value;
    await post(path`runs/${run}/decide`, { step, choice, reasoning: target.elements.reason.value, decided_by: 'web' });
    return `Answered ${step}: ${choice}`;
  });
  // Enter would press the first option, which the user has not chosen.
  const onkeydown = (event) => {
    if (event.key === 'Enter' && options.length) event.preventDefault();
  };
  const option = ({ id, description }) => h('button.option', { key: id, value: id }, h('b', null, id), description && h('span', null, description));
  return h('form.card.decision', { key, onsubmit, 'aria-label': `Decision ${step}` },
    h('div.body.stack', null,
      h('div.facts', null, badge('suspended', 'decision'), h('code', null, step), origin,
        decision.target_agent && h('span', null, `for ${decision.target_agent}`),
        deadline && h('span', null, fallback ? ['falls back to ', h('code', null, fallback), ' '] : 'times out ', relative(deadline))),
      prompt.length > LONGEST_HEADLINE ? textBlock('Question', prompt) : h('h2.prompt', null, prompt.trim() || 'What should happen next?'),
      data !== '{}' && jsonBlock('Data', data),
      !options.length && field('Your answer', h('textarea', { name: 'answer', rows: 2, required: true })),
      field(['Reason', h('small', null, 'optional')], input({ name: 'reason', spellcheck: 'true', onkeydown })),
      page.failure(key),
      h('div.options', null, options.length ? options.map(option) : h('button.primary', null, 'Send answer'))));
}
