// Form fields, tables and paging.
import { h } from '../lib/dom.js';

/** @param {string} [fault] says what is wrong with the control's value */
export function field(label, control, hint, fault) {
  const marked = fault ? { ...control, props: { ...control.props, 'aria-invalid': 'true' } } : control;
  return h('label.field', null, h('span.name', null, label), marked,
    fault && h('span.fault', { role: 'alert' }, fault), hint && h('span.hint', null, hint));
}

/** A one-line input that a phone's keyboard does not correct. */
export function input(props) {
  return h('input', { type: 'text', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...props });
}

export function codeArea(props, text) {
  const rows = Math.min(Math.max(text?.split('\n').length ?? 0, 3), 12);
  return h('textarea.mono', { rows, autocapitalize: 'off', spellcheck: 'false', ...props }, text);
}

export function checkbox(label, props) {
  return h('label.check', null, h('input', { type: 'checkbox', ...props }), label);
}

/** @param {[value: string, label: string][]} options */
export function select(props, options, chosen) {
  return h('select', props, options.map(([value, label]) => h('option', { key: value, value, selected: value === chosen }, label)));
}

/** Stands in a cell that has no value. A phone leaves the cell out. */
export const none = h('span.none', null, '–');

/**
 * A table that becomes a list of cards on a phone, where each cell shows its column's name.
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string|number} keyOf
 * @param {[name: string, cell: (row: T) => import('../lib/dom.js').Content, classes?: string][]} columns
 */
export function table(rows, keyOf, columns) {
  return h('table', null,
    h('thead', null, h('tr', null, columns.map(([name, , classes]) => h('th', { scope: 'col', class: classes }, name)))),
    h('tbody', null, rows.map((row) => h('tr', { key: keyOf(row) },
      columns.map(([name, cell, classes]) => h('td', { class: classes, 'data-label': name }, cell(row)))))));
}

/**
 * Buttons that turn pages. One with no action is dimmed but keeps the focus.
 * @param {import('../lib/dom.js').Content} position
 * @param {Record<string, (() => void)|false|undefined>} buttons by label
 */
export function pager(position, buttons) {
  return Object.values(buttons).some(Boolean) && h('div.pager', null, h('span.hint', null, position),
    Object.entries(buttons).map(([label, go]) => h('button.small', { onclick: go || null, 'aria-disabled': String(!go) }, label)));
}

/** Pages through a list that the API gives newest first, by `before` and `next`. */
export function cursorPager(page, next) {
  const { trail, query: { before = '' } } = page;
  const turn = (to, trail) => () => page.setQuery({ before: to }, { trail }).then(() => scrollTo(0, 0));
  // An address that was shared has no trail, so the newer page is the first.
  return pager('', {
    Newest: before && turn('', []),
    Newer: before && turn(trail.at(-1) ?? '', trail.slice(0, -1)),
    Older: next && turn(next, [...trail, before]),
  });
}
