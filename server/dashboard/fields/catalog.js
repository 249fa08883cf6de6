// The service's fields and grids as last listed, and what it takes to make and to delete them.
import { api, Problem } from "../service/api.js";
import { inTurn } from "../service/turns.js";
import { sizesText } from "../widgets/format.js";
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
 * Runs a task that writes the field of that name. It asks before values are replaced, and offers to
 * delete a leftover grid of that name whose size is in the way.
 * @template T
 * @param {string} name
 * @param {Errand} errand
 * @param {() => Promise<T>} write
 */
export async function writeField(name, errand, write) {
  await catalog.refresh();
  if (catalog.field(name) && !confirm(`Replace the values of ${name}?`))
    throw new DOMException("The user declined.", "AbortError");
  const leftover = catalog.unusedGrids().find((grid) => grid.name === name);
  try {
    return await write();
  } catch (error) {
    const isInTheWay =
      leftover && error instanceof Problem && error.message.includes(`the grid "${name}"`);
    const question = `No field is on the grid ${name}, but it has another size, ${sizesText(leftover?.gdims ?? [])}. Delete it and go on?`;
    if (!isInTheWay || !confirm(question)) throw error;
    await deleteGrid(name, errand);
    return write();
  }
}
