// One benchmark or autotune, live while it runs and the same afterwards.
import { curlCommand, download } from "../service/api.js";
import {
  cancelJob,
  followExperiment,
  isActive,
  isOfLinks,
  jobPath,
  submitJob,
} from "../service/jobs.js";
import { button, copyButton, reporting, saveAs, statusLine } from "../widgets/actions.js";
import { badge, card, caution, fill, h, note, notice, row, stack } from "../widgets/dom.js";
import {
  counted,
  durationText,
  machineText,
  requestText,
  sizesText,
  timeText,
} from "../widgets/format.js";
import { Table } from "../widgets/table.js";
import { reworded } from "../widgets/wording.js";
import { bandwidthCard } from "./bandwidth.js";
import { caseColumns, casesOf, untried } from "./cases.js";
import { heatMapCard, winners } from "./heat_map.js";
import { linkCards } from "./links.js";
import { VERDICTS } from "./verdict.js";
/** @import {Case, Job, Judged, Skip} from "../service/types.js" */

/** @type {(job: Job, label: string) => HTMLElement} */
export const runLink = (job, label) =>
  h("a", { href: `#/runs/${job.id}`, "data-key": job.id }, label);

/** @param {Job} job */
export const runTitle = (job) =>
  job.op === "autotune" ? "Autotune" : isOfLinks(job) ? "Links" : "Benchmark";

/** @param {Job} job */
export function runFacts({ created, machine }) {
  const where = machine
    ? [
        machineText(machine),
        ...Object.keys(machine.devices ?? {}),
        `pencild ${machine.versions.pencild}`,
      ]
    : [];
  return [timeText(created), ...where].join(" · ");
}

/**
 * The job's state, and what else one must know before trusting its figures.
 * @param {Job} job
 */
export const stateWords = (job) => [
  job.result?.cached ? "cached" : job.state,
  ...(job.state === "done" && untried(job).length > 0 ? ["cut short"] : []),
  ...(Object.values(job.result?.slow ?? {}).flat().length > 0 ? ["slow"] : []),
  ...(job.result?.verdict ? [job.result.verdict] : []),
  ...(job.another_service ? ["another service"] : []),
];

/** @param {string[]} words */
export const badges = (words) => h("span", { class: "badges" }, ...words.map(badge));

/** @param {Job} job */
export const stateBadges = (job) => badges(stateWords(job));

/** @param {Job} job */
export function cachedLine({ result }) {
  if (!result?.cached) return "";
  const origin = "an earlier run";
  return h(
    "p",
    { class: "caution" },
    "Nothing was measured: these are the figures of ",
    result.measured_by ? h("a", { href: `#/runs/${result.measured_by}` }, origin) : origin,
    ". Tick “Measure again” for new ones.",
  );
}

/** @param {Job} job */
function progressBar({ state, progress }) {
  if (!progress)
    return [
      h("progress", { "aria-label": "Progress" }),
      state === "queued" && h("a", { href: "#/cluster" }, "Waiting for its turn in the queue"),
    ];
  const { done, total } = progress;
  return [
    h("progress", { value: done, max: total, "aria-label": "Progress" }),
    `${done} of ${total}`,
  ];
}

/** @param {Job} job */
function outcome(job) {
  const { state, timing, error, warning } = job;
  const cases = isOfLinks(job)
    ? counted(job.result?.links?.length ?? 0, "link")
    : counted(casesOf(job).length, "case");
  return [
    cachedLine(job) || h("span", {}, `${cases} in ${durationText(timing.run_ms)}`),
    state === "failed" && notice(error?.detail),
    warning && caution(warning),
  ];
}

/** @param {Job} job */
function verdictLine({ id, request: { baseline, tolerance }, result }) {
  if (!result?.verdict) return "";
  // One slower case decides, so the others' verdicts belong beside it.
  const entries = [result.cases, result.links, result.ranks].flatMap(
    (list) => /** @type {Judged[]} */ (list ?? []),
  );
  const tally = Object.keys(VERDICTS).map(
    (word) => `${entries.filter(({ verdict }) => verdict === word).length} ${word}`,
  );
  const query = tolerance === undefined ? "" : `?tolerance=${tolerance}`;
  return row(
    h(
      "strong",
      {},
      `This run is ${VERDICTS[result.verdict]} `,
      h("a", { href: `#/runs/${baseline}` }, "its baseline"),
      ".",
    ),
    note(`${tally.join(", ")}.`),
    h("a", { href: `#/compare/${baseline}/${id}${query}` }, "Compare them"),
  );
}

