// The expression that a profile or a histogram is of.
import { dtypeOf } from "../service/dtypes.js";
import { expressionControls, spelling } from "../fields/expression.js";
/** @import {Field} from "../service/types.js" */

const LONGEST_LABEL = 36;

/** @param {string} expression */
export function labelOf(expression) {
  const last = expression.trim().replace(/^[^]*[;\n]\s*(?=\S)/, "");
  return last.length > LONGEST_LABEL ? `${last.slice(0, LONGEST_LABEL)}…` : last;
}

/** @type {(field: Field, weights?: HTMLInputElement) => HTMLElement[]} */
export function quantityControls({ name, dtype }, weights) {
  const { complex, lanes } = dtypeOf(dtype);
  const word = spelling(name);
  const value = complex ? `abs(${word})` : lanes > 1 ? `lane(${word}, 0)` : word;
  const hint = `Any expression, such as ${value}**2`;
  return expressionControls("Quantity", { value, hint }, weights);
}
