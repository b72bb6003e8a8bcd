// A form for a workflow's inputs, made from their JSON Schema. Values are JSON
// text throughout, so that a number keeps its digits.
import { h } from '../lib/dom.js';
import { FormError, refuseAny } from '../lib/form.js';
import { checked, indent, items, members, object } from '../lib/json.js';
import { plainFault } from '../lib/wording.js';
import { checkbox, codeArea, field, input, select } from './controls.js';

/**
 * @typedef {import('../lib/json.js').JSONText} JSONText
 * @typedef {{name: string, type?: string, description?: string, required: boolean, byDefault?: JSONText, choices?: JSONText[]}} Input
 * @typedef {object} Editor
 * @property {string} [trait] says in plain words what it takes
 * @property {(it: Input, value: JSONText) => boolean} holds reports whether it can show a value
 * @property {(it: Input, props: object, value?: JSONText) => import('../lib/dom.js').View} control
 * @property {(it: Input, element: HTMLInputElement) => JSONText|undefined} read throws if the text is not valid
 */

const WHOLE = 'all-inputs';
const BOOLEANS = ['true', 'false'];

const plain = (json) => (json?.startsWith('"') ? JSON.parse(json) : json);
const same = (a, b) => a !== undefined && b !== undefined && indent(a) === indent(b);

const numberEditor = (trait, pattern, examples) => ({
  trait,
  holds: (it, value) => pattern.test(value),
  control: (it, props, value) => input({ ...props, value, placeholder: it.byDefault }),
  read(it, element) {
    const value = element.value.trim();
    if (value && !pattern.test(value)) throw new Error(`${it.name} must be a ${trait}, such as ${examples}.`);
    return value || undefined;
  },
});

/** @type {Editor} */
const text = {
  trait: 'text',
  holds: (it, value) => value.startsWith('"'),
  control: (it, props, value) => input({ ...props, value: plain(value) }),
  read: (it, { value }) => (value || it.byDefault ? JSON.stringify(value) : undefined),
};

/** @type {Record<string, Editor>} */
const EDITORS = {
  text,
  lines: { ...text, control: (it, props, value) => codeArea(props, plain(value)) },
  integer: numberEditor('whole number', /^-?(0|[1-9]\d*)$/, '42'),
  number: numberEditor('number', /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/, '42 or 0.5'),
  choice: {
    holds: (it, value) => (it.choices ?? BOOLEANS).some((json) => same(json, value)),
    control(it, props, value) {
      const options = (it.choices ?? BOOLEANS).map((json) => [json, plain(json)]);
      const unset = it.byDefault ? [] : [['', it.required ? 'Choose…' : 'Not set']];
      return select(props, [...unset, ...options], options.find(([json]) => same(json, value))?.[0]);
    },
    read: (it, { value }) => value || undefined,
  },
  flag: {
    holds: (it, value) => BOOLEANS.includes(value),
    control: (it, props, value) => h('input', { ...props, type: 'checkbox', checked: value === 'true' }),
    read: (it, element) => String(element.checked),
  },
  json: {
    trait: 'JSON',
    holds: () => true,
    control: (it, props, value) => codeArea({ ...props, placeholder: { array: '["a", "b"]', object: '{"a": 1}' }[it.type] }, value && indent(value)),
    read: (it, { value }) => checked(value, it.name),
  },
};

/** @param {Input} it */
function usualEditor(it) {
  if (it.choices) return EDITORS.choice;
  if (it.type === 'boolean') return it.byDefault ? EDITORS.flag : EDITORS.choice;
  return { string: EDITORS.text, integer: EDITORS.integer, number: EDITORS.number }[it.type] ?? EDITORS.json;
}

function editorFor(it, value) {
  const editor = usualEditor(it);
  if (value !== undefined && !editor.holds(it, value)) return EDITORS.json;
  return editor === EDITORS.text && plain(value)?.includes('\n') ? EDITORS.lines : editor;
}

/** @returns {Input[]} */
function inputsOf(schema) {
  const top = members(schema);
  const required = JSON.parse(top.get('required') ?? '[]');
  return [...members(top.get('properties'))].map(([name, json]) => {
    const property = members(json);
    const { type, description, default: example } = JSON.parse(json);
    const types = [type ?? typeof example].flat().filter((one) => one !== 'null');
    return {
      name,
      description,
      type: types.length === 1 ? types[0] : undefined,
      choices: property.has('enum') ? items(property.get('enum')) : undefined,
      byDefault: example === null ? undefined : property.get('default'), // a default of null only makes it optional
      required: required.includes(name) && !property.has('default'),
    };
  });
}

// The prefix keeps a user's name for an input apart from the form's other fields.
const controlName = (name) => `input.${name}`;

/**
 * The inputs as fields, or as one JSON object, which can also say what the fields cannot.
 * It holds only what the user has set, so the rest follows the workflow's defaults.
 */
export class InputsForm {
  #page;
  #action;
  #inputs;
  /** @type {Map<string, JSONText>} */
  #values;
  /** @type {Map<string, {editor: Editor, value?: JSONText}>} each field as it is first drawn */
  #fields;
  /** @type {Map<string, string>} why the text of a field is no value */
  #unreadable = new Map();
  /** @type {string|undefined} the text of the JSON object, while that is shown */
  #whole;
  #hasSchema;

  /**
   * @param {import('../lib/page.js').Page} page
   * @param {string} action names the action that reads the form, whose faults are shown at the fields
   * @param {JSONText} [schema] is absent for a workflow written in Go
   * @param {JSONText} [given] are the inputs to begin with
   */
  constructor(page, action, schema, given) {
    this.#page = page;
    this.#action = action;
    this.#inputs = inputsOf(schema);
    this.#hasSchema = Boolean(schema);
    this.#fill(given);
    if (!schema) this.#whole = given ? indent(given) : '';
  }

