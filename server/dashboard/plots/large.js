// A large result comes as an array, by way of a field that lasts only that long. As JSON it would
// be three times the size, and beyond a million numbers it would be refused.
import { api, download } from "../service/api.js";
import { dtypeOf } from "../service/dtypes.js";
import { inTurn } from "../service/turns.js";
import { catalog, fieldPath } from "../fields/catalog.js";
/** @import {Errand} from "../service/types.js" */

export const MOST_IN_A_REPLY = 2 ** 16;

/** @type {(name: string, errand: Errand) => Promise<(number | number[])[]>} */
async function valuesOf(name, errand) {
  const { signal } = errand;
  const { dtype } = await api("GET", fieldPath(name), { signal });
  const path = `${fieldPath(name)}/data?format=raw`;
  const file = await inTurn(errand, (advance) => download(path, { signal }, advance));
  const data = new DataView(await file.arrayBuffer());
  const { complex, bytes, laneBytes, read } = dtypeOf(dtype);
  return Array.from({ length: data.byteLength / bytes }, (_, i) =>
    complex ? [read(data, i * bytes), read(data, i * bytes + laneBytes)] : read(data, i * bytes),
  );
}

/** @param {string} name */
async function discard(name) {
  await api("DELETE", fieldPath(name));
  await catalog.refresh();
  if (catalog.unusedGrids().some((grid) => grid.name === name))
    await api("DELETE", `grids/${name}`);
  await catalog.refresh();
}

/**
 * The result as if it had come in the reply.
 * @type {(key: string, run: (more?: object) => Promise<any>, errand: Errand) => Promise<any>}
 */
export async function runThroughField(key, run, errand) {
  const out = `plot-${Math.random().toString(36).slice(2)}`;
  const result = await run({ out });
  try {
    return { ...result, [key]: await valuesOf(out, errand) };
  } finally {
    // Even for a user who has given up, and who is not kept waiting for it. What an outage leaves
    // behind is listed among the fields.
    const unattended = { signal: new AbortController().signal, onWait() {} };
    inTurn(unattended, () => discard(out)).catch(() => {});
  }
}
