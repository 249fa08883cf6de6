// The header of a .npy file.

/** No header that the service accepts is longer. */
const LONGEST_HEADER = 2 ** 20;

/**
 * Gives nothing for another kind of file, which is left for the service to explain.
 * @param {Blob} file
 * @returns {Promise<{type: string, shape: number[], start: number} | undefined>} `type` is as f8
 */
export async function npyHeader(file) {
  const bytes = await file.slice(0, LONGEST_HEADER).arrayBuffer();
  const text = (/** @type {number} */ from, /** @type {number} */ to) =>
    new TextDecoder().decode(bytes.slice(from, to));
  if (bytes.byteLength < 12 || text(1, 6) !== "NUMPY") return undefined;
  const view = new DataView(bytes);
  const start = view.getUint8(6) > 1 ? 12 + view.getUint32(8, true) : 10 + view.getUint16(8, true);
  const header = text(10, start);
  const type = /descr['"]\s*:\s*['"][<>|=]?(\w+)/.exec(header)?.[1];
  const sizes = /shape['"]\s*:\s*\(([^)]*)\)/.exec(header)?.[1].match(/\d+/g);
  return type && sizes ? { type, shape: sizes.map(Number), start } : undefined;
}
