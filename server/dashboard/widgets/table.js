// A table that sorts by any column with a `value`, and keeps its order as rows arrive. Its element
// fires "sort" when the user changes that order.
import { button } from "./actions.js";
import { fill, h } from "./dom.js";
import { figure } from "./format.js";
/** @import {Child} from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | undefined} [value] to sort by, and by default to show
 * @property {(row: Row) => Child} [show]
 * @property {"number" | "prose"} [kind]
 * @property {string} [help]
 */

const PAGE_ROWS = 200;
const collator = new Intl.Collator("en", { numeric: true });

/** @type {<Row>(title: string, value: (row: Row) => number | undefined, format?: (value: number) => string, help?: string) => Column<Row>} */
export const numberColumn = (title, value, format = figure, help = undefined) => ({
  title,
  value,
  help,
  kind: "number",
  show: (row) => {
    const number = value(row);
    return number === undefined ? "–" : format(number);
  },
});

/**
 * Rows without a value come last in either direction.
 * @type {(a: string | number | undefined, b: string | number | undefined, sign: number) => number}
 */
function compare(a, b, sign) {
  if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
  return sign * (typeof a === "number" ? a - Number(b) : collator.compare(a, String(b)));
}

/** @template Row */
export class Table {
  element = h("div", { class: "scroller" });
  /** @type {Column<Row>[]} */
  #columns = [];
  /** @type {Row[]} */
  #rows = [];
  #order = { title: "", sign: 1 };
  #limit = PAGE_ROWS;
  #isMarked;

  /** @param {(row: Row) => boolean} isMarked */
  constructor(isMarked = () => false) {
    this.#isMarked = isMarked;
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   */
  show(columns, rows) {
    this.#columns = columns;
    this.#rows = rows;
    this.#draw();
    return this.element;
  }

  /** The title of the column that sorts it, after a minus if descending; or "". */
  get order() {
    return `${this.#order.sign < 0 ? "-" : ""}${this.#order.title}`;
  }

  set order(text) {
    this.#order = { title: text.replace(/^-/, ""), sign: text.startsWith("-") ? -1 : 1 };
  }

  /** @param {Column<Row>} column */
  #heading({ title, value, kind, help }) {
    const sign = this.#order.title === title ? this.#order.sign : 0;
    const sort = () => {
      this.#order = { title, sign: -sign || 1 };
      this.#draw();
      this.element.dispatchEvent(new Event("sort"));
    };
    const sorted = sign !== 0 && (sign > 0 ? "ascending" : "descending");
    return h(
      "th",
      { scope: "col", class: kind, title: help, "aria-sort": sorted },
      value ? button(title, sort) : title,
    );
  }

  /** @param {Row} row */
  #line(row) {
    const cells = this.#columns.map(({ show, value, kind }) =>
      h("td", { class: kind }, (show ?? value)?.(row)),
    );
    return h("tr", { class: this.#isMarked(row) && "marked" }, ...cells);
  }

  #draw() {
    const { title, sign } = this.#order;
    const key = this.#columns.find((column) => column.title === title)?.value;
    const rows = key ? this.#rows.toSorted((a, b) => compare(key(a), key(b), sign)) : this.#rows;
    const showAll = () => {
      this.#limit = Infinity;
      this.#draw();
    };
    fill(
      this.element,
      h(
        "table",
        {},
        h("thead", {}, h("tr", {}, ...this.#columns.map((column) => this.#heading(column)))),
        h("tbody", {}, ...rows.slice(0, this.#limit).map((row) => this.#line(row))),
      ),
      rows.length > this.#limit && button(`Show all ${rows.length} rows`, showAll),
    );
  }
}