/** @param {Job} job */
function winnerLines(job) {
  const { best, snippet, notes = [] } = job.result ?? {};
  if (!best) return [];
  const [timed, left] = [casesOf(job).length, untried(job).length];
  const backends = [
    ["transposes", best.transpose_backend],
    ["halos", best.halo_backend],
  ].filter(([, name]) => name !== "auto");
  const choices = [
    `process grid ${sizesText(best.pdims)}`,
    ...backends.map(([use, name]) => `${name} for ${use}`),
  ];
  return [
    left > 0 &&
      caution(
        `Only ${timed} of ${timed + left} candidates could be timed, so another may be faster. “Skipped” below says why.`,
      ),
    row(
      h(
        "strong",
        { class: left > 0 ? "grow" : "best grow" },
        `${left > 0 ? "Fastest of those timed" : "★ Best"}: ${choices.join(", ")}`,
      ),
      copyButton("Copy grid settings", () => JSON.stringify(best)),
      snippet && copyButton("Copy snippet", () => snippet),
    ),
    snippet &&
      h("pre", { class: "snippet", "aria-label": "Lines for the solver's input file" }, snippet),
    ...notes.map((text) => note(text)),
  ];
}

/**
 * The card above the figures.
 * @param {Job} first
 */
function summaryCard(first) {
  const { id, op, request } = first;
  const status = statusLine();
  const cancel = button(
    "Cancel",
    reporting(status, "Cancelling…", () => cancelJob(id).then(() => "")),
  );
  const saveCsv = async () =>
    saveAs(await download(jobPath(id), { headers: { Accept: "text/csv" } }), `${op}-${id}.csv`);
  const csv = button("Download CSV", reporting(status, "", saveCsv));
  async function repeat() {
    const job = await submitJob(op, { ...request, baseline: id });
    location.hash = `#/runs/${job.id}`;
  }
  const again = button("Run again against this", reporting(status, "", repeat));
  const state = h("span", { class: "grow", role: "status" });
  const progress = row();
  const winner = stack();
  const element = h(
    "section",
    { class: "card", "aria-label": "Run" },
    row(
      h("h2", {}, runTitle(first)),
      state,
      runLink(first, "Link to this run"),
      copyButton("Copy as curl", () => curlCommand(op, { body: request })),
      csv,
      again,
      cancel,
    ),
    note(requestText(request), h("br"), runFacts(first)),
    progress,
    status,
    winner,
  );
  /** @param {Job} job */
  function show(job) {
    const latest = stateBadges(job);
    if (state.textContent !== latest.textContent) fill(state, latest);
    cancel.hidden = !isActive(job) || !!job.another_service;
    csv.hidden = isActive(job) || !(job.result?.cases?.length || job.result?.links?.length);
    again.hidden = op !== "benchmark" || job.state !== "done";
    fill(progress, ...(isActive(job) ? progressBar(job) : outcome(job)));
    fill(winner, verdictLine(job), ...winnerLines(job));
  }
  return { element, show };
}

/** @param {Skip[]} skips */
function skipLines(skips) {
  /** @param {Skip} skip */
  const name = ({ workload, pdims, backend }) =>
    `${backend} ${workload}${pdims[0] ? ` on ${sizesText(pdims)}` : ""}`;
  return [...Map.groupBy(skips, (skip) => skip.reason)].map(([reason, some]) =>
    h("p", {}, `${reworded(reason)}: `, h("span", { class: "note" }, some.map(name).join(", "))),
  );
}

/** @param {AbortSignal} signal */
function resultCards(signal) {
  const heatMap = heatMapCard();
  const rates = bandwidthCard(signal);
  let marked = new Set();
  const table = new Table((/** @type {Case} */ timed) => marked.has(timed));
  const skipped = stack();
  const timed = stack(
    h("div", { class: "columns" }, heatMap.element, rates.element),
    card("Cases", table.element),
  );
  const skipCard = card("Skipped", skipped);
  let drawn = "";
  /** @param {Job} job */
  function show(job) {
    const { cases = [], skipped: skips = [] } = job.result ?? {};
    const stage = `${cases.length + skips.length} ${job.state}`;
    if (stage === drawn) return;
    drawn = stage;
    timed.hidden = cases.length === 0;
    skipCard.hidden = skips.length === 0;
    fill(skipped, ...skipLines(skips));
    if (timed.hidden) return;
    marked = winners(job);
    heatMap.show(job);
    rates.show(job);
    table.show(caseColumns(job), cases);
  }
  return { element: stack(timed, skipCard), show };
}

/**
 * Shows the run in `root` until it ends or the signal aborts.
 * @param {HTMLElement} root
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function reportRun(root, id, signal) {
  /** @type {{element: HTMLElement, show: (job: Job) => void}[] | undefined} */
  let parts;
  await followExperiment(id, signal, (job) => {
    if (!parts) {
      parts = [summaryCard(job), isOfLinks(job) ? linkCards() : resultCards(signal)];
      root.append(stack(...parts.map((part) => part.element)));
    }
    for (const part of parts) part.show(job);
  }).catch((error) => {
    root.prepend(notice(error));
    root.classList.add("failed");
  });
}
