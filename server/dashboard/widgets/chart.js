// Charts that follow their box's width and the theme. uPlot draws them, but sees only positions from
// 0 to 1: its own scales never finish for very small, very large or nearly equal values.
import { CATEGORIES, categoryColor } from "./colors.js";
import { h, svg } from "./dom.js";
import { figure, tickText, withinRange } from "./format.js";
import { finiteRange, linearScale, logScale } from "./scale.js";
import { withTakeaway } from "./takeaway.js";
/** @import {Rows} from "./takeaway.js" */
/** @import {Scale} from "./scale.js" */

/**
 * @typedef {object} Axis
 * @property {string} label
 * @property {2 | 10} [log]
 * @property {number[]} [includes] values that the axis must reach
 * @property {boolean} [isWhole] its ticks are whole numbers
 * @property {(value: number) => string} [format]
 *
 * @typedef {object} Line
 * @property {string} label
 * @property {number[]} values NaN where there is none; the line breaks there
 * @property {boolean} [joinsGaps] unless it does this
 * @property {"limit" | "bars"} [kind]
 *
 * @typedef {object} Figure
 * @property {string} title names its files
 * @property {Axis} x
 * @property {Axis} y
 * @property {number[]} xs ascending
 * @property {Line[]} lines
 * @property {Rows} [rows] its CSV, where that has more than the points that are drawn
 */

const HEIGHT = 270;
const FONT = "12px system-ui, sans-serif";
const LETTER_PX = 7.5;
const GRID = { stroke: "#8883", width: 1 };
const MOST_DOTS = 64;

/** @type {(axis: Axis, values: number[], isRounded: boolean) => Scale} */
function scaleOf({ log, includes = [], isWhole }, values, isRounded) {
  const [low, high] = finiteRange([...values, ...includes].filter((value) => !log || value > 0));
  return log ? logScale(low, high, log, isRounded) : linearScale(low, high, isWhole);
}

/**
 * Each round of the colours has its own pattern: solid, dotted, then a dash and ever more dots.
 * @type {(line: Line, index: number) => number[]}
 */
function dashOf({ kind }, index) {
  const round = Math.floor(index / CATEGORIES.length);
  if (kind === "limit") return [6, 5];
  if (round === 0) return [];
  const dots = Array(Math.max(1, round - 1)).fill([2, 3]);
  return [...(round > 1 ? [8, 3] : []), ...dots.flat()];
}

/** @type {(line: Line, index: number) => SVGElement} */
const legendKey = (line, index) =>
  svg(
    "svg",
    { width: 26, height: 8, "aria-hidden": "true" },
    svg("path", {
      d: "M0 4H26",
      stroke: line.kind === "limit" ? "currentColor" : categoryColor(index),
      "stroke-width": line.kind === "bars" ? 8 : 3,
      "stroke-dasharray": dashOf(line, index).join(" "),
    }),
  );

/**
 * The points that get a dot: all of a few, and otherwise those that no line reaches.
 * @param {ArrayLike<number | null | undefined>} positions
 */
function dotted(positions) {
  const has = (/** @type {number} */ i) => typeof positions[i] === "number";
  const all = Array.from(positions, (_, i) => i).filter(has);
  return all.length <= MOST_DOTS ? all : all.filter((i) => !has(i - 1) && !has(i + 1));
}

/** @type {(figure: Figure) => Rows} */
const rowsOf = ({ x, y, xs, lines, rows }) =>
  rows ?? [
    [x.label, ...lines.map(({ label }) => `${y.label}: ${label}`)],
    ...xs.map((at, i) => [at, ...lines.map(({ values }) => values[i])]),
  ];

