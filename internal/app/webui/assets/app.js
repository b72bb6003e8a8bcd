// The shell around the pages: routes, navigation and the state of the connection.
import { get } from './lib/api.js';
import { h, patch } from './lib/dom.js';
import { Page } from './lib/page.js';
import { Poll } from './lib/poll.js';
import { decisionsPage } from './pages/decisions.js';
import { definePage } from './pages/define.js';
import { runPage } from './pages/run.js';
import { runsPage } from './pages/runs.js';
import { schedulesPage } from './pages/schedules.js';
import { workflowPage } from './pages/workflow.js';
import { workflowsPage } from './pages/workflows.js';
import { empty } from './parts/notes.js';
import { themeButton } from './parts/theme.js';

const SECTIONS = ['Runs', 'Decisions', 'Workflows', 'Schedules'];
const ROUTES = [
  [/^(?:#\/?|#\/runs)?$/, 'Runs', runsPage],
  [/^#\/runs\/(.+)$/, 'Runs', runPage],
  [/^#\/decisions$/, 'Decisions', decisionsPage],
  [/^#\/workflows$/, 'Workflows', workflowsPage],
  [/^#\/workflows\/(.+)$/, 'Workflows', workflowPage],
  [/^#\/define$/, 'Workflows', definePage],
  [/^#\/schedules$/, 'Schedules', schedulesPage],
  [/^/, '', () => ({ title: 'Not found', view: () => empty('Not found', 'There is no page at this address.') })],
];

const main = document.getElementById('main');
let page, section;
let waiting = '';

function drawHeader() {
  const link = (name) =>
    h('a', { href: `#/${name.toLowerCase()}`, 'aria-current': name === section && 'page' },
      name, name === 'Decisions' && waiting && h('span.count', { title: 'waiting for an answer' }, waiting));
  patch(document.getElementById('top'),
    h('button.skip', { onclick: () => main.focus() }, 'Skip to content'),
    h('a.brand', { href: '#/runs' }, h('img', { src: 'assets/wheel.svg', alt: '', width: 26, height: 26 }), 'Millrace'),
    h('nav', { 'aria-label': 'Sections' }, SECTIONS.map(link)),
    themeButton());
}

/** Shows an error that concerns every page, and reports whether this was one. */
function connection(error) {
  let notice;
  if (error?.status === 401) {
    notice = h('p', null, h('strong', null, 'You are signed out. '), 'This page is no longer updated. ',
      h('a', { href: './', target: '_blank' }, 'Sign in from a new tab'), ', and it will carry on.');
  } else if ([0, 502, 504].includes(error?.status)) {
    notice = h('p', null, h('strong', null, 'Connection lost. '), 'What you see may be out of date. Trying again…');
  }
  patch(document.getElementById('connection'), notice);
  document.body.classList.toggle('offline', Boolean(notice));
  return Boolean(notice);
}

const badge = new Poll(async (signal) => {
  const { decisions, next } = await get('decisions?limit=50', signal);
  waiting = decisions.length ? `${decisions.length}${next ? '+' : ''}` : '';
}, drawHeader, () => 5000);

function decoded(part = '') {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // typed by hand, with a bare percent sign
  }
}

function route() {
  const [path] = location.hash.split('?');
  const [pattern, name, open] = ROUTES.find(([candidate]) => candidate.test(path));
  page?.close();
  section = name;
  page = new Page(location.hash, (opened) => open(opened, decoded(path.match(pattern)[1])), { connection, changed: () => badge.now() });
  drawHeader();
  badge.now();
}

addEventListener('hashchange', () => {
  document.querySelector('dialog')?.close();
  route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
if (!location.hash) history.replaceState(null, '', '#/runs');
route();
