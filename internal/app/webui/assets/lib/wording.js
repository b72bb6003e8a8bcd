// The server's messages are written for every way in. These put them into the words of the pages.
import { plural } from './format.js';

const FRESH = '“Retry from scratch”';
const UPDATE = '“Retry with the edits”';
const FROM = '“Run again from here”';

// Whole phrases only, since a message may hold the output of a user's command.
const ADVICE = [
  [/start the step afresh with retry --fresh|start afresh \(--fresh on the command line\)|(?<=, or |; )start afresh/g, `press ${FRESH}`],
  [/retry without --fresh/g, 'press “Retry”'],
  [/(?<=all that depends on it: )retry --update --from .*/g, `press ${UPDATE}`],
  [/retry --update(?= goes on)/g, UPDATE],
  [/retry \(with --update if it was in the workflow file\)/g, `retry (with ${UPDATE} if it was in the workflow file)`],
  [/(?<=with )retry --from STEP/g, `${FROM} in the step’s row`],
  [/retry --from(?= would)/g, FROM],
  [/give that separately, as tz/g, 'put that into the field “Time zone”'],
  [/give "name", or put one into the file/g, 'fill in the field “Name”, or put one into the file'],
];

const reword = (rules, text) => rules.reduce((result, [pattern, words]) => result.replace(pattern, words), text);

/** Has a message name the page's buttons and fields in place of flags. */
export const forPage = (message = '') => reword(ADVICE, message);

export const advisesFreshRetry = (message) => forPage(message).includes(FRESH);

const TYPES = { string: 'text', integer: 'a whole number', number: 'a number', boolean: 'true or false', array: 'a list', object: 'a map', null: 'empty' };
const FORMATS = {
  date: 'a date, such as 2026-03-01', 'date-time': 'a date and time, such as 2026-03-01T06:00:00Z', time: 'a time, such as 06:00:00Z',
  email: 'an email address', uri: 'a URL, such as https://example.com', uuid: 'a UUID', duration: 'a duration, such as PT15M',
};
const COUNTED = { Length: 'character', Items: 'item', Properties: 'key' };
const typesIn = (list) => list.split(' or ').map((type) => TYPES[type] ?? type).join(' or ');

const SCHEMA_FAULTS = [
  [/^(min|max)(Length|Items|Properties): got ([\d,]+), want ([\d,]+)$/, (_, end, what, got, want) =>
    `must have at ${end === 'min' ? 'least' : 'most'} ${plural(Number(want.replaceAll(',', '')), COUNTED[what])}, not ${got}`],
  [/^multipleOf: got .*, want (.*)$/, 'must be a multiple of $1'],
  [/^got (\w+), want ([\w ]+)$/, (_, got, want) => `must be ${typesIn(want)}, not ${typesIn(got)}`],
  [/^'.*' does not match pattern '(.*)'$/, 'must match the pattern $1'],
  [/^'.*' is not valid ([\w-]+)(:.*)?$/, (_, format) => `must be ${FORMATS[format] ?? `a valid ${format}`}`],
  [/^missing propert(?:y|ies) (.*)$/, 'must have $1'],
  [/^additional propert(?:y|ies) (.*) not allowed$/, 'cannot have $1'],
  [/^value must be /, 'must be '],
];

/** Says in plain words how a value fails its JSON Schema. */
export function plainFault(subject, fault) {
  const words = reword(SCHEMA_FAULTS, fault);
  return `${subject}${/^(must|cannot) /.test(words) ? '' : ':'} ${words}${/[.?]$/.test(words) ? '' : '.'}`;
}