export class Chart {
  #box = h("div", { class: "chart", role: "figure" });
  element = withTakeaway(
    this.#box,
    () => this.#figure.title,
    () => rowsOf(this.#figure),
  );
  /** @type {uPlot | undefined} */
  #plot;
  /** @type {Figure} */
  #figure = { title: "", x: { label: "" }, y: { label: "" }, xs: [], lines: [] };
  #scales = { x: linearScale(0, 0), y: linearScale(0, 0) };
  #labels = "";

  /** @param {AbortSignal} signal ends the chart's life */
  constructor(signal) {
    const observer = new ResizeObserver(() =>
      requestAnimationFrame(() => this.#plot?.setSize(this.#size())),
    );
    observer.observe(this.#box);
    addEventListener("themechange", () => this.#plot?.redraw(false), { signal });
    signal.addEventListener("abort", () => {
      observer.disconnect();
      this.#plot?.destroy();
    });
  }

  #size = () => ({ width: this.#box.clientWidth, height: HEIGHT });
  #ink = () => getComputedStyle(this.#box).color;

  /**
   * As many ticks as have room for their labels.
   * @param {"x" | "y"} name
   */
  #ticks(name) {
    const format = this.#figure[name].format ?? tickText;
    const scale = this.#scales[name];
    /** @param {number} most */
    const labelled = (most) =>
      scale
        .ticks(most)
        .map((tick, _, all) => ({ at: scale.position(tick), text: format(tick, all) }));
    if (name === "y") return labelled(7);
    const letters = Math.max(4, ...labelled(10).map(({ text }) => text.length));
    const room = (this.#box.clientWidth - 100) / (LETTER_PX * (letters + 3));
    return labelled(Math.max(2, Math.floor(room)));
  }

  /** @type {(name: "x" | "y") => uPlot.Axis} */
  #axis = (name) => ({
    label: this.#figure[name].label,
    size: (_, texts) =>
      name === "x" ? 28 : 14 + LETTER_PX * Math.max(2, ...(texts ?? []).map((t) => t.length)),
    labelSize: 20,
    font: FONT,
    labelFont: FONT,
    stroke: this.#ink,
    grid: GRID,
    ticks: { ...GRID, size: 5 },
    splits: () => this.#ticks(name).map(({ at }) => at),
    values: () => this.#ticks(name).map(({ text }) => text),
  });

  /** @type {(line: Line, index: number) => uPlot.Series} */
  #series = (line, index) => {
    const color = line.kind === "limit" ? this.#ink : categoryColor(index);
    const bars = {
      paths: uPlot.paths.bars?.({ size: [0.92] }),
      fill: color,
      width: 0,
      fillTo: () => this.#scales.y.position(0) || 0,
    };
    return {
      label: line.label,
      stroke: color,
      width: 2,
      spanGaps: line.joinsGaps,
      dash: dashOf(line, index).map((length) => length * devicePixelRatio),
      points: {
        show: false,
        filter: (plot) => (line.kind ? null : dotted(plot.data[index + 1])),
        size: 7,
        fill: color,
      },
      value: (_, position, __, at) =>
        position === null || at === null ? "" : this.#valueText(index, at),
      ...(line.kind === "bars" && bars),
    };
  };

  /** @type {(index: number, at: number) => string} */
  #valueText(index, at) {
    const { y, lines } = this.#figure;
    const { values } = lines[index];
    const [low, high] = finiteRange(values);
    return y.includes || y.log
      ? (y.isWhole ? String : figure)(values[at])
      : withinRange(values[at], high - low);
  }

  /** @param {number} at */
  #placeText(at) {
    const { x, xs } = this.#figure;
    return x.format?.(xs[at]) ?? withinRange(xs[at], xs[xs.length - 1] - xs[0]);
  }

  /** @returns {uPlot.Options} */
  #options() {
    const { lines } = this.#figure;
    return {
      ...this.#size(),
      padding: [10, 28, 0, 0],
      legend: { markers: { width: 0 } },
      cursor: { y: false, drag: { x: false }, bind: { dblclick: () => null } },
      scales: {
        x: { time: false, range: [-0.01, 1.01] },
        y: { range: [lines[0]?.kind === "bars" ? 0 : -0.02, 1.04] },
      },
      axes: [this.#axis("x"), this.#axis("y")],
      series: [
        { label: "at", value: (_, __, ___, at) => (at === null ? "" : this.#placeText(at)) },
        ...lines.map(this.#series),
      ],
    };
  }

  /** @param {Figure} shown */
  show(shown) {
    const { x, y, xs, lines } = (this.#figure = shown);
    const values = lines.flatMap((line) => line.values);
    this.#scales = { x: scaleOf(x, xs, false), y: scaleOf(y, values, true) };
    /** @param {number} value */
    const height = (value) =>
      Number.isFinite(value) && (!y.log || value > 0) ? this.#scales.y.position(value) : null;
    /** @type {uPlot.AlignedData} */
    const data = [xs.map(this.#scales.x.position), ...lines.map((line) => line.values.map(height))];
    // Keeping the plot keeps the lines that the user has hidden.
    const labels = [x, y, ...lines].map(({ label }) => label).join();
    if (labels === this.#labels) {
      this.#plot?.setData(data);
      // Its scales stay 0 to 1, so uPlot would not renew the ticks by itself.
      this.#plot?.redraw(true, true);
    } else {
      this.#plot?.destroy();
      this.#plot = new uPlot(this.#options(), data, this.#box);
      const [, ...keys] = this.#box.querySelectorAll(".u-marker");
      keys.forEach((key, index) => key.append(legendKey(lines[index], index)));
    }
    this.#labels = labels;
    this.#box.ariaLabel = `${y.label} against ${x.label}`;
    return this.element;
  }
}
