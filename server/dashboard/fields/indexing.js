// Which axis each index of an array runs along. Only the orders that fit the array are offered, and a
// field is handed back as it was given, which the service remembers.
import { dtypeOf } from "../service/dtypes.js";
import { AXES } from "../pencils/partition.js";
import { h } from "../widgets/dom.js";
import { labelled, select } from "../widgets/form.js";
import { sizesText } from "../widgets/format.js";
import { indexText } from "../widgets/wording.js";
/** @import {Field} from "../service/types.js" */

/** By the number of axes. */
const ORDERS = [
  [],
  ["x", "y", "z"],
  ["xy", "yx", "xz", "zx", "yz", "zy"],
  ["xyz", "zyx", "xzy", "yxz", "yzx", "zxy"],
];
const LANES = [2, 3, 4, 8, 16];

/** @param {string[]} orders */
const withComponents = (orders) => orders.flatMap((order) => [`${order}c`, `c${order}`]);

/** @param {number[]} shape */
const ordersFor = (shape) => [
  ...(ORDERS[shape.length] ?? []),
  ...withComponents(ORDERS[shape.length - 1] ?? []).filter((order) =>
    LANES.includes(shape[order.indexOf("c")]),
  ),
];

/** @type {(order: string, shape: number[]) => string} */
function outcomeOf(order, shape) {
  const points = sizesText(AXES.map((axis) => shape[order.indexOf(axis)] ?? 1));
  const lanes = shape[order.indexOf("c")];
  return `${points} points${lanes ? ` of ${lanes} components` : ""}`;
}

/** For an array that is to become a field. Its first choice, "", leaves the order to the service. */
export function incomingIndexing() {
  const menu = select("index_order", []);
  const element = labelled("Indexed as", menu, " ");
  const hint = /** @type {HTMLElement} */ (element.querySelector("small"));
  /** @type {number[]} */
  let shape = [];
  const explain = () =>
    (hint.textContent = `Shape (${shape.join(", ")})${menu.value && ` gives ${outcomeOf(menu.value, shape)}`}`);
  menu.addEventListener("change", explain);
  /** @type {(offered: number[] | undefined, isNamed?: boolean) => void} whether the file may name its axes */
  function offer(offered, isNamed = false) {
    shape = offered ?? [];
    const options = ordersFor(shape).map((order) => [order, indexText(order)]);
    // Of four dimensions, the service judges which holds the components, and warns if in doubt.
    if (isNamed || shape.length > 3) options.unshift(["", "automatic"]);
    menu.replaceChildren(...options.map(([value, label]) => h("option", { value }, label)));
    element.hidden = options.length === 0;
    explain();
  }
  offer(undefined);
  return { element, offer };
}

/** @param {Field} field */
export function outgoingIndexing({ gdims, dtype, index_order: given = "xyz" }) {
  const { complex, lanes } = dtypeOf(dtype);
  // An axis of one point may be left out.
  const scalar = ORDERS.toReversed()
    .flat()
    .filter((order) => AXES.every((axis, i) => gdims[i] === 1 || order.includes(axis)));
  const fitting = lanes > 1 && !complex ? withComponents(scalar) : scalar;
  const axes = given.replace("c", "");
  const own =
    scalar.includes(axes) && (fitting === scalar ? axes : axes === given ? `${axes}c` : given);
  const orders = [...new Set([own || fitting[0], ...fitting])];
  return labelled(
    "Index it as",
    select(
      "index_order",
      orders.map((order) => [order, indexText(order)]),
    ),
  );
}
