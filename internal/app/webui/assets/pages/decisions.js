import { getFirstFound, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { cursorPager } from '../parts/controls.js';
import { DecisionBoard } from '../parts/decision.js';
import { empty, heading } from '../parts/notes.js';

const MOST_CARDS = 100;

/**
 * The decisions that runs are waiting for.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function decisionsPage(page) {
  let board, before, next;

  async function load(signal) {
    const wanted = page.query.before ?? '';
    const found = await getFirstFound('decisions', { before: wanted, limit: 50 }, signal);
    if (wanted !== before) board = new DecisionBoard(page, MOST_CARDS);
    before = wanted;
    await board.setPage(found.decisions, signal);
    next = found.next;
  }

  function nothing() {
    if (!before && !next) return ['Nothing to decide', 'When a run needs an answer, its question appears here.'];
    const others = before && next ? 'Newer and older' : before ? 'Newer' : 'Older';
    return ['None waiting on this page', `${others} runs may still be waiting for an answer.`];
  }

  const origin = ({ run, workflow }) => h('span', null, `in ${workflow}, run `, h('a', { href: path`#/runs/${run}` }, h('code', null, run)));
  const view = () => h('div.stack.narrow', { key: before },
    heading('Decisions', 'Questions that runs are waiting on. New ones are added at the end, and answered ones stay until you leave.'),
    board.view(origin),
    board.open === 0 && h('section.card', null, empty(...nothing())),
    cursorPager(page, next));

  return { title: 'Decisions', load, view };
}
