// One plane of a field as numbers, and those as pixels.
import { download } from "../service/api.js";
import { dtypeOf } from "../service/dtypes.js";
import { npyHeader } from "../service/npy.js";
import { inTurn } from "../service/turns.js";
import { otherAxes } from "../pencils/partition.js";
import { colorAt, SCALES } from "../widgets/colors.js";
import { finiteRange, linearScale } from "../widgets/scale.js";
import { fieldPath } from "./catalog.js";
/** @import {Errand, Field} from "../service/types.js" */

/**
 * A cut takes `sizes` points along its two `axes`, `strides` apart.
 * @typedef {{normal: number, index: number, axes: number[], strides: number[], sizes: number[]}} Cut
 * @typedef {Cut & {values: Float64Array}} Plane `values` run along `axes[0]` first
 */

const MOST_POINTS_ACROSS = 1024;
const MOST_BYTES = 2 ** 24;
const LEVELS = 256;

/** @type {(field: Field, normal: number, index: number) => Cut} */
export function cutOf({ gdims, dtype }, normal, index) {
  const axes = otherAxes(normal);
  const most = Math.min(
    MOST_POINTS_ACROSS,
    Math.floor(Math.sqrt(MOST_BYTES / dtypeOf(dtype).bytes)),
  );
  const strides = axes.map((axis) => Math.ceil(gdims[axis] / most));
  const sizes = axes.map((axis, i) => Math.ceil(gdims[axis] / strides[i]));
  return { normal, index, axes, strides, sizes };
}

/** @type {(field: Field, cut: Cut, order: string) => string} */
export function cutPath({ name }, { normal, index, strides, sizes }, order) {
  const start = [0, 0].toSpliced(normal, 0, index);
  const [stride, count] = [strides, sizes].map((pair) => pair.toSpliced(normal, 0, 1));
  return `${fieldPath(name)}/data?index_order=${order}&start=${start}&stride=${stride}&count=${count}`;
}

/**
 * The elements of a .npy file, if its header says that they are those of the cut.
 * @type {(file: Blob, dtype: string, cut: Cut) => Promise<DataView | undefined>}
 */
async function elementsOf(file, dtype, { normal, sizes }) {
  const { complex, lanes, laneBytes, bytes } = dtypeOf(dtype);
  const header = await npyHeader(file);
  const shape = [
    ...sizes.toSpliced(normal, 0, 1).reverse(),
    ...(lanes > 1 && !complex ? [lanes] : []),
  ];
  const fits =
    header?.type === `${dtype[0]}${complex ? bytes : laneBytes}` &&
    String(header.shape) === String(shape);
  return fits ? new DataView(await file.arrayBuffer(), header.start) : undefined;
}

/**
 * Gives nothing if the field has become another since it was listed.
 * @param {Field} field
 * @param {Cut} cut
 * @param {number} lane or -1 for the magnitude
 * @param {Errand} errand
 * @returns {Promise<Plane | undefined>}
 */
export async function loadPlane(field, cut, lane, errand) {
  const { bytes, lanes, laneBytes, read } = dtypeOf(field.dtype);
  const { signal } = errand;
  const path = cutPath(field, cut, "zyx");
  const file = await inTurn(errand, (advance) => download(path, { signal }, advance));
  const data = await elementsOf(file, field.dtype, cut);
  if (!data) return undefined;
  /** @param {number} at */
  const magnitude = (at) => {
    let length = 0;
    for (let each = 0; each < lanes; each++)
      length = Math.hypot(length, read(data, at + each * laneBytes));
    return length;
  };
  const values = new Float64Array(cut.sizes[0] * cut.sizes[1]).map((_, i) =>
    lane < 0 ? magnitude(i * bytes) : read(data, i * bytes + lane * laneBytes),
  );
  return { ...cut, values };
}

/**
 * Draws a pixel a point, with the origin at the bottom left. What is not finite stays transparent.
 * @param {HTMLCanvasElement} canvas
 * @param {Plane} plane
 * @param {keyof SCALES} scale
 */
export function paintPlane(canvas, { sizes: [width, height], values }, scale) {
  const range = finiteRange(values);
  const reach = Math.max(-range[0], range[1]);
  const [low, high] = scale === "diverging" ? [-reach, reach] : range;
  const { position } = linearScale(low, high);
  const palette = Array.from({ length: LEVELS }, (_, level) => [
    ...colorAt(SCALES[scale], level / (LEVELS - 1)),
    255,
  ]);
  const image = new ImageData(width, height);
  let notFinite = 0;
  values.forEach((value, i) => {
    const pixel = (height - 1 - Math.floor(i / width)) * width + (i % width);
    if (Number.isFinite(value))
      image.data.set(palette[Math.round(position(value) * (LEVELS - 1))], 4 * pixel);
    else notFinite++;
  });
  Object.assign(canvas, { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return { low, high, notFinite };
}
