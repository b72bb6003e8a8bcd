// Headings, and what a page says when it has nothing to show or something is wrong.
import { h } from '../lib/dom.js';

export function heading(title, subtitle, ...actions) {
  return h('div.heading', null,
    h('div', null, h('h1', null, title), h('div.subtitle', null, subtitle)),
    h('div.actions', null, actions));
}

export function card(title, aside, ...body) {
  return h('section.card', null, h('header', null, h('h2', null, title), aside), body);
}

export function empty(title, text, action) {
  return h('div.empty', null,
    h('svg', { viewBox: '0 0 64 24', width: 64, height: 24, 'aria-hidden': 'true' },
      h('path', { d: 'M2 7q7.5-7 15 0t15 0 15 0 15 0M2 17q7.5-7 15 0t15 0 15 0 15 0' })),
    h('h2', null, title), h('p', null, text), action);
}

/**
 * @param {import('../lib/api.js').Problem[]} problems
 * @param {(line: number, column?: number) => void} [goTo] makes each place a button
 */
export function problemList(problems, goTo) {
  const place = (line, column) => {
    const label = `Line ${line}${column ? `:${column}` : ''}`;
    return h('b', null, goTo ? h('button.link', { type: 'button', onclick: () => goTo(line, column) }, label) : label, ' ');
  };
  return h('ul.problems', null, problems.map(({ line, column, warning, message }) =>
    h('li', null, line > 0 && place(line, column), warning && 'Warning: ', message)));
}

/** @param {Error & {problems?: import('../lib/api.js').Problem[]}} [error] */
export function errorNote(error) {
  return error && h('div.note.failed', { role: 'alert' }, error.problems?.length ? problemList(error.problems) : error.message);
}
