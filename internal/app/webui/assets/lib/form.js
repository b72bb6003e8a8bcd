/** What is wrong with a form. Its message has what belongs to no field. */
export class FormError extends Error {
  /** @param {Iterable<[control: string, message: string]>} fields */
  constructor(fields, message = '') {
    super(message);
    this.fields = new Map(fields);
  }
}

/** Throws unless the list of a form's faults is empty. Entries that are false are left out. */
export function refuseAny(faults) {
  const found = faults.filter(Boolean);
  if (found.length) throw new FormError(found);
}

/** Returns a handler for a refused request, which moves the refusal to the first control whose pattern it matches. */
export const atField = (patterns) => (error) => {
  const [control] = Object.entries(patterns).find(([, pattern]) => pattern.test(error.message)) ?? [];
  throw control && [400, 409].includes(error.status) ? new FormError([[control, sentence(error.message)]]) : error;
};

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? '' : '.'}`;
