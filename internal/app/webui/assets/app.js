// The shell around the pages: routes, navigation and the state of the connection.
import { get, signOut } from './lib/api.js';
import { h, patch } from './lib/dom.js';
import { Page } from './lib/page.js';
import { Poll } from './lib/poll.js';
import { agentsPage } from './pages/agents.js';
import { decisionsPage } from './pages/decisions.js';
import { definePage } from './pages/define.js';
import { eventsPage } from './pages/events.js';
import { runPage } from './pages/run.js';
import { runsPage } from './pages/runs.js';
import { schedulesPage } from './pages/schedules.js';
import { workflowPage } from './pages/workflow.js';
import { workflowsPage } from './pages/workflows.js';
import { reportConnection, watchConnection } from './parts/connection.js';
import { toast } from './parts/dialogs.js';
import { empty } from './parts/notes.js';
import { themeButton } from './parts/theme.js';

const SECTIONS = ['Runs', 'Decisions', 'Workflows', 'Schedules', 'Agents', 'Events'];
const ROUTES = [
  [/^(?:#\/?|#\/runs)?$/, 'Runs', runsPage],
  [/^#\/runs\/(.+)$/, 'Runs', runPage],
  [/^#\/decisions$/, 'Decisions', decisionsPage],
  [/^#\/workflows$/, 'Workflows', workflowsPage],
  [/^#\/workflows\/(.+)$/, 'Workflows', workflowPage],
  [/^#\/define$/, 'Workflows', definePage],
  [/^#\/schedules$/, 'Schedules', schedulesPage],
  [/^#\/agents$/, 'Agents', agentsPage],
  [/^#\/events$/, 'Events', eventsPage],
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
    themeButton(),
    h('button.quiet', { onclick: leave }, 'Sign out'));
}

function leave() {
  signOut().then(() => location.reload(), (error) => (error.status === 401 ? location.reload() : toast(error.message)));
}

const badge = new Poll(async (signal) => {
  const { decisions, next } = await get('decisions?limit=50', signal);
  waiting = decisions.length ? `${decisions.length}${next ? '+' : ''}` : '';
}, (error) => {
  // A page such as the editor asks nothing of its own that would show this.
  reportConnection('session', error?.status === 401 ? error : null);
  drawHeader();
}, () => 5000);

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
  page = new Page(location.hash, (opened) => open(opened, decoded(path.match(pattern)[1])), () => badge.now());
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
watchConnection(() => page.refresh());
