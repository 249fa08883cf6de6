// Two runs: the best of each, and then case by case. Cases are paired on the settings that vary
// within a run. A setting that each run holds fixed is what the comparison is about, so it is named
// instead of matched.
import { getExperiment, isActive } from "../service/jobs.js";
import {
  caseLabel,
  casesOf,
  contestKeys,
  fastest,
  groupCases,
  setting,
  settingColumn,
  varying,
} from "../runs/cases.js";
import { cachedLine, runFacts, runLink, runTitle, stateBadges } from "../runs/report.js";
import { keepFresh, statusLine } from "../widgets/actions.js";
import {
  card,
  empty,
  fill,
  h,
  note,
  percentOf,
  row,
  stack,
  styled,
  tiles,
} from "../widgets/dom.js";
import { requestText, sizesText } from "../widgets/format.js";
import { numberColumn, Table } from "../widgets/table.js";
import { nameOf } from "../widgets/wording.js";
/** @import {Case, Job, View} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

/** @typedef {{settings: Case, a?: Case, b?: Case, speedUp?: number}} Pair */

const LOOK_MS = 2000;

/** @type {(as: Case[], bs: Case[], keys: string[]) => Pair[]} */
function pairUp(as, bs, keys) {
  const unpaired = groupCases(bs, keys);
  const pairs = as.map((a) => {
    const b = unpaired.get(caseLabel(a, keys))?.shift();
    return { settings: a, a, b, speedUp: b && a.cycle_ms / b.cycle_ms };
  });
  const onlyInB = [...unpaired.values()].flat().map((b) => ({ settings: b, b }));
  return [...pairs.filter((pair) => pair.b), ...pairs.filter((pair) => !pair.b), ...onlyInB];
}

/** @param {Pair[]} pairs */
const speedUps = (pairs) => pairs.flatMap((pair) => pair.speedUp ?? []);

/** @param {number[]} ratios */
const geometricMean = (ratios) =>
  Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);

