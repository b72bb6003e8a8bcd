// Decisions as cards. A click on one cannot be taken back, so a card keeps its
// place and its size for as long as the page is open, whatever becomes of it.
import { get, path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip, count, dated } from '../lib/format.js';
import { SETTLING } from '../lib/page.js';
import { field, input } from './controls.js';
import { badge } from './status.js';
import { jsonBlock, textBlock } from './value.js';

/**
 * @typedef {{run: string, workflow?: string, step: string, prompt: string, options: {id: string, description: string}[],
 *   data?: string, target_agent?: string, fallback?: string, deadline?: string}} Decision
 * @typedef {object} Card
 * @property {number} key
 * @property {Decision} decision
 * @property {string} [choice] is the answer that was given here
 * @property {boolean} [gone] says that the server no longer lists it
 * @property {{answer?: object, error?: string}} [ended] is its step, once that has been asked what became of it
 * @property {boolean} [fresh] says that it has only just appeared, perhaps under a click meant for something else
 * @property {number} [checked] is when its run was last asked about it
 */

const LONGEST_HEADLINE = 600;
const PAGES_NAME = 'web';
const CHECKS_AT_A_TIME = 5;

// A step that is retried may ask another question under the same name.
const identity = ({ run, step, prompt, data, options, deadline }) => JSON.stringify([run, step, prompt, data, options, deadline]);
const isOpen = (card) => !card.gone && card.choice === undefined;

export class DecisionBoard {
  #page;
  #mostOpen;
  /** @type {Card[]} */
  #cards = [];
  #loaded = false;
  #heldBack = 0;

  /**
   * @param {import('../lib/page.js').Page} page
   * @param {number} mostOpen
   */
  constructor(page, mostOpen) {
    this.#page = page;
    this.#mostOpen = mostOpen;
  }

  get size() {
    return this.#cards.length;
  }

  get open() {
    return this.#cards.filter(isOpen).length;
  }

  /** Takes all the decisions that are waiting. */
  set(decisions) {
    for (const card of this.#missingFrom(decisions)) card.gone = true;
    this.#append(decisions);
  }

  /** Takes one page of them. A card may be missing only because newer runs have pushed it off, so its run is asked. */
  async setPage(decisions, signal) {
    const due = this.#missingFrom(decisions).sort((a, b) => (a.checked ?? 0) - (b.checked ?? 0));
    await Promise.all(due.slice(0, CHECKS_AT_A_TIME).map(async (card) => {
      card.checked = Date.now();
      card.gone = !isOpen(card) || !(await isWaiting(card.decision, signal));
    }));
    this.#append(decisions);
    await this.learnOutcomes(signal);
  }

  /** Finds out who has answered the cards that were closed elsewhere. */
  async learnOutcomes(signal) {
    const unknown = this.#cards.filter((card) => card.gone && card.choice === undefined && !card.ended);
    await Promise.all(unknown.slice(0, CHECKS_AT_A_TIME).map(async (card) => {
      card.ended = await stepOf(card.decision, signal);
    }));
  }

  #missingFrom(decisions) {
    const listed = new Set(decisions.map(identity));
    return this.#cards.filter((card) => !card.gone && !listed.has(identity(card.decision)));
  }

