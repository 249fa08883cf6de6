// The forms for an autotune and for a sweep, and the request that each holds. An input left empty
// is left out, so the defaults are the service's, or a preset's.
import { Problem } from "../service/api.js";
import { isOfLinks } from "../service/jobs.js";
import { h } from "../widgets/dom.js";
import { checkbox, input, labelled, pair, parsed, select, typed } from "../widgets/form.js";
import { requestText, timeText } from "../widgets/format.js";
import { parseNumber, parseShare, parseSizes, splitList } from "../widgets/parse.js";
import { newestRuns } from "./ledger.js";
/** @import {Backend, Cluster} from "../service/types.js" */

/**
 * @typedef {object} Experiment
 * @property {HTMLElement[]} controls
 * @property {(form: HTMLFormElement) => Record<string, unknown>} read
 * @property {(cluster: Cluster) => void} [fit] follows a service that has started anew
 */

const RECENT_RUNS = 50;
const PATIENCE_MS = 60000;

const WORKLOADS = [
  ["", "transposes"],
  ["halo", "halo update"],
];
const LAYOUTS = [
  ["", "x fastest"],
  ["true", "axis-contiguous"],
];
const PLACES = [
  ["", "out of place"],
  ["true", "in place"],
];
const BOTH = ["false,true", "both"];

/** @param {string} text */
const parseWord = (text) => text || undefined;
/** @param {string} text */
const parseFlag = (text) => (text ? text === "true" : undefined);

/** @type {Record<string, (text: string) => unknown>} */
const PARSERS = {
  gdims: parseSizes,
  dtype: parseWord,
  workload: parseWord,
  axis_contiguous: parseFlag,
  in_place: parseFlag,
  halo: parseSizes,
  warmup: parseNumber,
  trials: parseNumber,
  pdims: parseSizes,
};

/** @type {(workloads: string[][], more: string[][]) => HTMLElement[]} */
const sharedControls = (workloads, more) => [
  pair(
    labelled("Element type", input("dtype", { placeholder: "f64" })),
    labelled("Workload", select("workload", workloads)),
  ),
  pair(
    labelled("Memory order", select("axis_contiguous", [...LAYOUTS, ...more])),
    labelled("Buffers", select("in_place", [...PLACES, ...more])),
  ),
];

/** @param {number} trials the service's default */
const countControls = (trials) =>
  pair(
    labelled("Halo", input("halo", { placeholder: "0" })),
    labelled("Warm-up", input("warmup", { placeholder: "3" })),
    labelled("Trials", input("trials", { placeholder: trials })),
  );

/** @param {Cluster} cluster */
const usualSize = (cluster) => (cluster.device === "cuda" ? 512 : 128);

/** @type {(cluster: Cluster) => Experiment} */
export function autotuneForm(cluster) {
  /** @type {typeof PARSERS} */
  const parsers = {
    ...PARSERS,
    preset: parseWord,
    time_limit_s: parseNumber,
    save_as: parseWord,
    refresh: parseFlag,
  };
  return {
    controls: [
      labelled(
        "Grid",
        input("gdims", { value: usualSize(cluster) }),
        "256 is a cube; or 512x256x128",
      ),
      pair(
        labelled("Process grid", input("pdims", { placeholder: "try all" })),
        labelled(
          "Solver",
          select("preset", [
            ["", "none"],
            ["cans", "CaNS"],
            ["xcompact3d", "Xcompact3D"],
          ]),
        ),
      ),
      ...sharedControls(WORKLOADS, []),
      countControls(5),
      pair(
        labelled("Time limit (s)", input("time_limit_s", { placeholder: "none" })),
        labelled("Save as grid", input("save_as", { placeholder: "name" })),
      ),
      checkbox("refresh", "Measure again, even if known", { value: "true" }),
    ],
    read: (form) =>
      Object.fromEntries(
        Object.entries(parsers).map(([key, parse]) => [key, parsed(form, key, parse)]),
      ),
  };
}

/**
 * Boxes for one workload's backends after another's. Each keeps its tick, and a new one is ticked
 * only if the user has unticked none.
 */
