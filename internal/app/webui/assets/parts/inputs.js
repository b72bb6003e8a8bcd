// A form for a workflow's inputs, made from their JSON Schema. Values are JSON
// text throughout, so that a number keeps its digits.
import { h } from '../lib/dom.js';
import { checked, indent, items, members, object } from '../lib/json.js';
import { checkbox, codeArea, field, input, select } from './controls.js';

/**
 * @typedef {import('../lib/json.js').JSONText} JSONText
 * @typedef {{name: string, type: any, description?: string, required: boolean, initial?: JSONText, choices?: JSONText[]}} Input
 * @typedef {{control: (it: Input, props: object) => import('../lib/dom.js').View,
 *   read: (it: Input, element: HTMLInputElement) => JSONText|undefined}} Editor
 */

const NUMBERS = {
  integer: [/^-?(0|[1-9]\d*)$/, 'a whole number, such as 42'],
  number: [/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/, 'a number, such as 42 or 0.5'],
};

const plain = (json) => (json?.startsWith('"') ? JSON.parse(json) : json);

/** @type {Record<string, Editor>} */
const EDITORS = {
  choice: {
    control(it, props) {
      const options = (it.choices ?? ['true', 'false']).map((json) => [json, plain(json)]);
      const hasDefault = options.some(([json]) => json === it.initial);
      return select(props, hasDefault ? options : [['', it.required ? 'Choose…' : 'Not set'], ...options], it.initial);
    },
    read: (it, { value }) => value || undefined,
  },
  flag: {
    control: (it, props) => h('input', { ...props, type: 'checkbox', required: false, checked: it.initial === 'true' }),
    read: (it, element) => String(element.checked),
  },
  text: {
    control(it, props) {
      const value = plain(it.initial);
      return value?.includes('\n') ? codeArea(props, value) : input({ ...props, value });
    },
    read: (it, { value }) => (value || it.initial ? JSON.stringify(value) : undefined),
  },
  number: {
    control: (it, props) => input({ ...props, value: it.initial }),
    read(it, element) {
      const [pattern, wanted] = NUMBERS[it.type];
      const value = element.value.trim();
      if (value && !pattern.test(value)) throw new Error(`${it.name} must be ${wanted}.`);
      return value || undefined;
    },
  },
  json: {
    control: (it, props) => codeArea({ ...props, placeholder: 'JSON' }, it.initial && indent(it.initial)),
    read: (it, { value }) => checked(value, it.name),
  },
};

/** @param {Input} it */
function editorOf(it) {
  if (it.choices) return EDITORS.choice;
  if (it.initial === 'null') return EDITORS.json;
  if (it.type === 'boolean') return it.required || it.initial ? EDITORS.flag : EDITORS.choice;
  if (it.type === 'string') return EDITORS.text;
  return it.type === 'integer' || it.type === 'number' ? EDITORS.number : EDITORS.json;
}

/** @returns {Input[]} */
function inputsOf(schema) {
  const top = members(schema);
  const required = JSON.parse(top.get('required') ?? '[]');
  return [...members(top.get('properties'))].map(([name, text]) => {
    const property = members(text);
    const { type, description } = JSON.parse(text);
    const initial = property.get('default');
    const choices = property.has('enum') ? items(property.get('enum')) : undefined;
    return { name, type, description, initial, choices, required: required.includes(name) && !initial };
  });
}

// The prefix keeps a user's name for an input apart from the form's other fields.
const controlName = (it) => `input.${it.name}`;

function inputField(it) {
  const editor = editorOf(it);
  const control = editor.control(it, { name: controlName(it), required: it.required });
  const traits = [!it.choices && [it.type].flat().join(' or '), it.required && 'required'].filter(Boolean).join(', ');
  const view = field([it.name, h('small', null, traits)], control, it.description);
  return h('div', { key: `${it.name} ${it.type}`, class: editor === EDITORS.flag && 'flag' }, view);
}

/**
 * The fields for a schema. What they cannot say (an input that the schema does
 * not list, a required text that is empty) can be written as one JSON object.
 * @param {JSONText} [schema] is absent for a workflow written in Go
 */
export function inputFields(schema) {
  const inputs = inputsOf(schema);
  const whole = field(['Inputs', h('small', null, 'JSON')], codeArea({ name: 'all-inputs', placeholder: '{}' }));
  if (!schema) return h('fieldset', { key: 'no schema' }, whole);
  const onchange = ({ target: { form, checked: asJSON } }) => {
    const [fields, json] = form.querySelectorAll('.inputs > fieldset');
    if (asJSON) form.elements['all-inputs'].value ||= indent(draft(form, inputs));
    fields.hidden = fields.disabled = asJSON;
    json.hidden = json.disabled = !asJSON;
  };
  return h('div.inputs.stack', null,
    h('fieldset.stack', null, inputs.length ? inputs.map(inputField) : h('p.hint', null, 'This workflow declares no inputs.')),
    h('fieldset', { hidden: true, disabled: true }, whole),
    checkbox('Write the inputs as JSON', { onchange }));
}

const readInput = (form, it) => editorOf(it).read(it, form.elements[controlName(it)]);

/** The fields as they stand, with one that is not valid as text. */
function draft(form, inputs) {
  return object(inputs.map((it) => {
    try {
      return [it.name, readInput(form, it)];
    } catch {
      return [it.name, JSON.stringify(form.elements[controlName(it)].value)];
    }
  }));
}

/**
 * Reads the fields that inputFields made, and throws if one is not valid.
 * @param {HTMLFormElement} form
 * @param {JSONText} [schema]
 * @returns {JSONText|undefined}
 */
export function readInputs(form, schema) {
  const whole = form.elements['all-inputs'];
  if (whole.matches(':enabled')) return checked(whole.value, 'Inputs');
  return object(inputsOf(schema).map((it) => [it.name, readInput(form, it)]));
}
