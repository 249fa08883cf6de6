// What follows from a benchmark's cases: their settings, their bandwidth and their table.
import { dtypeOf } from "../service/dtypes.js";
import { valueText } from "../widgets/format.js";
import { numberColumn } from "../widgets/table.js";
import { nameOf } from "../widgets/wording.js";
import { judgedColumns } from "./verdict.js";
/** @import {Case, Job} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

const SETTINGS = [
  ...["workload", "gdims", "dtype", "pdims", "backend", "mem_order", "in_place", "halo", "padding"],
  ...["periodic", "halo_axis", "rank_order", "remainder", "gdims_dist", "transpose_op_weights"],
  ...["warmup", "trials"],
];

/** @type {(timed: Case, key: string) => string} */
export function setting(timed, key) {
  if (key === "transpose_op_weights") return valueText(timed[key] ?? [1, 1, 1, 1]);
  if (key === "in_place" && typeof timed[key] === "boolean")
    return timed[key] ? "in place" : "out of place";
  const followsGrid = key === "gdims_dist" && String(timed.gdims_dist) === String(timed.gdims);
  return followsGrid ? "the grid" : valueText(timed[key]);
}

/** @type {(cases: Case[], keys?: string[]) => string[]} */
const varying = (cases, keys = SETTINGS) =>
  keys.filter((key) => cases.some((timed) => setting(timed, key) !== setting(cases[0], key)));

const SPEAK_FOR_THEMSELVES = ["workload", "gdims", "dtype", "backend", "mem_order", "in_place"];

/** @type {(timed: Case, keys: string[]) => string} */
export const caseLabel = (timed, keys) =>
  keys
    .map(
      (key) =>
        (SPEAK_FOR_THEMSELVES.includes(key) ? "" : `${nameOf(key).toLowerCase()} `) +
        setting(timed, key),
    )
    .join(" · ");

/** @type {(cases: Case[], keys: string[]) => Map<string, Case[]>} */
export const groupCases = (cases, keys) => Map.groupBy(cases, (timed) => caseLabel(timed, keys));

/** @param {Job} job */
export const casesOf = (job) => job.result?.cases ?? [];

/** Reasons to skip a candidate that say nothing of its speed. */
const OBSTACLE = /^(time_limit_s|out of memory|it could not start)/;

/** @param {Job} job */
export const untried = (job) =>
  (job.result?.skipped ?? []).filter(({ reason }) => OBSTACLE.test(reason));

/**
 * Whether every rival had its turn. Only then is any called the fastest.
 * @param {Job} job
 */
export const isDecided = (job) => job.state === "done" && untried(job).length === 0;

/**
 * The settings that part a run's cases into contests, within which process grids and backends are
 * rivals. An autotune's cases differ in more, since a time limit cuts trials short and a solver's
 * halos have a grid of their own.
 * @param {Job} job
 */
export const contestKeys = (job) =>
  varying(casesOf(job)).filter((key) =>
    job.op === "autotune" ? key === "workload" : key !== "pdims" && key !== "backend",
  );

/**
 * An autotune is judged by what it minimises.
 * @type {(job: Job) => (timed: Case) => number}
 */
export const timeOf = (job) => (timed) => (job.op === "autotune" ? timed.cost_ms : timed.cycle_ms);

/** @type {(cases: Case[], job: Job) => Case} */
export const fastest = (cases, job) =>
  cases.reduce((best, timed) => (timeOf(job)(timed) < timeOf(job)(best) ? timed : best));

/** @param {Case} timed */
export const fieldBytes = (timed) =>
  timed.gdims.reduce((a, b) => a * b, dtypeOf(timed.dtype).bytes);

/**
 * GB/s over the whole cycle, counting bytes read and bytes written.
 * @param {Case} timed
 */
export const bandwidth = (timed) =>
  timed.steps.reduce((sum, step) => sum + step.gb_per_s * step.ms.median, 0) / timed.cycle_ms;

/**
 * A copy of the whole field is no yardstick for its halos, and is not timed where it does not fit.
 * @param {Case} timed
 */
export const hasCopyLimit = (timed) => timed.workload !== "halo" && timed.copy_ms > 0;

/** @param {Case} timed */
export const copyBandwidth = (timed) => (2e-6 * fieldBytes(timed)) / timed.copy_ms;

/** @type {<Row>(key: string, caseOf: (row: Row) => Case) => Column<Row>} */
export const settingColumn = (key, caseOf) => ({
  title: nameOf(key),
  value: (row) => setting(caseOf(row), key),
});

/** @type {(name: string) => Column<Case>} */
function stepColumn(name) {
  /** @param {Case} timed */
  const median = (timed) => timed.steps.find((step) => step.name === name)?.ms.median;
  return numberColumn(`${name} (ms)`, median, undefined, "The median of this step's trials");
}

/**
 * A single trial has none, which is not the same as 0.
 * @param {Case} timed
 */
const scatter = ({ trials, steps, cycle_ms: cycle }) =>
  trials === 1 ? undefined : (100 * Math.hypot(...steps.map((step) => step.ms.std))) / cycle;

/** @type {Column<Case>} */
const COST = numberColumn(
  "Cost (ms)",
  (timed) => timed.cost_ms,
  undefined,
  "The weighted sum of the steps' means. The lowest wins.",
);

/** @type {(job: Job) => Column<Case>[]} */
export function caseColumns(job) {
  const cases = casesOf(job);
  const keys = job.op === "autotune" ? ["workload", "transpose_op_weights", "trials"] : SETTINGS;
  const shown = new Set(["gdims", "pdims", "backend", ...varying(cases, keys)]);
  const steps = new Set(cases.flatMap((timed) => timed.steps.map((step) => step.name)));
  /** @param {number} value */
  const percent = (value) => `${value.toFixed(0)}%`;
  return [
    ...[...shown].map((key) => settingColumn(key, (/** @type {Case} */ timed) => timed)),
    ...(job.op === "autotune" ? [COST] : []),
    numberColumn(
      "Cycle (ms)",
      (timed) => timed.cycle_ms,
      undefined,
      "The sum of the steps' medians",
    ),
    ...judgedColumns(cases),
    numberColumn("±", scatter, percent, "The trials' standard deviation, as a share of the cycle"),
    numberColumn("GB/s", bandwidth, undefined, "Bytes read plus bytes written"),
    numberColumn(
      "Of a copy",
      (timed) => (hasCopyLimit(timed) ? 100 * timed.copy_fraction : undefined),
      percent,
      "Speed beside a plain copy of each pencil",
    ),
    ...[...steps].map(stepColumn),
    { title: "Verified", value: (timed) => valueText(timed.verified) },
  ];
}
