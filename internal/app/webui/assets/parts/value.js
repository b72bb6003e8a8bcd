// Users' text and JSON, of any size. Laying out megabytes would freeze the
// page, so only the start is shown and the whole is a download.
import { h } from '../lib/dom.js';
import { clip, count } from '../lib/format.js';
import { indent } from '../lib/json.js';

const MOST = 20_000;

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function downloadButton(label, name, content) {
  return h('button.small', { type: 'button', onclick: () => download(name, content) }, label);
}

function block(label, shown, whole, extension) {
  return h('figure.value', null,
    h('figcaption', null, label),
    h('pre', { tabindex: 0, role: 'group', 'aria-label': label }, clip(shown, MOST)),
    shown.length > MOST && h('p.hint', null, `This is the start of ${count(whole.length)} characters. `,
      downloadButton('Download all', `${label.toLowerCase()}.${extension}`, whole)));
}

/** @param {import('../lib/json.js').JSONText} [json] */
export function jsonBlock(label, json) {
  return json !== undefined && block(label, indent(json, MOST), json, 'json');
}

export function textBlock(label, text, extension = 'txt') {
  return Boolean(text) && block(label, text, text, extension);
}