/** @param {number} ratio */
const times = (ratio) => `${ratio.toFixed(2)}×`;

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(0)}%`;

/** @type {(keys: string[]) => Column<Pair>[]} */
const settingColumns = (keys) =>
  keys.map((key) => settingColumn(key, (/** @type {Pair} */ pair) => pair.settings));

/** @type {(pairs: Pair[], more?: Column<Pair>[]) => Column<Pair>[]} */
function timeColumns(pairs, more = []) {
  const widest = Math.max(Math.LN2, ...speedUps(pairs).map((ratio) => Math.abs(Math.log(ratio))));
  /** @param {Pair} pair */
  const bar = ({ a, speedUp }) => {
    if (!speedUp) return note(`only in ${a ? "A" : "B"}`);
    const width = percentOf(Math.abs(Math.log(speedUp)) / widest / 2);
    return h(
      "div",
      { class: "balance" },
      styled(h("i", { class: speedUp > 1 ? "faster" : "slower" }), { width }),
    );
  };
  return [
    numberColumn("A cycle (ms)", (pair) => pair.a?.cycle_ms),
    numberColumn("B cycle (ms)", (pair) => pair.b?.cycle_ms),
    numberColumn("Speed-up", (pair) => pair.speedUp, times, "A's time over B's"),
    ...more,
    { title: "B is slower ← → B is faster", show: bar, kind: "prose" },
  ];
}

/**
 * Points a second on each rank, in B over A. It suits a fixed grid, and one that grows with the ranks.
 * @type {(pair: Pair) => number | undefined}
 */
function efficiency({ a, b, speedUp }) {
  /** @param {Case} timed */
  const pointsPerRank = ({ gdims, pdims }) =>
    (gdims[0] * gdims[1] * gdims[2]) / (pdims[0] * pdims[1]);
  return a && b && speedUp && (speedUp * pointsPerRank(b)) / pointsPerRank(a);
}

/** @type {(side: "a" | "b") => Column<Pair>} */
const winnerColumn = (side) => ({
  title: `Best in ${side.toUpperCase()}`,
  value: ({ [side]: best }) => best && `${sizesText(best.pdims)} ${best.backend}`,
});

/** @type {(a: Job, b: Job, keys: string[], shown: string[]) => HTMLElement[]} */
function bestAgainstBest(a, b, keys, shown) {
  /** @param {Job} job */
  const bests = (job) =>
    [...groupCases(casesOf(job), keys).values()].map((rivals) => fastest(rivals, job));
  const pairs = pairUp(bests(a), bests(b), keys).filter((pair) => pair.speedUp);
  const ratios = speedUps(pairs);
  if (ratios.length === 0) return [];
  const [ranksA, ranksB] = [a, b].map((job) => job.machine?.ranks);
  const scales = ranksA !== ranksB;
  const help = "Points a second on each rank, in B over A. 100% is perfect scaling.";
  const mean = geometricMean(pairs.flatMap((pair) => efficiency(pair) ?? []));
  /** @type {Parameters<typeof tiles>[0]} */
  const figures = [
    [
      "Speed-up of B's best over A's",
      times(geometricMean(ratios)),
      ratios.length > 1 ? "geometric mean" : "",
    ],
  ];
  if (scales)
    figures.push(["Parallel efficiency", percent(mean), `from ${ranksA} to ${ranksB} ranks`]);
  const columns = [
    ...settingColumns(shown),
    winnerColumn("a"),
    winnerColumn("b"),
    ...timeColumns(pairs, scales ? [numberColumn("Efficiency", efficiency, percent, help)] : []),
  ];
  return [tiles(figures), card("Best against best", new Table().show(columns, pairs))];
}

/** @type {(a: Job, b: Job, keys: string[], shown: string[]) => HTMLElement[]} */
function caseByCase(a, b, keys, shown) {
  const pairs = pairUp(casesOf(a), casesOf(b), keys);
  const ratios = speedUps(pairs);
  if (ratios.length === 0) return [];
  const table = new Table().show([...settingColumns(shown), ...timeColumns(pairs)], pairs);
  return [
    tiles([
      ["Speed-up of B over A", times(geometricMean(ratios)), "geometric mean of the cases"],
      ["Lowest", times(Math.min(...ratios))],
      ["Highest", times(Math.max(...ratios))],
      ["Cases in both", ratios.length, `of ${pairs.length}`],
    ]),
    card("Case by case", table),
  ];
}

/** @type {(letter: string, job: Job) => HTMLElement} */
const runCard = (letter, job) =>
  h(
    "section",
    { class: "card" },
    row(h("h2", {}, `${letter}: `, runLink(job, runTitle(job))), stateBadges(job)),
    note(requestText(job.request), h("br"), runFacts(job)),
    cachedLine(job),
  );

/** @type {(a: Job, b: Job) => HTMLElement} */
function comparison(a, b) {
  const [as, bs] = [a, b].map(casesOf);
  if (as.length === 0 || bs.length === 0) {
    const [letter, job] = as.length > 0 ? ["B", b] : ["A", a];
    const why = isActive(job) ? "has not ended yet" : "has no timed case";
    return empty("Nothing to compare", `Run ${letter} ${why}.`);
  }
  if (JSON.stringify(as) === JSON.stringify(bs))
    return empty("These are one and the same measurement", "There is nothing to compare.");
  const contests = [...new Set([...contestKeys(a), ...contestKeys(b)])];
  const rivals = [...new Set([as, bs].flatMap((cases) => varying(cases, ["pdims", "backend"])))];
  const matched = [...contests, ...rivals];
  const changed = varying([as[0], bs[0]]).filter((key) => !matched.includes(key));
  /** @param {string[]} keys */
  const shown = (keys) => [...new Set(keys)].filter((key) => !changed.includes(key));
  const differences = changed.map(
    (key) => `${nameOf(key)}: ${setting(as[0], key)} in A, ${setting(bs[0], key)} in B.`,
  );
  // Without rivals each case is its own best, which only adds something if the ranks differ.
  const hasBest = rivals.length > 0 || a.machine?.ranks !== b.machine?.ranks;
  const parts = [
    ...(hasBest ? bestAgainstBest(a, b, contests, shown(["gdims", ...contests])) : []),
    ...caseByCase(a, b, matched, shown(["gdims", "pdims", "backend", ...matched])),
  ];
  if (parts.length === 0) {
    const names = contests.map((key) => nameOf(key).toLowerCase()).join(", ");
    return empty("Nothing to compare", `No case of A is like one of B in all of: ${names}.`);
  }
  return stack(
    changed.length > 0 && h("p", { class: "differences" }, differences.join(" ")),
    ...parts,
  );
}

/** @type {View} */
export async function showComparison(root, { path, signal }) {
  const [status, runs] = [statusLine(), stack()];
  /** @type {Job[]} */
  let jobs = [];
  async function renew() {
    if (jobs.length > 0 && !jobs.some(isActive)) return;
    const before = String(jobs.map((job) => job.state));
    const [a, b] = (jobs = await Promise.all([0, 1].map((i) => getExperiment(path[i], signal))));
    if (String([a.state, b.state]) === before) return;
    fill(runs, h("div", { class: "columns" }, runCard("A", a), runCard("B", b)), comparison(a, b));
  }
  await renew();
  const links = row(
    h("a", { href: "#/history" }, "← All runs"),
    h("a", { href: `#/compare/${jobs[1].id}/${jobs[0].id}` }, "Swap A and B"),
  );
  root.append(stack(links, status, runs));
  keepFresh(status, renew, LOOK_MS, signal);
}
