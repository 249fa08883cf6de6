// The history's runs as the page knows them, each cut down to a line of the table. They are read
// from the newest back, as far as is wanted, and then only what has changed is read again.
import { api } from "../service/api.js";
import { getExperiment, isActive } from "../service/jobs.js";
import { fastest, fieldBytes, isDecided, timeOf } from "./cases.js";
import { contests } from "./heat_map.js";
import { stateWords } from "./report.js";
/** @import {Case, Job} from "../service/types.js" */

/** @typedef {{job: Job, states: string[], best?: Case, ms?: number}} Run `job` lacks its result */

const OPERATIONS = ["benchmark", "autotune"];
const PAGE_RUNS = 50;
const LAST_OFFSET = 100000;

/**
 * An autotune's winner, or that of a sweep's largest field.
 * @param {Job} job
 */
function bestCase(job) {
  if (!isDecided(job)) return undefined;
  const winners = [...contests(job).values()].map((cases) => fastest(cases, job));
  if (job.op === "autotune") return winners[0];
  const largest = Math.max(...winners.map(fieldBytes));
  const rivals = winners.filter((timed) => fieldBytes(timed) === largest);
  return rivals.length > 0
    ? fastest(
        rivals.filter(({ workload }) => workload === rivals[0].workload),
        job,
      )
    : undefined;
}

/** @type {(listed: Job, signal: AbortSignal) => Promise<Run>} */
async function summarised(listed, signal) {
  const job = listed.abridged ? await getExperiment(listed.id, signal) : listed;
  const best = bestCase(job);
  const ms = best && timeOf(job)(best);
  return { job: { ...job, result: undefined }, states: stateWords(job), best, ms };
}

/** The runs of one operation, newest first. The API lists no more than one at a time. */
class Shelf {
  /** @type {Run[]} */
  runs = [];
  isWhole = false;
  #op;

  /** @param {string} op */
  constructor(op) {
    this.#op = op;
  }

  /** @type {(query: string, signal: AbortSignal) => Promise<{jobs: Job[], next: string | null}>} */
  #list = (query, signal) => api("GET", `jobs?op=${this.#op}&${query}`, { signal });

  /** @type {(before: string | undefined, signal: AbortSignal) => Promise<{runs: Run[], isLast: boolean}>} */
  async #page(before, signal) {
    const query = `limit=${PAGE_RUNS}${before ? `&before=${before}` : ""}`;
    const { jobs, next } = await this.#list(query, signal);
    const known = new Map(this.runs.map((run) => [run.job.id, run]));
    const runs = [];
    for (const job of jobs) {
      const run = known.get(job.id);
      runs.push(run?.job.state === job.state ? run : await summarised(job, signal));
    }
    return { runs, isLast: !next };
  }

  /** @param {AbortSignal} signal */
  async extend(signal) {
    const { runs, isLast } = await this.#page(this.runs.at(-1)?.job.id, signal);
    this.runs = [...this.runs, ...runs];
    this.isWhole = isLast;
  }

  /**
   * Whether the service has this run at that place, counted from the newest. Whatever is added or
   * deleted before it shifts it.
   * @type {(run: Run | undefined, place: number, signal: AbortSignal) => Promise<boolean>}
   */
  async #isAt(run, place, signal) {
    const [job] = (await this.#list(`limit=1&offset=${place}`, signal)).jobs;
    return job?.id === run?.job.id && job?.state === run?.job.state;
  }

  /**
   * Reads again from the newest, until the rest is in its place.
   * @param {AbortSignal} signal
   */
  async renew(signal) {
    /** @type {Run[]} */
    const fresh = [];
    let rest = this.runs;
    /** @param {number} i */
    const isAt = (i) => this.#isAt(rest[i], fresh.length + i, signal);
    const isInPlace = async () =>
      !rest.some(({ job }) => isActive(job)) &&
      (await isAt(0)) &&
      (rest.length < 2 || (await isAt(Math.min(rest.length - 1, LAST_OFFSET - fresh.length))));
    while (!(await isInPlace())) {
      const { runs, isLast } = await this.#page(fresh.at(-1)?.job.id, signal);
      fresh.push(...runs);
      rest = isLast ? [] : rest.filter(({ job }) => job.id < fresh[fresh.length - 1].job.id);
      if (rest.length > 0) continue;
      this.isWhole = isLast;
      break;
    }
    this.runs = [...fresh, ...rest];
    this.isWhole ||= this.runs.length === 0;
  }
}

const shelves = OPERATIONS.map((op) => new Shelf(op));

/** One reading at a time, since each builds on the last. */
let reading = Promise.resolve();

/**
 * The newest `count` runs, or all that there are.
 * @type {(count: number, signal: AbortSignal, onProgress?: (read: number) => void) => Promise<Run[]>}
 */
export async function newestRuns(count, signal, onProgress) {
  const all = () => shelves.flatMap((shelf) => shelf.runs);
  async function read() {
    for (const shelf of shelves) {
      await shelf.renew(signal);
      while (!shelf.isWhole && shelf.runs.length < count) {
        onProgress?.(all().length);
        await shelf.extend(signal);
      }
    }
  }
  await (reading = reading.then(read, read));
  return all()
    .sort((a, b) => (a.job.id < b.job.id ? 1 : -1))
    .slice(0, count);
}
