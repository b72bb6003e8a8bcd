import { h } from '../lib/dom.js';
import { keep, recall } from '../lib/storage.js';

const KEY = 'millrace-theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;

root.style.colorScheme = recall(KEY) ?? '';

/** Switches between the system's theme and the other one. */
export function themeButton() {
  const onclick = () => {
    const system = systemIsDark.matches ? 'dark' : 'light';
    const next = (root.style.colorScheme || system) === 'dark' ? 'light' : 'dark';
    root.style.colorScheme = next === system ? '' : next;
    keep(KEY, root.style.colorScheme);
  };
  const label = 'Switch between light and dark';
  return h('button.theme', { onclick, title: label, 'aria-label': label },
    h('svg.icon', { viewBox: '0 0 16 16', 'aria-hidden': 'true' },
      h('circle', { cx: 8, cy: 8, r: 6.5 }), h('path', { d: 'M8 1.5a6.5 6.5 0 0 1 0 13z', fill: 'currentColor' })));
}
