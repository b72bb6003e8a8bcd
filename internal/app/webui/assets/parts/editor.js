// A text area with line numbers. Its lines do not wrap, so the numbers need no measuring.
import { h } from '../lib/dom.js';
import { codeArea } from './controls.js';

/**
 * @param {object} props are those of the text area
 * @param {string} text is what it holds now
 */
export function editor(props, text) {
  const numbers = text.split('\n').map((_, i) => i + 1).join('\n');
  const onscroll = ({ target }) => {
    target.previousElementSibling.firstElementChild.style.translate = `0 ${-target.scrollTop}px`;
  };
  return h('div.editor', null,
    h('div.gutter', { 'aria-hidden': 'true' }, h('div', null, numbers)),
    codeArea({ rows: 20, wrap: 'off', onscroll, ...props }, text));
}

/** Selects a line from a column on, and brings it into view. Both count from 1. */
export function goToLine(area, line, column = 1) {
  const lines = area.value.split('\n');
  const index = Math.min(line, lines.length) - 1;
  const start = lines.slice(0, index).reduce((sum, { length }) => sum + length + 1, 0);
  const before = [...lines[index]].slice(0, column - 1).join('');
  area.focus({ preventScroll: true });
  area.setSelectionRange(start + before.length, start + lines[index].length);
  area.scrollTop = index * parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2;
  area.scrollIntoView({ block: 'nearest' });
}
