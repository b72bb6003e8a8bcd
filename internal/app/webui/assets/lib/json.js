// Users' values stay JSON text all the way from the server to the screen and
// back. JSON.parse would round 9007199254740993 and reorder numeric keys.

/** @typedef {string} JSONText */

const USERS_VALUES = new Set(['input', 'inputs', 'output', 'outputs', 'context', 'data', 'payload', 'input_schema']);

/** Returns the index of the quote that closes the string opened at start. */
function closingQuote(text, start) {
  let i = start + 1;
  while (i < text.length && text[i] !== '"') i += text[i] === '\\' ? 2 : 1;
  return i;
}

/**
 * Splits a valid array into its items, or an object into keys and values in turn.
 * @param {JSONText} text
 * @returns {JSONText[]}
 */
export function items(text) {
  const parts = [];
  for (let i = 0, depth = 0, start = 0; i < text.length; i++) {
    const c = text[i];
    if (c === '"') i = closingQuote(text, i);
    else if (c === '{' || c === '[') {
      if (depth++ === 0) start = i + 1;
    } else if (c === '}' || c === ']' ? --depth === 0 : depth === 1 && (c === ',' || c === ':')) {
      parts.push(text.slice(start, i).trim());
      start = i + 1;
    }
  }
  return parts.filter(Boolean);
}

/**
 * Returns the members of an object, or none for any other value.
 * @param {JSONText} [text]
 * @returns {Map<string, JSONText>}
 */
export function members(text) {
  const parts = text?.trimStart().startsWith('{') ? items(text) : [];
  const found = new Map();
  for (let i = 0; i < parts.length; i += 2) found.set(JSON.parse(parts[i]), parts[i + 1]);
  return found;
}

/**
 * Decodes an answer of the API, leaving users' values as text. A null one is left out.
 * @param {JSONText} text
 */
export function parse(text) {
  if (text.startsWith('[')) return items(text).map(parse);
  if (!text.startsWith('{')) return JSON.parse(text);
  const decoded = {};
  for (const [key, value] of members(text)) {
    if (key === 'labels') decoded[key] = JSON.parse(value);
    else if (!USERS_VALUES.has(key)) decoded[key] = parse(value);
    else if (value !== 'null') decoded[key] = value;
  }
  return decoded;
}

/**
 * Joins members into an object, without those that have no value.
 * @param {[string, JSONText|undefined][]} entries
 * @returns {JSONText}
 */
export function object(entries) {
  const present = entries.filter(([, value]) => value !== undefined);
  return `{${present.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(',')}}`;
}

/** Encodes a request for the API, whose users' values are JSON text already. */
export function stringify(request) {
  return object(Object.entries(request).map(([key, value]) => [key, USERS_VALUES.has(key) ? value : JSON.stringify(value)]));
}

/**
 * Returns what a user typed if it is JSON, and undefined if it is blank.
 * @param {string} text
 * @param {string} field names the field in the error
 * @returns {JSONText|undefined}
 */
export function checked(text, field) {
  if (!text.trim()) return undefined;
  try {
    JSON.parse(text);
  } catch (error) {
    const [place] = error.message.match(/line \d+ column \d+/) ?? [];
    throw new Error(`${field} must be JSON, with text in double quotes and every bracket closed.${place ? ` Look at ${place}.` : ''}`);
  }
  return text.trim();
}

/**
 * Drops the escapes that JSON does not need, such as Go's for < and &.
 * @param {JSONText} text
 */
export function unescaped(text) {
  // Control characters, the quote and the backslash stay escaped, and so does whatever is beyond ASCII.
  return text.replace(/\\(?:u00(?!22|5c)([2-7][\da-f])|.)/gi, (escape, hex) => (hex ? String.fromCharCode(parseInt(hex, 16)) : escape));
}

/**
 * Indents text, and stops once the result is longer than limit.
 * @param {JSONText} text
 */
export function indent(text, limit = Infinity) {
  let out = '';
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(depth)}`;
  for (let i = 0; i < text.length && out.length <= limit; i++) {
    const c = text[i];
    if (c === '"') {
      const start = i;
      i = closingQuote(text, start);
      out += unescaped(text.slice(start, i + 1));
    } else if (c === '{' || c === '[') {
      if ('}]'.includes(text[i + 1])) out += c + text[++i];
      else {
        depth++;
        out += c + newLine();
      }
    } else if (c === '}' || c === ']') {
      depth--;
      out += newLine() + c;
    } else if (c === ',') out += c + newLine();
    else if (c === ':') out += ': ';
    else out += c.trim();
  }
  return out;
}
