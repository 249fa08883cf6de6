// The jobs that are running or waiting, each with its Cancel.
import { activeJobs, cancelJob, isActive, isExperiment } from "../service/jobs.js";
import { runLink, stateBadges } from "../runs/report.js";
import { button, keepFresh, reporting, statusLine } from "../widgets/actions.js";
import { card, note } from "../widgets/dom.js";
import { requestText } from "../widgets/format.js";
import { Table } from "../widgets/table.js";
/** @import {Job} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

const LOOK_MS = 1000;

/** @type {Column<Job>[]} */
const COLUMNS = [
  { title: "Job", show: (job) => (isExperiment(job) ? runLink(job, job.op) : job.op) },
  { title: "State", show: stateBadges },
  {
    title: "Progress",
    show: ({ progress }) => progress && `${progress.done} of ${progress.total}`,
  },
  { title: "Request", show: (job) => requestText(job.request), kind: "prose" },
];

/**
 * The rows as they were, with jobs that have left marked as ended, and then the new ones.
 * @type {(rows: Job[], jobs: Job[]) => Job[]}
 */
function inTheirPlaces(rows, jobs) {
  const ended = rows.map((job) => ({ ...job, state: "ended" }));
  return [...new Map([...ended, ...jobs].map((job) => [job.id, job])).values()];
}

/** @param {AbortSignal} signal */
export function queueCard(signal) {
  const [trouble, status] = [statusLine(), statusLine()];
  const idle = note("No job is running or waiting.");
  /** @type {Table<Job>} */
  const table = new Table();
  /** @type {Job[]} */
  let rows = [];
  /** @param {Job} job */
  function action(job) {
    if (!isActive(job)) return "";
    if (job.another_service) return note("Cancel it there");
    if (job.pipeline) return note("Step of a pipeline");
    const cancel = reporting(status, "Cancelling…", () => cancelJob(job.id).then(hurry));
    return button("Cancel", cancel, { "data-key": `cancel ${job.id}` });
  }
  async function renew() {
    const jobs = await activeJobs(signal);
    // No row moves under the pointer, or a click would cancel a job other than the one aimed at.
    rows = table.element.matches(":hover")
      ? inTheirPlaces(rows, jobs)
      : jobs.toSorted((a, b) => Number(a.another_service ?? 0) - Number(b.another_service ?? 0));
    table.show([...COLUMNS, { title: "Action", show: action }], rows).hidden = rows.length === 0;
    idle.hidden = jobs.some((job) => !job.another_service);
  }
  const hurry = keepFresh(trouble, renew, LOOK_MS, signal);
  idle.hidden = true;
  table.element.classList.add("queue");
  return card("Queue", table.element, idle, trouble, status);
}
