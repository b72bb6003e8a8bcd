// Where the user was on each entry of the browser's history. The browser cannot
// put that back itself, since a page is empty until its data has come.

/** @typedef {{scroll: number, link: string|null, unfolded: string[]}} Place */

/** @type {Map<number, Place>} */
const places = new Map();
let entry;

history.scrollRestoration = 'manual';

/** Notes where the user is, on the entry that is being left. */
export function leavePlace(unfolded) {
  places.set(entry, { scroll: scrollY, link: document.activeElement.closest('main a')?.getAttribute('href'), unfolded: [...unfolded] });
}

/** @returns {Place|undefined} where the user was, if the present entry has been seen before */
export function enterPlace() {
  entry = history.state?.entry ?? Math.random();
  history.replaceState({ ...history.state, entry }, '');
  return places.get(entry);
}

/** @param {Place} place */
export function returnTo({ scroll, link }) {
  [...document.querySelectorAll('main a')].find((a) => a.getAttribute('href') === link)?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}
