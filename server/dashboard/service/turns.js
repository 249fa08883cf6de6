// Requests that wait for their turn behind jobs without being jobs: uploads, downloads and
// deletions. Each holds a connection meanwhile, so all tabs together send only a few at a time, and
// leave the others free for the heartbeat and for Cancel.
import { tellWhatIsAhead } from "./jobs.js";
import { pause } from "./polling.js";
/** @import {Errand} from "./types.js" */

const MOST_AT_ONCE = 3;
const LOOK_MS = 100;
const STANDSTILL_MS = 600;

// Tabs count each other through leases in the local storage, since Web Locks need HTTPS. A lease
// outlasts the minute between the timers of a tab that is out of sight.
const LEASE = "pencild-lease:";
const LEASE_MS = 90000;
const RENEWAL_MS = 10000;

function countLeases() {
  const leases = Object.keys(localStorage).filter((key) => key.startsWith(LEASE));
  const expired = leases.filter((key) => Number(localStorage.getItem(key)) < Date.now());
  for (const key of expired) localStorage.removeItem(key);
  return leases.length - expired.length;
}

/** @type {<T>(task: () => Promise<T>, signal: AbortSignal) => Promise<T>} */
async function withLease(task, signal) {
  while (countLeases() >= MOST_AT_ONCE && !signal.aborted) await pause(LOOK_MS, signal);
  signal.throwIfAborted();
  const key = `${LEASE}${Math.random()}`;
  const renew = () => localStorage.setItem(key, String(Date.now() + LEASE_MS));
  const timer = setInterval(renew, RENEWAL_MS);
  const release = () => {
    clearInterval(timer);
    removeEventListener("pagehide", release);
    localStorage.removeItem(key);
  };
  renew();
  addEventListener("pagehide", release);
  return task().finally(release);
}

/**
 * Runs a task that makes one such request. Whenever it stands still, the errand is told why.
 * @template T
 * @param {Errand} errand
 * @param {(advance: () => void) => Promise<T>} task calls `advance` as bytes move
 */
export async function inTurn(errand, task) {
  let still = new AbortController();
  /** @param {AbortSignal} signal */
  async function watch(signal) {
    for (await pause(STANDSTILL_MS, signal); !signal.aborted; await pause(STANDSTILL_MS, signal))
      await tellWhatIsAhead({ ...errand, signal });
  }
  function advance() {
    still.abort();
    still = new AbortController();
    errand.onWait("");
    watch(still.signal);
  }
  advance();
  return withLease(() => task(advance), errand.signal).finally(() => {
    still.abort();
    errand.onWait("");
  });
}
