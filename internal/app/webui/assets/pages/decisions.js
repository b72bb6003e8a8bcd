import { get, path, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { cursorPager } from '../parts/controls.js';
import { decisionCard } from '../parts/decision.js';
import { empty, heading } from '../parts/notes.js';

const MOST_CARDS = 100;
const MOST_REQUESTS = 10;

/**
 * The decisions that runs are waiting for.
 * @param {import('../lib/page.js').Page} page
 * @returns {import('../lib/page.js').Screen}
 */
export function decisionsPage(page) {
  let list;

  // The server looks through a number of runs at a time, and none of them may be asking.
  async function load(signal) {
    let found = { decisions: [], next: page.query.before };
    for (let i = 0; i < MOST_REQUESTS; i++) {
      found = await get(withQuery('decisions', { before: found.next, limit: 50 }), signal);
      if (found.decisions.length || !found.next) break;
    }
    list = found;
  }

  function view() {
    const { decisions, next } = list;
    const origin = ({ run, workflow }) => h('span', null, `in ${workflow}, run `, h('a', { href: path`#/runs/${run}` }, h('code', null, run)));
    const nothing = next
      ? empty('None among these runs', 'Older runs may still be waiting for an answer.')
      : empty('Nothing to decide', 'When a run needs an answer, its question appears here.');
    return h('div.stack.narrow', null,
      heading('Decisions', 'Questions that runs are waiting on. A run goes on as soon as it has its answer.'),
      decisions.length === 0 && h('section.card', null, nothing),
      decisions.slice(0, MOST_CARDS).map((decision) => decisionCard(page, decision, origin(decision))),
      decisions.length > MOST_CARDS && h('p.hint', null, `${count(decisions.length - MOST_CARDS)} more will appear as these are answered.`),
      cursorPager(page, next));
  }

  return { title: 'Decisions', load, view };
}
