// The server's messages are written for every way in. These put them into the words of the pages.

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

const SCHEMA_FAULTS = [
  [/^missing propert(?:y|ies) (.*)$/, 'must have $1'],
  [/^additional propert(?:y|ies) (.*) not allowed$/, 'cannot have $1'],
  [/^value must be /, 'must be '],
];

/** Says in plain words how a value fails its JSON Schema. */
export function plainFault(subject, fault) {
  const words = reword(SCHEMA_FAULTS, fault);
  return `${subject}${/^(must|cannot) /.test(words) ? '' : ':'} ${words}${/[.?]$/.test(words) ? '' : '.'}`;
}
