// Bandwidth beside that of a plain copy: lines against size, or bars where each has one size. A line
// or a bar holds cases that differ only in size and process grid.
import { Chart } from "../widgets/chart.js";
import { figureMenu } from "../widgets/choice.js";
import { categoryColor } from "../widgets/colors.js";
import { card, fill, h, note, percentOf, stack, styled } from "../widgets/dom.js";
import { bytesText, figure } from "../widgets/format.js";
import { withTakeaway } from "../widgets/takeaway.js";
import {
  bandwidth,
  caseLabel,
  casesOf,
  contestKeys,
  copyBandwidth,
  fastest,
  fieldBytes,
  groupCases,
  hasCopyLimit,
} from "./cases.js";
/** @import {Case, Job} from "../service/types.js" */
/** @import {Figure, Line} from "../widgets/chart.js" */

const COPY = "copy limit";
const MOST_LINES = 16;

/** @type {(rivals: Case[] | undefined, job: Job) => number} NaN for none */
const bestRate = (rivals, job) => (rivals ? bandwidth(fastest(rivals, job)) : NaN);

/** @type {(a: number, b: number) => number} */
const commonDivisor = (a, b) => (b === 0 ? a : commonDivisor(b, a % b));

/** @param {Case} timed */
function shapeOf({ gdims }) {
  const unit = gdims.reduce(commonDivisor);
  return `shape ${gdims.map((size) => size / unit).join(":")}`;
}

/** @type {(cases: Case[], keys: string[]) => Map<string, Case[]>} */
function groupByShape(cases, keys) {
  const hasShapes = new Set(cases.map(shapeOf)).size > 1;
  return Map.groupBy(cases, (timed) =>
    [caseLabel(timed, keys), ...(hasShapes ? [shapeOf(timed)] : [])].join(" · "),
  );
}

/** @type {(cases: Case[], size: number) => number} */
function copyLimit(cases, size) {
  const copied = cases.filter((timed) => hasCopyLimit(timed) && fieldBytes(timed) === size);
  return copied.length > 0 ? Math.max(...copied.map(copyBandwidth)) : NaN;
}

/** @type {(cases: Case[], keys: string[], job: Job) => HTMLElement} */
function bars(cases, keys, job) {
  const rows = [...groupCases(cases, keys)].map(([label, some], i) => ({
    label,
    rate: bestRate(some, job),
    limit: copyLimit(cases, fieldBytes(some[0])),
    color: categoryColor(i),
  }));
  const limits = [...new Set(rows.map(({ limit }) => limit).filter(Number.isFinite))];
  if (limits.length === 1)
    rows.push({ label: COPY, rate: limits[0], limit: limits[0], color: "var(--line)" });
  const full = Math.max(...limits, ...rows.map(({ rate }) => rate)) || 1;
  /** @param {(typeof rows)[number]} bar */
  const line = ({ label, rate, limit, color }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, label),
      h(
        "td",
        { class: "track" },
        styled(h("i"), { width: percentOf(rate / full), background: color }),
        limit > 0 &&
          styled(h("b", { title: `${COPY}: ${figure(limit)} GB/s` }), {
            left: percentOf(limit / full),
          }),
      ),
      h("td", { class: "number" }, `${figure(rate)} GB/s`),
    );
  return withTakeaway(
    h("table", { class: "bars" }, ...rows.map(line)),
    () => `bandwidth-${cases[0].workload}-${job.id}`,
    () => [["Case", "Bandwidth (GB/s)"], ...rows.map(({ label, rate }) => [label, rate])],
  );
}

/** @type {(cases: Case[], groups: Map<string, Case[]>, job: Job) => Figure} */
function againstSize(cases, groups, job) {
  const xs = [...new Set(cases.map(fieldBytes))].sort((a, b) => a - b);
  /** @type {Line[]} */
  const lines = [...groups].map(([label, some]) => {
    const sized = Map.groupBy(some, fieldBytes);
    const values = xs.map((size) => bestRate(sized.get(size), job));
    return { label, values, joinsGaps: true };
  });
  const limits = xs.map((size) => copyLimit(cases, size));
  if (limits.some(Number.isFinite))
    lines.push({ label: COPY, values: limits, joinsGaps: true, kind: "limit" });
  return {
    title: `bandwidth-${cases[0].workload}-${job.id}`,
    x: { label: "Size of the field (bytes)", log: 2, format: bytesText },
    y: { label: "Bandwidth (GB/s)", includes: [0] },
    xs,
    lines,
  };
}

/**
 * Each workload has a figure of its own. Where that would hold too many lines, so has every other
 * setting but the backend.
 * @param {Job} job
 * @returns {{figures: Map<string, Case[]>, lineKeys: string[]}}
 */
function arrange(job) {
  const cases = casesOf(job);
  const settings = contestKeys(job).filter((key) => key !== "gdims" && key !== "workload");
  const lineKeys = ["backend", ...settings];
  const figures = groupCases(cases, ["workload"]);
  return [...figures.values()].some((some) => groupByShape(some, lineKeys).size > MOST_LINES)
    ? { figures: groupByShape(cases, ["workload", ...settings]), lineKeys: ["backend"] }
    : { figures, lineKeys };
}

/** @param {Case[]} cases of one workload */
const explanation = (cases) =>
  cases[0].workload === "halo"
    ? "Halo bytes read plus written, on the best process grid. No copy of that size was timed."
    : "Bytes read plus written, on the best process grid. The dashed line is the fastest plain copy of the same field in this run.";

/** @param {AbortSignal} signal */
export function bandwidthCard(signal) {
  const menu = figureMenu(draw);
  const places = [0, 1].map(() => ({
    chart: new Chart(signal),
    caption: h("p"),
    barred: h("div"),
    remark: note(),
  }));
  const boxes = places.map(({ caption, chart, barred, remark }) =>
    stack(caption, chart.element, barred, remark),
  );
  /** @type {Job} */
  let job;

  function draw() {
    const { figures, lineKeys } = arrange(job);
    const shown = menu.choose(figures);
    boxes.forEach((box, i) => (box.hidden = i >= shown.length));
    shown.forEach(([label, cases], i) => {
      const { chart, caption, barred, remark } = places[i];
      const groups = groupByShape(cases, lineKeys);
      const hasLines = [...groups.values()].some((some) => new Set(some.map(fieldBytes)).size > 1);
      const barKeys = groupCases(cases, ["gdims"]).size > 1 ? [...lineKeys, "gdims"] : lineKeys;
      caption.hidden = shown.length === 1;
      chart.element.hidden = !hasLines;
      barred.hidden = hasLines;
      fill(caption, label);
      fill(remark, explanation(cases));
      if (hasLines) chart.show(againstSize(cases, groups, job));
      else fill(barred, bars(cases, barKeys, job));
    });
  }
  return {
    element: card("Bandwidth", menu.element, ...boxes),
    /** @param {Job} latest with at least one case */
    show(latest) {
      job = latest;
      draw();
    },
  };
}
