// Two runs, as the service pairs and judges them: the best of each, and then case by case. A setting
// that each run holds fixed is what the comparison is about, so it is named instead of matched.
import { api, isRefusal } from "../service/api.js";
import { getExperiment, isActive, jobPath } from "../service/jobs.js";
import { casesOf, setting, settingColumn } from "../runs/cases.js";
import { speedName } from "../runs/links.js";
import { cachedLine, runFacts, runLink, runTitle, stateBadges } from "../runs/report.js";
import { judgedColumns, timesText, VERDICTS } from "../runs/verdict.js";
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
import { actionForm, input, labelled, parsed } from "../widgets/form.js";
import { requestText, sizesText } from "../widgets/format.js";
import { parseShare } from "../widgets/parse.js";
import { numberColumn, Table } from "../widgets/table.js";
import { withTakeaway } from "../widgets/takeaway.js";
import { nameOf, reworded } from "../widgets/wording.js";
/** @import {Case, Comparison, Job, Judged, Match, Speed, View} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

/**
 * @template Entry
 * @typedef {{either: Entry, a?: Entry, b?: Entry} & Judged} Pair
 */

const LOOK_MS = 2000;
/** @type {Record<string, string>} */
const MEASURES = { cycle_ms: "cycle (ms)", cost_ms: "cost (ms)", gb_per_s: "(GB/s)" };

/** @type {<Entry>(as: Entry[], bs: Entry[], matches: Match[]) => Pair<Entry>[]} */
const matched = (as, bs, matches) =>
  matches.map(({ baseline_index: i, index: j, speedup, verdict }) => ({
    either: as[i],
    a: as[i],
    b: bs[j],
    speedup,
    verdict,
  }));

/** @type {<Entry>(as: Entry[], bs: Entry[], matches: Match[]) => Pair<Entry>[]} */
function withUnmatched(as, bs, matches) {
  const pairs = matched(as, bs, matches);
  const used = new Set(pairs.flatMap(({ a, b }) => [a, b]));
  return [
    ...pairs,
    ...as.filter((a) => !used.has(a)).map((a) => ({ either: a, a })),
    ...bs.filter((b) => !used.has(b)).map((b) => ({ either: b, b })),
  ];
}

/** @param {Judged[]} pairs */
const speedUps = (pairs) => pairs.flatMap((pair) => pair.speedup ?? []);

