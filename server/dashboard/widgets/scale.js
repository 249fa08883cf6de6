// Axes for any finite values, from the smallest double to the largest. A scale maps values to
// positions from 0 to 1, and has round values to label.

/**
 * @typedef {{position: (value: number) => number, ticks: (most: number) => number[]}} Scale
 */

/**
 * The least and the greatest of the finite values; zeros if there are none.
 * @param {Iterable<number>} values
 */
export function finiteRange(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low > high ? [0, 0] : [low, high];
}

/** @type {(first: number, count: number) => number[]} */
const countFrom = (first, count) => Array.from({ length: count }, (_, i) => first + i);

/**
 * Equal ends lie in the middle.
 * @type {(low: number, high: number, isWhole?: boolean) => Scale}
 */
export function linearScale(low, high, isWhole = false) {
  // In units of the larger end, no difference overflows or vanishes.
  const unit = Math.max(Math.abs(low), Math.abs(high)) || 1;
  const width = high / unit - low / unit;
  if (width === 0) return { position: () => 0.5, ticks: () => [low] };
  return {
    position: (value) => (value / unit - low / unit) / width,
    ticks(most) {
      const least = Math.max(Math.log10(width / most) + Math.log10(unit), isWhole ? 0 : -322);
      const power = Math.floor(least);
      const digit = [1, 2, 5].find((each) => Math.log10(each) >= least - power) ?? 10;
      // Read from decimal text, 3 × 0.1 is 0.3.
      const multiple = (/** @type {number} */ count) => Number(`${count * digit}e${power}`);
      const round = countFrom(Math.floor(low / multiple(1)), most + 2).map(multiple);
      const inside = [...new Set(round)].filter((tick) => low <= tick && tick <= high);
      return inside.length > 1 ? inside : [low, high];
    },
  };
}

/**
 * For positive values. With `isRounded` it reaches to the next powers of the base.
 * @type {(low: number, high: number, base: 2 | 10, isRounded: boolean) => Scale}
 */
export function logScale(low, high, base, isRounded) {
  const log = base === 2 ? Math.log2 : Math.log10;
  const ends = [low, high].map((end) => log(end || 1));
  const [first, last] = isRounded ? [Math.ceil(ends[0]) - 1, Math.floor(ends[1]) + 1] : ends;
  const powers = linearScale(first, last);
  return {
    position: (value) => (value > 0 ? powers.position(log(value)) : NaN),
    ticks(most) {
      const step = Math.max(1, Math.ceil((last - first) / most));
      const inside = countFrom(Math.ceil(first / step), most + 1)
        .map((count) => count * step)
        .filter((power) => power <= last)
        .map((power) => (base === 2 ? 2 ** power : Number(`1e${power}`)))
        .filter((tick) => tick > 0 && tick < Infinity);
      return inside.length > 1 ? inside : [...new Set([low, high])];
    },
  };
}
