// Forms whose inputs are named after the API's keys, so that a problem's `param` finds its input.
import { curlCommand, Problem } from "../service/api.js";
import { copyButton, errandIn, statusLine } from "./actions.js";
import { fill, h, notice } from "./dom.js";
/** @import {Errand} from "../service/types.js" */
/** @import {Attributes, Child} from "./dom.js" */

let serial = 0;

/** @type {(label: string, control: HTMLElement, hint?: string) => HTMLElement} */
export function labelled(label, control, hint) {
  control.id = `control-${++serial}`;
  const help = hint && h("small", { id: `${control.id}-hint` }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", { class: "control" }, h("label", { for: control.id }, label), control, help);
}

/** @type {(name: string, attributes?: Attributes) => HTMLInputElement} */
export const input = (name, attributes = {}) =>
  h("input", { name, type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

/** @type {(name: string, options: string[][]) => HTMLSelectElement} options are [value, label] */
export const select = (name, options) =>
  h("select", { name }, ...options.map(([value, label]) => h("option", { value }, label ?? value)));

/** @type {(name: string, label: string, attributes?: Attributes) => HTMLElement} */
export const checkbox = (name, label, attributes = {}) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, ...attributes }), label);

/** @type {(...children: Child[]) => HTMLElement} */
export const pair = (...children) => h("div", { class: "pair" }, ...children);

/** @param {string} label */
export const submitButton = (label) => h("button", { class: "primary" }, label);

/** @param {HTMLFormElement} form */
export function clearProblem(form) {
  for (const element of form.querySelectorAll(".problem")) element.remove();
  for (const element of form.querySelectorAll("[aria-invalid]")) element.ariaInvalid = null;
}

/** @param {HTMLFormElement} form */
export const labelsOf = (form) =>
  new Map(
    [...form.querySelectorAll("[name]")].map((control) => [
      control.getAttribute("name") ?? "",
      (control.closest(".control")?.querySelector("label, legend") ?? control.closest("label"))
        ?.textContent ?? "",
    ]),
  );

/**
 * Puts the message under the input at fault, which hears of it by a "problem" event, or else at the
 * end of the form.
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export function showProblem(form, error) {
  clearProblem(form);
  const param = (error instanceof Problem && error.param) || "";
  const named = /** @type {HTMLElement | null} */ (
    form.querySelector(`[name="${CSS.escape(param)}"]`)
  );
  const culprit = named?.closest("[hidden]:not(form)") ? null : named;
  const message = notice(error, labelsOf(form));
  (culprit?.closest(".control") ?? form).append(message);
  if (culprit) culprit.ariaInvalid = "true";
  culprit?.dispatchEvent(new CustomEvent("problem", { detail: error }));
  if (message) message.scrollIntoView({ block: "nearest" });
  return culprit;
}

/**
 * A form that runs one submission at a time, and shows its course and its outcome.
 * @param {(form: HTMLFormElement, errand: Errand) => unknown} onSubmit may give a message
 * @param {Child[]} children
 */
export function actionForm(onSubmit, ...children) {
  const status = statusLine();
  const form = h("form", { novalidate: true }, ...children, status);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    clearProblem(form);
    try {
      fill(status, /** @type {Child} */ (await onSubmit(form, errandIn(status, ""))));
    } catch (error) {
      fill(status);
      showProblem(form, error)?.focus();
    }
    form.ariaBusy = null;
  });
  return form;
}

/**
 * A button for inside a form, which copies the form's request or else shows why it has none.
 * @param {(form: HTMLFormElement) => Parameters<typeof curlCommand>} read
 */
export function curlButton(read) {
  const element = copyButton("Copy as curl", () => {
    const form = /** @type {HTMLFormElement} */ (element.form);
    try {
      return curlCommand(...read(form));
    } catch (error) {
      showProblem(form, error);
    }
  });
  return element;
}

/** @type {(form: HTMLFormElement, name: string) => string} */
export const typed = (form, name) => new FormData(form).getAll(name).join(", ").trim();

/** @param {HTMLFormElement} form */
export const entriesOf = (form) => [...new FormData(form)].map((entry) => entry.map(String));

/** @type {(form: HTMLFormElement, entries: Iterable<string[]>) => void} */
export function enter(form, entries) {
  for (const [name, value] of entries) {
    const control = form.elements.namedItem(name);
    if (control && "value" in control) control.value = value;
  }
}

/**
 * What was typed there, parsed. A parser's complaint becomes a problem with that input.
 * @type {<T>(form: HTMLFormElement, name: string, parse: (text: string) => T) => T}
 */
export function parsed(form, name, parse) {
  try {
    return parse(typed(form, name));
  } catch (error) {
    throw error instanceof RangeError ? new Problem({ detail: error.message, param: name }) : error;
  }
}
