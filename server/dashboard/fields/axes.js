// What a field's indices stand for along an axis: positions, modes, or only points.
import { AXES } from "../pencils/partition.js";
/** @import {Field} from "../service/types.js" */

/**
 * @typedef {object} FieldAxis
 * @property {"positions" | "modes" | "points"} kind
 * @property {string} label
 * @property {number[]} values one for each index
 */

/** @type {(axis: number, count: number) => FieldAxis} */
export const pointsAlong = (axis, count) => ({
  kind: "points",
  label: `${AXES[axis]} (points)`,
  values: Array.from({ length: count }, (_, i) => i),
});

/** @type {(field: Field, axis: number) => FieldAxis} */
export function axisOf({ gdims, basis, coordinates }, axis) {
  const [name, count, kind] = [AXES[axis], gdims[axis], basis?.[axis] ?? "points"];
  const points = pointsAlong(axis, count);
  const positions = coordinates?.[name]?.map(Number);
  if (positions?.every(Number.isFinite))
    return {
      kind: "positions",
      label: kind === "points" ? name : `${name} (modes)`,
      values: positions,
    };
  if (kind === "points") return points;
  if (kind !== "fourier" && kind !== "halved")
    return { ...points, kind: "modes", label: `${name} (${kind} modes, by index)` };
  // As np.fft.fftfreq and rfftfreq count them.
  const values = points.values.map((i) => (kind === "fourier" && 2 * i >= count ? i - count : i));
  return { kind: "modes", label: `${name} (modes)`, values };
}
