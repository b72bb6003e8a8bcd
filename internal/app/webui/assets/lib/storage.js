// What the browser keeps between visits. If it refuses to, that lasts as long as the tab.
const refused = new Map();

/** @returns {string|null} */
export function recall(key) {
  if (refused.has(key)) return refused.get(key);
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

/**
 * Stores a text, or forgets it given null. Reports whether that will outlast a reload.
 * @param {string|null} text
 */
export function keep(key, text) {
  try {
    if (text === null) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
    refused.delete(key);
    return true;
  } catch {
    refused.set(key, text);
    return false;
  }
}
