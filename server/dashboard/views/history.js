// History: benchmarks and autotunes, newest first, with those from before a restart.
import { api } from "../service/api.js";
import { activeJobs, getExperiment, isActive, isExperiment, listJobs } from "../service/jobs.js";
import { reportRun, runLink, runTitle, stateBadges } from "../runs/report.js";
import { button, keepFresh, statusLine } from "../widgets/actions.js";
import { empty, h, note, row, stack } from "../widgets/dom.js";
import { durationText, machineText, requestText, timeText } from "../widgets/format.js";
import { numberColumn, Table } from "../widgets/table.js";
/** @import {Job, View} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

const OPERATIONS = ["benchmark", "autotune"];
const PAGE_RUNS = 50;
const LOOK_MS = 1500;

/** Autotunes whose results were too long for a listing, less their cases. @type {Map<string, Job>} */
const unabridged = new Map();

/**
 * Only its result says whether an autotune was cached, or cut short.
 * @type {(job: Job, signal: AbortSignal) => Promise<Job>}
 */
async function withResult(job, signal) {
  if (job.op === "autotune" && job.abridged && !unabridged.has(job.id)) {
    const { result } = await getExperiment(job.id, signal);
    unabridged.set(job.id, { ...job, result: { ...result, cases: [] } });
  }
  return unabridged.get(job.id) ?? job;
}

/**
 * The API lists one operation at a time, so a page is the newer half of two.
 * @type {(before: string | undefined, signal: AbortSignal) => Promise<{runs: Job[], more: boolean}>}
 */
async function listRuns(before, signal) {
  const query = `limit=${PAGE_RUNS}${before ? `&before=${before}` : ""}`;
  const pages = await Promise.all(
    OPERATIONS.map((op) => api("GET", `jobs?op=${op}&${query}`, { signal })),
  );
  const runs = pages.flatMap((page) => page.jobs).sort((a, b) => (a.id < b.id ? 1 : -1));
  return {
    runs: await Promise.all(runs.slice(0, PAGE_RUNS).map((job) => withResult(job, signal))),
    more: runs.length > PAGE_RUNS || pages.some((page) => page.next),
  };
}

/**
 * A text that changes when a run is added, starts or ends. It costs far less than the pages do.
 * @param {AbortSignal} signal
 */
async function latestNews(signal) {
  const newest = await Promise.all(OPERATIONS.map((op) => listJobs(`op=${op}&limit=1`, signal)));
  const jobs = [...newest.flat(), ...(await activeJobs(signal))];
  return String(jobs.filter(isExperiment).map(({ id, state }) => [id, state]));
}

/** @type {Column<Job>[]} */
const COLUMNS = [
  {
    title: "Started",
    value: (job) => job.created,
    show: (job) => runLink(job, timeText(job.created)),
  },
  { title: "Kind", value: runTitle },
  { title: "Request", value: (job) => requestText(job.request), kind: "prose" },
  { title: "Machine", value: (job) => job.machine && machineText(job.machine) },
  { title: "State", value: (job) => stateBadges(job).textContent ?? "", show: stateBadges },
  numberColumn(
    "Took",
    (job) => (isActive(job) || job.result?.cached ? undefined : job.timing.run_ms),
    durationText,
  ),
];

/** The table of runs, and the button that compares the two that are picked. */
function pickableRuns() {
  /** @type {Job[]} */
  let runs = [];
  /** @type {string[]} */
  let picked = [];
  const table = new Table((/** @type {Job} */ job) => picked.includes(job.id));
  const compare = button(
    "Compare",
    () => (location.hash = `#/compare/${picked.toSorted().join("/")}`),
    { class: "primary" },
  );
  /** @param {Job} job */
  function picker({ id, created }) {
    const change = () => {
      picked = picked.includes(id)
        ? picked.filter((other) => other !== id)
        : [...picked.slice(-1), id];
      show(runs);
    };
    return h("input", {
      type: "checkbox",
      checked: picked.includes(id),
      "aria-label": `Pick the run of ${timeText(created)}`,
      "data-key": `pick ${id}`,
      change,
    });
  }
  /** @param {Job[]} latest */
  function show(latest) {
    runs = latest;
    compare.disabled = picked.length !== 2;
    table.show([{ title: "Pick", show: picker }, ...COLUMNS], runs);
  }
  return { element: table.element, compare, show };
}

/** @type {View} */
export async function showHistory(root, { signal }) {
  const table = pickableRuns();
  const status = statusLine();
  let pagesWanted = 1;
  let drawn = "";
  const older = button("Show older runs", () => {
    pagesWanted++;
    hurry();
  });
  const none = empty(
    "No runs yet",
    "Benchmarks and autotunes are kept here, also across restarts. ",
    h("a", { href: "#/experiments" }, "Run the first one"),
    ".",
  );
  const some = h(
    "section",
    { class: "card", "aria-label": "Runs" },
    row(h("h2", { class: "grow" }, "Runs"), note("Pick two to compare them."), table.compare),
    table.element,
    row(older),
  );
  async function renew() {
    const wanted = `${pagesWanted} ${await latestNews(signal)}`;
    if (wanted === drawn) return;
    /** @type {Job[]} */
    const runs = [];
    let more = true;
    for (let pages = 0; more && pages < pagesWanted; pages++) {
      const page = await listRuns(runs.at(-1)?.id, signal);
      runs.push(...page.runs);
      more = page.more;
    }
    drawn = wanted;
    older.hidden = !more;
    none.hidden = runs.length > 0;
    some.hidden = runs.length === 0;
    table.show(runs);
  }
  none.hidden = some.hidden = true;
  root.append(stack(status, none, some));
  const hurry = keepFresh(status, renew, LOOK_MS, signal);
}

/** @type {View} */
export const showRun = (root, { path, signal }) => reportRun(root, path[0], signal);
