// Which axis each index of an array runs along. The service keeps only the field, so the page
// remembers how each was given, in order to hand it back in the same way.
import { dtypeOf } from "../service/dtypes.js";
import { labelled, select } from "../widgets/form.js";
import { indexText } from "../widgets/wording.js";
/** @import {Field} from "../service/types.js" */

const ORDERS = ["xyz", "zyx", "xzy", "yxz", "yzx", "zxy"];
const HINT = "c counts a vector's components";

/** @param {string} name */
const keyOf = (name) => `pencild-indexing:${location.pathname}:${name}`;

/** @type {(name: string, order: string) => void} */
export const rememberIndexing = (name, order) => localStorage.setItem(keyOf(name), order);

/** @param {string[]} orders */
const withComponents = (orders) => orders.flatMap((order) => [`${order}c`, `c${order}`]);

/** @param {string[]} orders */
const menuOf = (orders) =>
  select(
    "index_order",
    orders.map((order) => [order, indexText(order)]),
  );

/** For an array that is to become a field. */
export function incomingIndexing() {
  const menu = menuOf([...ORDERS, ...withComponents(ORDERS)]);
  return { menu, element: labelled("Indexed as", menu, HINT) };
}

/** @param {Field} field */
export function outgoingIndexing({ name, dtype }) {
  const { complex, lanes } = dtypeOf(dtype);
  const orders = lanes > 1 && !complex ? withComponents(ORDERS) : ORDERS;
  const given = localStorage.getItem(keyOf(name)) ?? "";
  const menu = menuOf(orders);
  const alike = [given, `${given}c`, given.replace("c", "")];
  menu.value = alike.find((order) => orders.includes(order)) ?? orders[0];
  return labelled("Index it as", menu);
}
