// The service's fields and grids as last listed, and what it takes to make and to delete them.
import { api } from "../service/api.js";
import { inTurn } from "../service/turns.js";
import { bytesText, sizesText, withinRange } from "../widgets/format.js";
/** @import {Errand, Field, Grid} from "../service/types.js" */

/** Fires "change" when a listing differs from the one before. */
class Catalog extends EventTarget {
  /** @type {Field[]} */
  fields = [];
  /** @type {Grid[]} */
  grids = [];
  #asked = 0;
  #heard = 0;

  /** @param {AbortSignal} [signal] */
  async refresh(signal) {
    const number = ++this.#asked;
    const [{ fields }, { grids }] = await Promise.all(
      ["fields?etags=true", "grids"].map((path) => api("GET", path, { signal })),
    );
    if (number < this.#heard) return;
    this.#heard = number;
    if (JSON.stringify([fields, grids]) === JSON.stringify([this.fields, this.grids])) return;
    Object.assign(this, { fields, grids });
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} name */
  field = (name) => this.fields.find((field) => field.name === name);

  unusedGrids = () =>
    this.grids.filter(({ name }) => this.fields.every(({ grid }) => grid !== name));
}

export const catalog = new Catalog();

/** @param {string} name */
export const fieldPath = (name) => `fields/${encodeURIComponent(name)}`;

/**
 * A field's name made of any text, such as a file's name.
 * @param {string} text
 */
export const nameFrom = (text) =>
  text
    .replace(/[^\w.-]+/g, "_")
    .replace(/^[.-]+/, "")
    .slice(0, 64) || "field";

/** @type {(path: string, errand: Errand) => Promise<void>} */
async function remove(path, errand) {
  await inTurn(errand, () => api("DELETE", path, { signal: errand.signal }));
  await catalog.refresh();
}

/** @type {(name: string, errand: Errand) => Promise<void>} */
export const deleteGrid = (name, errand) => remove(`grids/${name}`, errand);

/**
 * Asks first. A grid that was made for the field, and has its name, goes with it.
 * @type {(field: Field, errand: Errand) => Promise<boolean>}
 */
export async function deleteField({ name, grid }, errand) {
  const withGrid =
    grid === name && catalog.fields.every((other) => other.name === name || other.grid !== grid);
  const question = `Delete the field ${name}${withGrid ? " and its grid" : ""}? This cannot be undone.`;
  if (!confirm(question)) return false;
  await remove(fieldPath(name), errand);
  if (withGrid) await deleteGrid(grid, errand);
  return true;
}

/**
 * Ends the errand quietly unless the user agrees.
 * @param {string} question
 */
export function insistOn(question) {
  if (!confirm(question)) throw new DOMException("The user declined.", "AbortError");
}

/** @param {Field} field */
export const fieldFacts = ({ gdims, dtype, bytes, time }) =>
  `${sizesText(gdims)} · ${dtype} · ${bytesText(bytes)}${time === undefined ? "" : ` · time ${withinRange(Number(time), 0)}`}`;

/**
 * Runs a task that makes the field of that name anew, asking first if there is one.
 * @type {<T>(name: string, write: () => Promise<T>) => Promise<T>}
 */
export async function writeField(name, write) {
  await catalog.refresh();
  const old = catalog.field(name);
  if (old) insistOn(`Replace the field ${name} (${fieldFacts(old)})?`);
  return write();
}

/**
 * Tells of a field that was made, even if the service has gone since.
 * @type {(done: string, name: string) => Promise<string>}
 */
export async function madeText(done, name) {
  const field = await catalog.refresh().then(
    () => catalog.field(name),
    () => undefined,
  );
  return field ? `${done} ${name}: ${fieldFacts(field)}.` : `${done} ${name}.`;
}
