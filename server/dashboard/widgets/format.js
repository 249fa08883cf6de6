// Numbers and settings as text. Memory is in powers of 1024, and bandwidth in powers of 1000.
import { nameOf } from "./wording.js";
/** @import {Machine} from "../service/types.js" */

const LONGEST_REQUEST = 400;
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/**
 * A measurement, to three significant digits or to a whole number.
 * @param {number} value
 */
export function figure(value) {
  const size = Math.abs(value);
  if (!Number.isFinite(size) || size === 0) return String(value);
  if (size < 1e-3 || size >= 1e7) return value.toExponential(2);
  return size >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

/**
 * A value with the digits that tell it from others in a range of that width.
 * @type {(value: number, width: number) => string}
 */
export function withinRange(value, width) {
  if (!Number.isFinite(value) || Number.isSafeInteger(value)) return String(value);
  const digits = 3 + Math.max(0, Math.ceil(Math.log10(Math.abs(value) / width)));
  return tickText(Number(value.toPrecision(width > 0 ? Math.min(digits, 15) : 7)));
}

/** @param {number} value */
const isPlain = (value) => value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6);

/**
 * A round number, as short as it can be written in the notation that suits all of its axis.
 * @type {(value: number, all?: number[]) => string}
 */
export const tickText = (value, all = [value]) =>
  value === 0 || all.every(isPlain) ? String(value) : value.toExponential().replace("+", "");

/** @param {number} bytes */
export function bytesText(bytes) {
  const power = Math.max(0, Math.floor(Math.log2(bytes) / 10));
  return `${Number(figure(bytes / 1024 ** power))} ${BYTE_UNITS[power]}`;
}

/** @param {number} ms */
export const durationText = (ms) => (ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`);

/** @param {number[]} sizes */
export const sizesText = (sizes) => sizes.join("×");

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} timestamp */
export const timeText = (timestamp) =>
  new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {Machine} machine */
export const machineText = ({ ranks, nodes, device }) =>
  `${counted(ranks, "rank")} · ${counted(nodes, "node")} · ${device.toUpperCase()}`;

/** @type {(value: unknown) => string} */
export function valueText(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === null || typeof value !== "object") return String(value ?? "default");
  if (!Array.isArray(value)) return `(${requestText({ ...value })})`;
  return value.map(valueText).join(typeof value[0] === "number" ? "×" : " ");
}

/**
 * A request in one line, with its sweep's values listed.
 * @param {Record<string, unknown>} request
 */
export function requestText({ sweep, baseline, ...fixed }) {
  const swept = Object.entries(sweep ?? {}).map(([key, values]) => [
    key,
    [values].flat().map(valueText).join(", "),
  ]);
  const others = Object.entries(fixed).map(([key, value]) => [key, valueText(value)]);
  const text = [...swept, ...others, ...(baseline ? [["against", "a baseline"]] : [])]
    .map(([key, value]) => `${nameOf(key).toLowerCase()} ${value}`)
    .join(" · ");
  return text.length > LONGEST_REQUEST ? `${text.slice(0, LONGEST_REQUEST)}…` : text;
}
