// A box for an expression, which marks a mistake where it is, and the rules for the domain's edges.
import { Problem } from "../service/api.js";
import { AXES } from "../pencils/partition.js";
import { h } from "../widgets/dom.js";
import { labelled, pair, select, typed } from "../widgets/form.js";
import { catalog } from "./catalog.js";

/** The value is the rule's JSON. */
const RULES = [
  ["null", "no rule"],
  ...["periodic", "symmetric", "reflect", "edge"].map((rule) => [`"${rule}"`, rule]),
  ["0", "zero"],
  ['{"wall":0}', "wall at zero"],
];

/**
 * What an expression calls the field: u.old is u_old, or u_old_ if another field is that.
 * @param {string} name
 */
export function spelling(name) {
  /** @param {string} text */
  const plain = (text) => text.replace(/\W/g, "_").replace(/^\d/, "_$&");
  let word = plain(name);
  if (word === name) return name;
  const earlier = catalog.fields.filter((other) => other.name < name && plain(other.name) === word);
  word += "_".repeat(earlier.length);
  while (catalog.field(word)) word += "_";
  return word;
}

/**
 * The text in three parts, the middle one being the word or sign at that place.
 * @type {(text: string, place: {line: number, column: number}) => string[]}
 */
function splitAt(text, { line, column }) {
  const lines = text.split("\n").slice(0, line - 1);
  const at = lines.reduce((sum, each) => sum + each.length + 1, column - 1);
  const culprit = /^[\w.]+|^./u.exec(text.slice(at))?.[0] ?? "";
  return [text.slice(0, at), culprit, text.slice(at + culprit.length)];
}

/**
 * A text area cannot style a part of its text, so the mark lies in a copy behind it, which also
 * gives it its height.
 * @param {HTMLTextAreaElement} area
 */
function markedCopy(area) {
  const copy = h("div", { "aria-hidden": "true" }, area.value);
  area.addEventListener("input", () => (copy.textContent = area.value));
  area.addEventListener("problem", (event) => {
    const error = /** @type {CustomEvent} */ (event).detail;
    if (!(error instanceof Problem && error.place)) return;
    const [before, culprit, after] = splitAt(area.value, error.place);
    copy.replaceChildren(before, h("mark", {}, culprit), after);
    area.setSelectionRange(before.length, before.length);
  });
  return copy;
}

/**
 * @param {string} label
 * @param {{value?: string, placeholder?: string, hint?: string}} texts
 * @param {HTMLInputElement} [weights] a second expression, which shares the names and the rules
 */
export function expressionControls(label, { value = "", placeholder, hint }, weights) {
  const area = h("textarea", { name: "expr", rows: 1, spellcheck: "false", placeholder }, value);
  const control = labelled(label, area, hint);
  const editor = h("div", { class: "editor" }, markedCopy(area));
  area.replaceWith(editor);
  editor.append(area);
  const edges = h(
    "fieldset",
    { class: "control", hidden: true },
    h("legend", {}, "Beyond the edges"),
    pair(...AXES.map((axis) => labelled(`along ${axis}`, select("boundary", RULES)))),
  );
  for (const box of [area, weights])
    box?.addEventListener(
      "input",
      () => (edges.hidden = !(area.value + weights?.value).includes("[")),
    );
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    area.form?.requestSubmit();
  });
  return [control, ...(weights ? [labelled("Weights", weights)] : []), edges];
}

/** @param {HTMLFormElement} form */
const allText = (form) => `${typed(form, "expr")}\n${typed(form, "weights")}`;

/**
 * The fields that a text names, in its order.
 * @param {string} text
 */
export function fieldsIn(text) {
  const bySpelling = new Map(catalog.fields.map((field) => [spelling(field.name), field]));
  const words = new Set(text.replace(/#.*/g, "").match(/\w+/g));
  return [...words].flatMap((word) => bySpelling.get(word) ?? []);
}

/**
 * The keys of a request. The text is sent untrimmed, so that a mistake's column is the box's.
 * @param {HTMLFormElement} form
 */
export function readExpression(form) {
  const expr = /** @type {HTMLTextAreaElement} */ (form.elements.namedItem("expr")).value;
  if (!expr.trim()) throw new Problem({ detail: "Type an expression.", param: "expr" });
  const aliases = fieldsIn(allText(form))
    .map(({ name }) => [spelling(name), name])
    .filter(([word, name]) => word !== name);
  const rules = new FormData(form).getAll("boundary").map((rule) => JSON.parse(String(rule)));
  return {
    expr,
    let: aliases.length > 0 ? Object.fromEntries(aliases) : undefined,
    boundary: allText(form).includes("[") ? rules : undefined,
  };
}