function backendBoxes() {
  const element = h("div", { class: "checks" });
  /** @type {Map<string, boolean>} */
  const ticks = new Map();
  /** @param {Backend[]} backends */
  function offer(backends) {
    for (const box of element.querySelectorAll("input")) ticks.set(box.value, box.checked);
    const wantsAll = [...ticks.values()].every(Boolean);
    const names = backends.filter((backend) => backend.available).map(({ name }) => name);
    element.replaceChildren(
      ...names
        .sort()
        .map((name) =>
          checkbox("backend", name, { value: name, checked: ticks.get(name) ?? wantsAll }),
        ),
    );
  }
  return { element, offer };
}

/** @param {number} ranks */
const processGrids = (ranks) =>
  Array.from({ length: ranks }, (_, i) => [i + 1, ranks / (i + 1)]).filter(([, cols]) =>
    Number.isInteger(cols),
  );

/**
 * A key with several values goes into the sweep. Backends change fastest, so that rivals are timed
 * close together.
 * @type {(form: HTMLFormElement, ranks: number) => Record<string, unknown>}
 */
function readSweep(form, ranks) {
  if (!typed(form, "backend"))
    throw new Problem({ detail: "Tick at least one backend.", param: "backend" });
  /** @type {Record<string, unknown>} */
  const request = {};
  /** @type {Record<string, unknown[]>} */
  const sweep = {};
  for (const [key, parse] of Object.entries({ ...PARSERS, backend: parseWord })) {
    const values = parsed(form, key, (text) =>
      key === "pdims" && /^all$/i.test(text) ? processGrids(ranks) : splitList(text).map(parse),
    );
    if (values.length > 1) sweep[key] = values;
    else request[key] = values[0];
  }
  request.baseline = parseWord(typed(form, "baseline"));
  if (request.baseline) request.tolerance = parsed(form, "tolerance", parseShare);
  return Object.keys(sweep).length > 0 ? { ...request, sweep } : request;
}

/** The menu is filled as it comes into sight, and again before each choice. */
function baselineControls() {
  const menu = select("baseline", [["", "none"]]);
  const tolerance = labelled("Tolerance", input("tolerance", { placeholder: "10%" }));
  async function renew() {
    // The heartbeat tells of a service that does not answer.
    const runs = await newestRuns(RECENT_RUNS, AbortSignal.timeout(PATIENCE_MS)).catch(() => []);
    const known = new Set([...menu.options].map(({ value }) => value));
    const added = runs
      .map(({ job }) => job)
      .filter((job) => job.state === "done" && !isOfLinks(job) && !known.has(job.id));
    menu.options[0].after(
      ...added.map((job) =>
        h("option", { value: job.id }, `${timeText(job.created)} · ${requestText(job.request)}`),
      ),
    );
  }
  new IntersectionObserver(() => menu.checkVisibility() && renew()).observe(menu);
  for (const event of ["pointerenter", "focus"]) menu.addEventListener(event, renew);
  menu.addEventListener("change", () => (tolerance.hidden = !menu.value));
  tolerance.hidden = true;
  return [labelled("Baseline", menu, "An earlier run to judge this one against"), tolerance];
}

/** @type {(cluster: Cluster) => Experiment} */
export function sweepForm(cluster) {
  const sizes = [8, 4, 2, 1].map((divisor) => usualSize(cluster) / divisor).join(", ");
  const boxes = backendBoxes();
  const shared = sharedControls([...WORKLOADS, ["fft", "FFT"]], [BOTH]);
  const workload = /** @type {HTMLSelectElement} */ (shared[0].querySelector("select"));
  const offerBackends = () =>
    boxes.offer(workload.value === "halo" ? cluster.halo_backends : cluster.transpose_backends);
  workload.addEventListener("change", offerBackends);
  return {
    controls: [
      labelled(
        "Grids",
        input("gdims", { value: sizes }),
        "Any box takes a list: 64, 128, 256x256x64",
      ),
      labelled(
        "Process grids",
        input("pdims", { value: "all", placeholder: "automatic" }),
        "all, or such as 1x4, 2x2",
      ),
      ...shared,
      h("fieldset", { class: "control" }, h("legend", {}, "Backends"), boxes.element),
      countControls(10),
      ...baselineControls(),
    ],
    read: (form) => readSweep(form, cluster.ranks),
    fit(latest) {
      cluster = latest;
      offerBackends();
    },
  };
}