/** @param {number[]} ratios */
const geometricMean = (ratios) =>
  Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(0)}%`;

/** @type {(keys: string[], comparison: Comparison) => Column<Pair<Case>>[]} */
const settingColumns = (keys, { changed }) =>
  [...new Set(keys)]
    .filter((key) => !changed.includes(key))
    .map((key) => settingColumn(key, (/** @type {Pair<Case>} */ pair) => pair.either));

/**
 * @template {Record<string, any>} Entry
 * @param {string} title
 * @param {Pair<Entry>[]} pairs
 * @param {Comparison} comparison
 * @param {Column<Pair<Entry>>[]} leading columns, which say what each pair is
 * @param {Column<Pair<Entry>>[]} more
 */
function pairsCard(title, pairs, { measure }, leading, more = []) {
  const widest = Math.max(Math.LN2, ...speedUps(pairs).map((ratio) => Math.abs(Math.log(ratio))));
  /** @param {Pair<Entry>} pair */
  const bar = ({ a, speedup }) => {
    if (!speedup) return note(`only in ${a ? "A" : "B"}`);
    const width = percentOf(Math.abs(Math.log(speedup)) / widest / 2);
    return h(
      "div",
      { class: "balance" },
      styled(h("i", { class: speedup > 1 ? "faster" : "slower" }), { width }),
    );
  };
  /** @type {Column<Pair<Entry>>[]} */
  const columns = [
    ...leading,
    numberColumn(`A ${MEASURES[measure]}`, (pair) => pair.a?.[measure]),
    numberColumn(`B ${MEASURES[measure]}`, (pair) => pair.b?.[measure]),
    ...judgedColumns(pairs),
    ...more,
  ];
  const table = new Table().show(
    [...columns, { title: "B is slower ← → B is faster", show: bar, kind: "prose" }],
    pairs,
  );
  const rows = () => [
    columns.map((column) => column.title),
    ...pairs.map((pair) => columns.map(({ value }) => value?.(pair) ?? "")),
  ];
  return card(
    title,
    withTakeaway(h("div", {}, table), () => title, rows),
  );
}

/**
 * Points a second on each rank, in B over A. It suits a fixed grid, and one that grows with the ranks.
 * @type {(pair: Pair<Case>) => number | undefined}
 */
function efficiency({ a, b, speedup }) {
  /** @param {Case} timed */
  const pointsPerRank = ({ gdims, pdims }) =>
    (gdims[0] * gdims[1] * gdims[2]) / (pdims[0] * pdims[1]);
  return a && b && speedup && (speedup * pointsPerRank(b)) / pointsPerRank(a);
}

/** @type {(side: "a" | "b") => Column<Pair<Case>>} */
const winnerColumn = (side) => ({
  title: `Best in ${side.toUpperCase()}`,
  value: ({ [side]: best }) => best && `${sizesText(best.pdims)} ${best.backend}`,
});

/** @typedef {(a: Job, b: Job, comparison: Comparison) => HTMLElement[]} Part */

/** @type {Part} */
function bestAgainstBest(a, b, comparison) {
  const pairs = matched(casesOf(a), casesOf(b), comparison.best);
  const [ranksA, ranksB] = [a, b].map((job) => job.machine?.ranks);
  const scales = ranksA !== ranksB;
  // Without rivals each case is its own best, which only adds something if the ranks differ.
  const hasRivals = comparison.matched.length > comparison.contests.length;
  if (pairs.length === 0 || !(scales || hasRivals)) return [];
  const help = "Points a second on each rank, in B over A. 100% is perfect scaling.";
  const mean = geometricMean(pairs.flatMap((pair) => efficiency(pair) ?? []));
  /** @type {Parameters<typeof tiles>[0]} */
  const figures = [
    [
      "Speed-up of B's best over A's",
      timesText(geometricMean(speedUps(pairs))),
      pairs.length > 1 ? "geometric mean" : "",
    ],
  ];
  if (scales)
    figures.push(["Parallel efficiency", percent(mean), `from ${ranksA} to ${ranksB} ranks`]);
  const leading = [
    ...settingColumns(["gdims", ...comparison.contests], comparison),
    winnerColumn("a"),
    winnerColumn("b"),
  ];
  const more = scales ? [numberColumn("Efficiency", efficiency, percent, help)] : [];
  return [tiles(figures), pairsCard("Best against best", pairs, comparison, leading, more)];
}

/** @type {Part} */
function caseByCase(a, b, comparison) {
  const pairs = withUnmatched(casesOf(a), casesOf(b), comparison.cases);
  const ratios = speedUps(pairs);
  if (ratios.length === 0) return [];
  const leading = settingColumns(["gdims", "pdims", "backend", ...comparison.matched], comparison);
  return [
    tiles([
      ["Speed-up of B over A", timesText(geometricMean(ratios)), "geometric mean of the cases"],
      ["Lowest", timesText(Math.min(...ratios))],
      ["Highest", timesText(Math.max(...ratios))],
      ["Cases in both", ratios.length, `of ${pairs.length}`],
    ]),
    pairsCard("Case by case", pairs, comparison, leading),
  ];
}

/** @type {Part} */
const linkByLink = (a, b, comparison) =>
  /** @type {const} */ ([
    ["links", "Link"],
    ["ranks", "Rank"],
  ]).flatMap(([list, noun]) => {
    /** @type {Speed[][]} */
    const [as, bs] = [a, b].map((job) => job.result?.[list] ?? []);
    const pairs = withUnmatched(as, bs, comparison[list]);
    /** @type {Column<Pair<Speed>>} */
    const name = { title: noun, value: (pair) => speedName(pair.either) };
    return pairs.length > 0
      ? pairsCard(`${noun} by ${noun.toLowerCase()}`, pairs, comparison, [name])
      : [];
  });

/** @type {(letter: string, job: Job) => HTMLElement} */
const runCard = (letter, job) =>
  h(
    "section",
    { class: "card" },
    row(h("h2", {}, `${letter}: `, runLink(job, runTitle(job))), stateBadges(job)),
    note(requestText(job.request), h("br"), runFacts(job)),
    cachedLine(job),
  );

/** @type {(a: Job, b: Job, query: string, signal: AbortSignal) => Promise<HTMLElement>} */
async function judgement(a, b, query, signal) {
  if (isActive(a) || isActive(b))
    return empty("Nothing to compare", `Run ${isActive(a) ? "A" : "B"} has not ended yet.`);
  const [sourceA, sourceB] = [a, b].map((job) => job.result?.measured_by ?? job.id);
  if (sourceA === sourceB)
    return empty("These are one and the same measurement", "There is nothing to compare.");
  /** @type {Comparison} */
  let comparison;
  try {
    comparison = await api("GET", `${jobPath(b.id)}/comparison?baseline=${a.id}${query}`, {
      signal,
    });
  } catch (error) {
    if (!(error instanceof Error && isRefusal(error))) throw error;
    return empty("Nothing to compare", reworded(error.message));
  }
  const { changed, verdict, tolerance } = comparison;
  const differences = changed.map(
    (key) =>
      `${nameOf(key)}: ${setting(casesOf(a)[0], key)} in A, ${setting(casesOf(b)[0], key)} in B.`,
  );
  return stack(
    row(
      h(
        "strong",
        { class: "verdict" },
        `${comparison.cases.length > 0 ? "Case by case, " : ""}B is ${VERDICTS[verdict]} A.`,
      ),
      note(
        `One pair that differs by more than ${Number((100 * tolerance).toPrecision(6))}%, and by more than its spread, decides; a slower one first.`,
      ),
    ),
    changed.length > 0 && h("p", { class: "differences" }, differences.join(" ")),
    ...[bestAgainstBest, caseByCase, linkByLink].flatMap((part) => part(a, b, comparison)),
  );
}

/** @type {View} */
export async function showComparison(root, { path, query, signal }) {
  const [status, runs] = [statusLine(), stack()];
  const tolerance = Number(query.get("tolerance") ?? NaN);
  /** @param {unknown} share */
  const setTo = (share, joint = "?") =>
    Number.isFinite(share) ? `${joint}tolerance=${share}` : "";
  /** @type {Job[]} */
  let jobs = [];
  async function renew() {
    if (jobs.length > 0 && !jobs.some(isActive)) return;
    const [a, b] = await Promise.all([0, 1].map((i) => getExperiment(path[i], signal)));
    if (String([a.state, b.state]) === String(jobs.map((job) => job.state))) return;
    const judged = await judgement(a, b, setTo(tolerance, "&"), signal);
    jobs = [a, b];
    fill(runs, h("div", { class: "columns" }, runCard("A", a), runCard("B", b)), judged);
  }
  await renew();
  const [a, b] = jobs.map((job) => job.id);
  const value = Number.isFinite(tolerance) ? `${Number((100 * tolerance).toPrecision(6))}%` : "";
  const form = actionForm(
    () =>
      void (location.hash = `#/compare/${a}/${b}${setTo(parsed(form, "tolerance", parseShare))}`),
    row(labelled("Tolerance", input("tolerance", { value, placeholder: "10%", size: 6 }))),
  );
  const links = row(
    h("a", { href: "#/history" }, "← All runs"),
    h(
      "span",
      { class: "grow" },
      h("a", { href: `#/compare/${b}/${a}${setTo(tolerance)}` }, "Swap A and B"),
    ),
    form,
  );
  root.append(stack(links, status, runs));
  keepFresh(status, renew, LOOK_MS, signal);
}
