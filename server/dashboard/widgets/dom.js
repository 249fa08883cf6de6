// Builds elements. Strings become text nodes and are never parsed, so users' text stays text.
import { reworded } from "./wording.js";

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Child[]} children */
const nodes = (children) =>
  children.flatMap((child) =>
    child instanceof Node
      ? [child]
      : child || child === 0
        ? [String(child)]
        : /** @type {(Node | string)[]} */ ([]),
  );

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes a function listens to the event of that name
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

/** @type {<K extends keyof SVGElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => SVGElementTagNameMap[K]} */
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Sets styles through the object model, which the content security policy allows.
 * @type {<T extends HTMLElement>(element: T, style: Partial<CSSStyleDeclaration>) => T}
 */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @param {string} selector of something that index.html has */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

// A click is lost if its button is replaced, or moves, between the press and the release. So while
// one is held down, redrawing waits.
/** @type {Map<Element, Child[]>} */
const postponed = new Map();
let isPressing = false;

addEventListener("pointerdown", ({ target, button }) => {
  isPressing = button === 0 && target instanceof Element && !!target.closest("a, button, td input");
});
function release() {
  isPressing = false;
  // The click comes first.
  setTimeout(() => [...postponed].forEach(([parent, children]) => fill(parent, ...children)));
}
for (const event of ["pointerup", "pointercancel", "blur"]) addEventListener(event, release);

/**
 * Replaces the children. The keyboard's focus passes to the new element with the same data-key.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  postponed.delete(parent);
  if (isPressing && parent.isConnected) return void postponed.set(parent, children);
  const key = parent.querySelector(":focus")?.getAttribute("data-key");
  parent.replaceChildren(...nodes(children));
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) =>
  h("section", { class: "card", "aria-label": title }, h("h2", {}, title), ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const row = (...children) => h("div", { class: "row" }, ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const stack = (...children) => h("div", { class: "stack" }, ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const note = (...children) => h("p", { class: "note" }, ...children);

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...advice));

/** @param {[label: string, value: string | number, detail?: string][]} figures */
export const tiles = (figures) =>
  h(
    "dl",
    { class: "tiles" },
    ...figures.map(([label, value, detail]) =>
      h(
        "div",
        {},
        h("dt", {}, label),
        h("dd", {}, value),
        detail && h("dd", { class: "note" }, detail),
      ),
    ),
  );

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${state}` }, state);

/** @param {number} fraction */
export const percentOf = (fraction) => `${100 * Math.min(1, fraction)}%`;

/** @param {string} text */
export const caution = (text) => h("p", { class: "caution" }, reworded(text));

/**
 * An error's message; nothing for a request that the page itself gave up.
 * @param {unknown} error
 * @param {Map<string, string>} [labels] of the form that it is about, by key
 */
export function notice(error, labels) {
  if (error instanceof Error && error.name === "AbortError") return "";
  return h(
    "p",
    { class: "problem", role: "alert" },
    reworded(error instanceof Error ? error.message : String(error), labels),
  );
}
