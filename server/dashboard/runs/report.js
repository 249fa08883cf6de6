// One benchmark or autotune, live while it runs and the same afterwards.
import { curlCommand, download } from "../service/api.js";
import { cancelJob, followExperiment, isActive, jobPath } from "../service/jobs.js";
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
import { caseColumns, casesOf } from "./cases.js";
import { heatMapCard, winners } from "./heat_map.js";
/** @import {Case, Job, Skip} from "../service/types.js" */

/** Reasons to skip a candidate that say nothing of its speed. */
const OBSTACLE = /^(time_limit_s|out of memory|it could not start)/;

/** @type {(job: Job, label: string) => HTMLElement} */
export const runLink = (job, label) =>
  h("a", { href: `#/runs/${job.id}`, "data-key": job.id }, label);

/** @param {Job} job */
export const runTitle = (job) => (job.op === "autotune" ? "Autotune" : "Benchmark");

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

/** @param {Job} job */
const untried = (job) => (job.result?.skipped ?? []).filter(({ reason }) => OBSTACLE.test(reason));

/**
 * The job's state, and what else one must know before trusting its figures.
 * @param {Job} job
 */
export const stateBadges = (job) =>
  h(
    "span",
    { class: "badges" },
    badge(job.result?.cached ? "cached" : job.state),
    job.state === "done" && untried(job).length > 0 && badge("cut short"),
    job.another_service && badge("another service"),
  );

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
  const cases = counted(casesOf(job).length, "case");
  return [
    cachedLine(job) || h("span", {}, `${cases} in ${durationText(timing.run_ms)}`),
    state === "failed" && notice(error?.detail),
    warning && caution(warning),
  ];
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
      cancel,
    ),
    note(requestText(request), h("br"), runFacts(first)),
    progress,
    status,
    winner,
  );
  /** @param {Job} job */
  function show(job) {
    const badges = stateBadges(job);
    if (state.textContent !== badges.textContent) fill(state, badges);
    cancel.hidden = !isActive(job) || !!job.another_service;
    csv.hidden = isActive(job) || !job.result?.cases?.length;
    fill(progress, ...(isActive(job) ? progressBar(job) : outcome(job)));
    fill(winner, ...winnerLines(job));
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
  let drawnEntries = -1;
  /** @param {Job} job */
  function show(job) {
    const { cases = [], skipped: skips = [] } = job.result ?? {};
    if (cases.length + skips.length === drawnEntries) return;
    drawnEntries = cases.length + skips.length;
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
      parts = [summaryCard(job), resultCards(signal)];
      root.append(stack(...parts.map((part) => part.element)));
    }
    for (const part of parts) part.show(job);
  }).catch((error) => {
    root.prepend(notice(error));
    root.classList.add("failed");
  });
}
