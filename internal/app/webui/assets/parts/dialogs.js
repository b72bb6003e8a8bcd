import { h, patch } from '../lib/dom.js';
import { clip } from '../lib/format.js';

let toastTimer;

/** Says for a few seconds what has just been done. No text takes the last one away. */
export function toast(text) {
  const region = document.getElementById('toast');
  patch(region, text && h('p', null, clip(text, 300)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(region), 5000);
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb is the label of the button that goes ahead
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  const dialog = document.body.appendChild(document.createElement('dialog'));
  dialog.setAttribute('aria-label', question);
  patch(dialog, h('form', { method: 'dialog' },
    h('h2', null, question), h('p', null, consequence),
    h('div.actions', null, h('button', null, 'Go back'), h('button.danger', { value: 'yes' }, verb))));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === 'yes');
    };
  });
}
