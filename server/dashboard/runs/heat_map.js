// Process grid against backend. Cases that differ in anything else are not rivals, and get a map of
// their own. Each cell also holds its number, so colour is never the only sign.
import { figureMenu } from "../widgets/choice.js";
import { colorAt, colorBar, inkOn, SCALES } from "../widgets/colors.js";
import { card, fill, h, note, styled } from "../widgets/dom.js";
import { figure, sizesText } from "../widgets/format.js";
import { withTakeaway } from "../widgets/takeaway.js";
import { reworded } from "../widgets/wording.js";
import { casesOf, contestKeys, fastest, groupCases, isDecided, timeOf } from "./cases.js";
/** @import {Case, Job, Skip} from "../service/types.js" */

const FAST_TO_SLOW = SCALES.sequential.toReversed();

/** @param {Job} job */
export const contests = (job) =>
  groupCases(casesOf(job), [...new Set(["workload", "gdims", "dtype", ...contestKeys(job)])]);

/**
 * The fastest case of each map that has more than one.
 * @param {Job} job
 */
export const winners = (job) =>
  new Set(
    [...contests(job).values()]
      .filter((cases) => cases.length > 1 && isDecided(job))
      .map((cases) => fastest(cases, job)),
  );

/** @type {(ms: number, range: number[], wins: boolean) => HTMLElement} */
function timedCell(ms, [best, worst], wins) {
  const color = colorAt(
    FAST_TO_SLOW,
    worst > best ? Math.log(ms / best) / Math.log(worst / best) : 0,
  );
  const cell = h(
    "td",
    { class: wins ? "timed winner" : "timed" },
    h("b", {}, figure(ms)),
    h("small", {}, wins ? "★ fastest" : worst > best && `${(ms / best).toFixed(2)}×`),
  );
  return styled(cell, { background: `rgb(${color.join()})`, color: inkOn(color) });
}

/** @type {(label: string, cases: Case[], job: Job) => HTMLElement} */
function heatMap(label, cases, job) {
  const time = timeOf(job);
  const winner = fastest(cases, job);
  const hasWinner = cases.length > 1 && isDecided(job);
  const range = [time(winner), Math.max(...cases.map(time))];
  const skips = (job.result?.skipped ?? []).filter(
    (skip) => skip.workload === winner.workload && skip.pdims[0] > 0 && skip.backend !== "auto",
  );
  const entries = [...cases, ...skips];
  const backends = [...new Set(entries.map((entry) => entry.backend))];
  const grids = new Set(
    entries.toSorted((a, b) => a.pdims[0] - b.pdims[0]).map((entry) => sizesText(entry.pdims)),
  );

  /** @type {(grid: string, backend: string) => HTMLElement} */
  const cell = (grid, backend) => {
    /** @param {Case | Skip} entry */
    const isHere = (entry) => entry.backend === backend && sizesText(entry.pdims) === grid;
    const here = cases.filter(isHere);
    const reason = skips.find(isHere)?.reason;
    if (here.length === 0)
      return h("td", { title: reason && reworded(reason) }, reason ? "skipped" : "");
    return timedCell(time(fastest(here, job)), range, hasWinner && here.includes(winner));
  };
  const table = h(
    "table",
    { class: "heat-map" },
    h("caption", {}, label),
    h(
      "thead",
      {},
      h("tr", {}, ...["rows×cols", ...backends].map((name) => h("th", { scope: "col" }, name))),
    ),
    h(
      "tbody",
      {},
      ...[...grids].map((grid) =>
        h(
          "tr",
          {},
          h("th", { scope: "row" }, grid),
          ...backends.map((backend) => cell(grid, backend)),
        ),
      ),
    ),
  );
  const map = h(
    "div",
    {},
    h("div", { class: "scroller" }, table),
    range[1] > range[0] &&
      colorBar(FAST_TO_SLOW, `${figure(range[0])} ms`, `${figure(range[1])} ms`),
  );
  const rows = () => [
    ["Rows", "Columns", "Backend", job.op === "autotune" ? "Cost (ms)" : "Cycle (ms)"],
    ...cases.map((timed) => [...timed.pdims, timed.backend, time(timed)]),
  ];
  return withTakeaway(map, () => `times-${winner.workload}-${job.id}`, rows);
}

export function heatMapCard() {
  const menu = figureMenu(draw);
  const maps = h("div", { class: "stack" });
  /** @type {Job} */
  let job;

  function draw() {
    const measure =
      job.op === "autotune"
        ? "the weighted sum of the steps' means, which the tuner minimises"
        : "the sum of the steps' medians";
    fill(
      maps,
      ...menu.choose(contests(job)).map(([label, cases]) => heatMap(label, cases, job)),
      note(
        `Milliseconds a cycle: ${measure}.`,
        !isDecided(job) && " Not all were timed, so none is marked as the fastest.",
      ),
    );
  }
  return {
    element: card("Process grid against backend", menu.element, maps),
    /** @param {Job} latest with at least one case */
    show(latest) {
      job = latest;
      draw();
    },
  };
}
