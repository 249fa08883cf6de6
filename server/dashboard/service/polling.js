// Asking again and again. A browser has six connections to a service for all of its tabs, so the
// page polls where a stream would hold one of them for good.

/** A service that is slow to answer, or has much to tell, is asked less often. */
const REST_PER_WORK = 5;
const LONGEST_REST_MS = 10000;

/**
 * Resolves after that long, or as soon as the signal aborts.
 * @type {(ms: number, signal: AbortSignal) => Promise<void>}
 */
export const pause = (ms, signal) =>
  new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", wake);
  });

/**
 * Runs the task now, and again after each rest while the tab is in sight. Runs never overlap, so an
 * old reply cannot follow a newer one.
 * @param {() => Promise<unknown>} task must not fail
 * @param {number} restMs
 * @param {AbortSignal} signal ends it
 * @returns {() => void} cuts the rest short
 */
export function poll(task, restMs, signal) {
  let rest = new AbortController();
  const hurry = () => rest.abort();
  async function repeat() {
    while (!signal.aborted) {
      rest = new AbortController();
      const started = performance.now();
      await task();
      const worked = performance.now() - started;
      const ms = Math.max(restMs, Math.min(LONGEST_REST_MS, REST_PER_WORK * worked));
      do await pause(ms, rest.signal);
      while (document.hidden && !rest.signal.aborted && !signal.aborted);
    }
  }
  document.addEventListener("visibilitychange", () => document.hidden || hurry(), { signal });
  repeat();
  return hurry;
}
