// What people type for numbers, sizes and lists. The service judges the values: what cannot be read
// here is sent as typed, for it to explain.

const WITH_THOUSANDS = /^[1-9]\d{0,2}(,\d{3})+$/;

/**
 * Drops the commas of 2,048 and 1,536x512, but not those of 256,256,256. It does not guess at 1,536.
 * @param {string} text
 */
function withoutThousands(text) {
  return text.replace(/\d+(,\d+)+/g, (run, _, at) => {
    const [before, after] = [text.slice(0, at), text.slice(at + run.length)];
    const hasLeadingZero = /,0\d\d/.test(run);
    const couldBeOne = /^[1-9]\d?,\d{3}$/.test(run);
    const isFactor = /[x×*]\s*$/i.test(before) || /^\s*[x×*^³]/i.test(after);
    // 64,128x128 may be a list, since sides of five digits are rare.
    const isSide = couldBeOne && isFactor && run.length === "1,536".length;
    if (isSide || (hasLeadingZero && WITH_THOUSANDS.test(run))) return run.replaceAll(",", "");
    if (hasLeadingZero || (couldBeOne && !/[[(]\s*$/.test(before)))
      throw new RangeError(
        `“${run}” can be read in two ways. Leave commas out of a number, and put a space or an x between numbers.`,
      );
    return run;
  });
}

/** @param {string} text */
export function parseNumber(text) {
  if (text === "") return undefined;
  const number = Number(WITH_THOUSANDS.test(text) ? text.replaceAll(",", "") : text);
  return Number.isFinite(number) ? number : text;
}

/**
 * Reads 0.1 or 10%. It does not guess at 10.
 * @param {string} text
 */
export function parseShare(text) {
  const number = parseNumber(text.replace(/\s*%$/, ""));
  if (number === undefined) return undefined;
  if (typeof number !== "number") throw new RangeError("Give a percentage, such as 10%.");
  if (text.endsWith("%")) return number / 100;
  if (number >= 1) throw new RangeError(`Write ${text}% for a percentage, or a share such as 0.1.`);
  return number;
}

/**
 * Reads 64, 64^3, 64x64x32, 64 × 64 × 32, 64 64 32 or [64, 64, 32].
 * @param {string} text
 */
export function parseSizes(text) {
  const bare = withoutThousands(text)
    .replace(/^[[(]|[\])]$|\s*(\^3|³)$/g, "")
    .trim();
  if (!/^-?\d+(\s*[x×*,\s]\s*-?\d+)*$/i.test(bare)) return text || undefined;
  const sizes = bare.split(/[x×*,\s]+/i).map(Number);
  return sizes.length === 1 ? sizes[0] : sizes;
}

/**
 * Reads a list such as 0.5, 1e-3 or [2pi, 4*pi, π/2].
 * @param {string} text
 */
export function parseReals(text) {
  // Between decimals a comma can only separate.
  const words = (text.includes(".") ? text : withoutThousands(text))
    .replaceAll("−", "-")
    .replace(/(?<=\d)\s*\*?\s*(?=pi|π)/gi, "")
    .match(/[^\s,;[\]()]+/g);
  return words?.map((word) => {
    const [, factor, divisor = 1] = /^(.*)(?:pi|π)(?:\/(.+))?$/i.exec(word) ?? [];
    const multiple = Number(factor?.replace(/^[+-]?$/, "$&1")) / Number(divisor);
    const number = factor === undefined ? Number(word) : multiple * Math.PI;
    if (!Number.isFinite(number)) throw new RangeError(`“${word}” is not a number.`);
    return number;
  });
}

/**
 * Splits at commas, semicolons and spaces, but not inside brackets or around a multiplication sign.
 * @param {string} text
 */
export const splitList = (text) =>
  withoutThousands(text)
    .replace(/(?<=\d)\s*[x×*]\s*(?=\d)/gi, "x")
    .match(/\[[^\]]*\]|\([^)]*\)|[^,;\s]+/g) ?? [];
