// Jobs: starting, following and cancelling them. A job does not depend on the page that watches it.
import { api, isRefusal, Problem, readLines } from "./api.js";
import { pause, poll } from "./polling.js";
/** @import {Errand, Job} from "./types.js" */

const LOOK_MS = 300;

/** @param {string} id */
export const jobPath = (id) => `jobs/${encodeURIComponent(id)}`;

/** @param {Job} job */
export const isActive = (job) => job.state === "queued" || job.state === "running";

/** @param {Job} job */
export const isExperiment = (job) => job.op === "benchmark" || job.op === "autotune";

/** @param {Job} job */
export const isOfLinks = (job) => String(job.request.workload).toLowerCase() === "links";

/** @type {(operation: string, body: object) => Promise<Job>} */
export const submitJob = (operation, body) =>
  api("POST", operation, { body, headers: { Prefer: "respond-async" } });

/** @param {string} id */
export const cancelJob = (id) => api("DELETE", jobPath(id));

/** @type {(query: string, signal: AbortSignal) => Promise<Job[]>} */
export const listJobs = async (query, signal) =>
  (await api("GET", `jobs?${query}`, { signal })).jobs;

/**
 * The running and queued jobs, oldest first.
 * @param {AbortSignal} signal
 */
export async function activeJobs(signal) {
  // In this order, a job that starts in between is seen twice rather than not at all.
  const queued = await listJobs("state=queued&limit=1000", signal);
  const running = await listJobs("state=running&limit=1000", signal);
  const byId = new Map([...queued, ...running].map((job) => [job.id, job]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/**
 * @param {Errand} errand
 * @param {string} [own] the id of the errand's job
 */
export async function tellWhatIsAhead({ signal, onWait }, own) {
  // The errand's own request will tell of a failure.
  const running = await listJobs("state=running", signal).catch(() => []);
  const ahead = running.find((job) => !job.another_service && !job.pipeline && job.id !== own);
  if (!signal.aborted) onWait(ahead?.op ?? "");
}

/**
 * Runs an operation and gives the finished job. Aborting the errand cancels it, and then gives the
 * job all the same if it was too late for that.
 * @type {(operation: string, body: object, errand: Errand) => Promise<Job & {result: any}>}
 */
export async function runJob(operation, body, errand) {
  let job = await submitJob(operation, body);
  const { id } = job;
  while (isActive(job)) {
    if (errand.signal.aborted) await cancelJob(id);
    job = await api("GET", `${jobPath(id)}?wait=${LOOK_MS / 1000}`).catch((error) => {
      if (!isRefusal(error)) return job;
      const detail = `The service has started anew, and has forgotten this ${operation}. Whether it was done by then is not known.`;
      throw error.code === "job_not_found" ? new Problem({ detail }) : error;
    });
    if (!isActive(job)) break;
    await tellWhatIsAhead(errand, id);
    await pause(LOOK_MS, errand.signal);
  }
  errand.onWait("");
  if (job.state === "cancelled") errand.signal.throwIfAborted();
  if (job.error) throw new Problem(job.error);
  return { ...job, result: job.result };
}

/** @type {(id: string, signal: AbortSignal) => Promise<Job>} */
export async function getExperiment(id, signal) {
  const job = await api("GET", jobPath(id), { signal });
  if (isExperiment(job)) return job;
  throw new Problem({
    detail: `This job is a ${job.op}, not a benchmark or an autotune.`,
    status: 404,
  });
}

/** @type {(job: Job, events: any[]) => Job} */
function afterEvents(job, events) {
  const cases = [...(job.result?.cases ?? [])];
  const skipped = [...(job.result?.skipped ?? [])];
  let { progress } = job;
  for (const { event, ...data } of events) {
    if (event === "end") return data.job;
    if (event === "case") cases.push(data);
    if (event === "skipped") skipped.push(data);
    if (event === "progress") progress = data;
  }
  // The service thins out progress events, but sends every case.
  progress &&= { ...progress, done: Math.max(progress.done, cases.length) };
  return { ...job, state: "running", progress, result: { cases, skipped } };
}

/**
 * Calls back whenever an experiment changes, until it has ended. A broken connection is tried again;
 * a refusal is thrown.
 * @type {(id: string, signal: AbortSignal, onChange: (job: Job) => void) => Promise<void>}
 */
export async function followExperiment(id, signal, onChange) {
  let job = await getExperiment(id, signal);
  onChange(job);
  if (!isActive(job)) return;
  const ended = new AbortController();
  const following = AbortSignal.any([signal, ended.signal]);
  let seen = 0;
  async function look() {
    const headers = { "Last-Event-ID": String(seen) };
    const events = await readLines(`${jobPath(id)}/events?wait=0`, { headers, signal });
    if (events.length === 0) return;
    seen += events.length;
    job = afterEvents(job, events);
    onChange(job);
    if (!isActive(job)) ended.abort();
  }
  poll(() => look().catch((error) => isRefusal(error) && ended.abort(error)), LOOK_MS, following);
  await new Promise((resolve) => following.addEventListener("abort", resolve));
  if (isRefusal(following.reason)) throw following.reason;
}