  #append(decisions) {
    const shown = new Set(this.#cards.filter((card) => !card.gone).map((card) => identity(card.decision)));
    const unseen = decisions.filter((decision) => !shown.has(identity(decision)));
    const added = unseen.slice(0, this.#mostOpen - this.open).map((decision, i) => ({ key: this.size + i, decision, fresh: this.#loaded }));
    this.#cards.push(...added);
    this.#heldBack = unseen.length - added.length;
    this.#loaded = true;
    if (!added.length) return;
    setTimeout(() => {
      for (const card of added) card.fresh = false;
      this.#page.draw();
    }, SETTLING);
  }

  /** @param {(decision: Decision) => import('../lib/dom.js').Content} [origin] says which run asks */
  view(origin) {
    return this.size > 0 && h('div.stack', null,
      this.#cards.map((card) => decisionCard(this.#page, card, origin?.(card.decision))),
      this.#heldBack > 0 && h('p.hint', null, `${count(this.#heldBack)} more will appear below as these are answered.`));
  }
}

async function isWaiting(decision, signal) {
  try {
    const { decisions } = await get(path`runs/${decision.run}?steps_limit=0`, signal);
    return decisions.some((other) => identity({ ...other, run: decision.run }) === identity(decision));
  } catch (error) {
    if (error.status === 404) return false;
    throw error;
  }
}

async function stepOf({ run, step }, signal) {
  try {
    return await get(path`runs/${run}/steps/${step}`, signal);
  } catch (error) {
    if (error.status === 404) return {};
    throw error;
  }
}

function credit({ choice, decided_by, timed_out }) {
  const chosen = `“${clip(choice, 200)}”`;
  if (timed_out) return `Nobody answered in time, so it fell back to ${chosen}.`;
  if (decided_by === PAGES_NAME) return `Someone answered ${chosen} on these pages.`;
  return `${decided_by ? clip(decided_by, 100) : 'Someone who gave no name'} answered ${chosen}.`;
}

/** What a decision that has ended asked, and what it was told. */
export function answeredQuestion({ question, answer }) {
  return Boolean(question) && h('div.stack.answered', null,
    textBlock('Question', question.prompt),
    question.data !== '{}' && jsonBlock('Data', question.data),
    answer && h('p', null, h('b', null, credit(answer)), answer.reasoning && ` The reason: ${clip(answer.reasoning, 2000)}`));
}

/** @param {Card} card */
function decisionCard(page, card, origin) {
  const { run, step, prompt, data, deadline, fallback, target_agent } = card.decision;
  const options = card.decision.options ?? [];
  const action = `decide ${card.key}`;
  const locked = !isOpen(card) || card.fresh;
  const answer = page.act(action, async ({ target, submitter }) => {
    const choice = options.length ? submitter.value : target.elements.answer.value.trim();
    if (!choice) throw new Error('Write an answer first.');
    await post(path`runs/${run}/decide`, { step, choice, reasoning: target.elements.reason.value.trim(), decided_by: PAGES_NAME });
    card.choice = choice;
    return `Answered ${step} of run ${run}: ${choice}`;
  });
  const onsubmit = (event) => (locked ? event.preventDefault() : answer(event));
  // Enter would press the first option, which the user has not chosen.
  const onkeydown = (event) => {
    if (event.key === 'Enter' && options.length) event.preventDefault();
  };
  // Unlike a disabled button, these keep the keyboard's focus.
  const state = { 'aria-disabled': String(Boolean(locked)) };
  const option = ({ id, description }) => h('button.option', { ...state, key: id, value: id, class: id === (card.choice ?? card.ended?.answer?.choice) && 'chosen' },
    h('b', null, id), description && h('span', null, description));
  const readonly = !isOpen(card);
  return h('form.card.decision', { key: card.key, onsubmit, class: readonly && 'closed', 'aria-busy': card.fresh && 'true', 'aria-label': `Decision ${step} of run ${run}` },
    h('div.body.stack', null,
      h('div.facts', null, h('code', null, step), origin,
        target_agent && h('span', null, `for ${target_agent}`),
        deadline && h('span', null, fallback ? ['falls back to ', h('code', null, fallback)] : 'times out', ' on ', dated(deadline))),
      prompt.length > LONGEST_HEADLINE ? textBlock('Question', prompt) : h('h2.prompt', null, prompt.trim() || 'What should happen next?'),
      data !== '{}' && jsonBlock('Data', data),
      !options.length && field('Your answer', h('textarea', { name: 'answer', rows: 2, readonly })),
      field(['Reason', h('small', null, 'optional')], input({ name: 'reason', spellcheck: 'true', onkeydown, readonly })),
      h('div.options', null, options.length ? options.map(option) : h('button.primary', state, 'Send answer')),
      h('div.outcome', { role: 'status' }, outcome(card, page.errorOf(action)))));
}

/** What has become of a card. The style sheet gives this a fixed height. */
function outcome(card, error) {
  const line = (status, label, text) => [badge(status, label), h('span', { class: error && 'attention' }, text)];
  if (card.choice !== undefined) return line('completed', 'answered', `You answered “${clip(card.choice, 200)}”.`);
  const { answer, error: failure } = card.ended ?? {};
  if (answer) {
    const text = `${error?.status === 409 ? 'Yours came too late. ' : ''}${credit(answer)}`;
    return answer.timed_out ? line('suspended', 'timed out', text) : line('completed', 'answered', text);
  }
  if (card.gone) return line('cancelled', 'closed', error?.message ?? failure ?? 'It no longer waits for an answer.');
  return line('suspended', 'waiting', error?.message);
}