  #fill(given) {
    this.#values = members(given);
    this.#whole = undefined;
    this.#fields = new Map(this.#inputs.map((it) => {
      const value = this.#values.get(it.name) ?? it.byDefault;
      return [it.name, { editor: editorFor(it, value), value }];
    }));
  }

  /** What keeps the form from being read, for `refuseAny`. */
  faults() {
    if (this.#whole !== undefined) return this.#syntaxFaults();
    const missing = this.#inputs.filter(({ name, required }) => required && !this.#values.has(name));
    return [...missing.map(({ name }) => [controlName(name), `${name} is required.`]), ...this.#syntaxFaults()];
  }

  #syntaxFaults() {
    if (this.#whole === undefined) return [...this.#unreadable];
    try {
      const json = checked(this.#whole, 'The inputs');
      return [this.#hasSchema && json && !json.startsWith('{') && [WHOLE, 'The inputs must be a JSON object, such as {"name": "value"}.']];
    } catch (error) {
      return [[WHOLE, error.message]];
    }
  }

  /** @returns {JSONText|undefined} */
  read() {
    return this.#whole === undefined ? object([...this.#values]) : checked(this.#whole, 'The inputs');
  }

  /** Throws a refusal of the server again, with each line about an input moved to its field. */
  blame = (error) => {
    if (error.status !== 400) throw error;
    const fields = new Map();
    const others = error.message.split('\n').filter((line) => {
      const [, subject, fault] = line.match(/\binput "(.*?)": (.*)/) ?? [];
      const owner = this.#inputs.find(({ name }) => subject === name) ?? this.#inputs.find(({ name }) => subject?.startsWith(`${name}.`));
      const control = this.#whole === undefined ? owner && controlName(owner.name) : /\binputs?\b/.test(line) && WHOLE;
      if (control) fields.set(control, [fields.get(control), subject ? plainFault(subject, fault) : line].filter(Boolean).join('\n'));
      return !control;
    });
    throw fields.size ? new FormError(fields, others.join('\n')) : error;
  };

  #take(it, element) {
    this.#unreadable.delete(element.name);
    try {
      const value = this.#fields.get(it.name).editor.read(it, element);
      if (value === undefined || same(value, it.byDefault)) this.#values.delete(it.name);
      else this.#values.set(it.name, value);
    } catch (error) {
      this.#unreadable.set(element.name, error.message);
    }
  }

  #lengthen(it, element) {
    const { form, name } = element;
    this.#fields.set(it.name, { editor: EDITORS.lines, value: JSON.stringify(element.value) });
    this.#page.draw();
    const area = form.elements[name];
    area.focus();
    area.setSelectionRange(element.selectionStart, element.selectionEnd);
  }

  #field(it) {
    const { editor, value } = this.#fields.get(it.name);
    const name = controlName(it.name);
    const isOneLine = editor === EDITORS.text;
    // A field of one line would run the pasted lines together.
    const onpaste = (event) => {
      const pasted = event.clipboardData.getData('text');
      if (!pasted.trim().includes('\n')) return;
      const { form } = event.target;
      event.preventDefault();
      this.#lengthen(it, event.target);
      const area = form.elements[name];
      area.setRangeText(pasted, area.selectionStart, area.selectionEnd, 'end');
      this.#take(it, area);
    };
    const props = { name, 'aria-required': it.required && 'true', oninput: ({ target }) => this.#take(it, target), onpaste: isOneLine ? onpaste : null };
    const traits = [editor.trait, it.required ? 'required' : !it.byDefault && 'optional'].filter(Boolean).join(', ');
    const onclick = ({ target }) => this.#lengthen(it, target.form.elements[name]);
    return h('div.input', { key: it.name, class: editor === EDITORS.flag && 'flag' },
      field([it.name, h('small', null, traits)], editor.control(it, props, value), it.description, this.#page.faults(this.#action)(name)),
      isOneLine && h('button.link.more', { type: 'button', onclick, 'aria-label': `More lines for ${it.name}` }, 'More lines'));
  }

  /** Goes over to the other form, unless that would lose what has been typed. */
  #toggle(box) {
    try {
      refuseAny(this.#syntaxFaults());
      if (box.checked) this.#whole = indent(this.read());
      else this.#fill(this.read());
      this.#page.setFailure(this.#action, null);
    } catch (error) {
      box.checked = !box.checked;
      this.#page.setFailure(this.#action, error);
    }
  }

  #wholeField() {
    const oninput = ({ target }) => {
      this.#whole = target.value;
    };
    const names = this.#inputs.map(({ name }) => name).join(', ');
    return field(['Inputs', h('small', null, 'JSON')], codeArea({ name: WHOLE, placeholder: '{}', oninput }, this.#whole),
      names && `The inputs are ${names}. One that is left out takes its default.`, this.#page.faults(this.#action)(WHOLE));
  }

  view() {
    const asJSON = this.#whole !== undefined;
    const unlisted = [...this.#values.keys()].filter((name) => !this.#fields.has(name));
    return h('div.inputs.stack', null,
      asJSON ? this.#wholeField() : h('fieldset.stack', null,
        this.#inputs.length ? this.#inputs.map((it) => this.#field(it)) : h('p.hint', null, 'This workflow declares no inputs.')),
      !asJSON && unlisted.length > 0 && h('p.hint', null, `Also set, in the JSON: ${unlisted.join(', ')}.`),
      this.#hasSchema && checkbox('Write the inputs as JSON', { onchange: ({ target }) => this.#toggle(target) }));
  }
}
