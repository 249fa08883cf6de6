// History: benchmarks and autotunes, newest first, with those from before a restart. Searching,
// filtering and sorting take in all of them, not only those in sight.
import { isActive } from "../service/jobs.js";
import { newestRuns } from "../runs/ledger.js";
import { picked, picking } from "../runs/picking.js";
import { badges, runLink, runTitle } from "../runs/report.js";
import { button, keepFresh, statusLine, working } from "../widgets/actions.js";
import { empty, fill, h, note, row, stack } from "../widgets/dom.js";
import { enter, entriesOf, input, labelled, select, typed } from "../widgets/form.js";
import {
  counted,
  durationText,
  machineText,
  requestText,
  sizesText,
  timeText,
} from "../widgets/format.js";
import { keepPlace, recallPlace } from "../widgets/place.js";
import { numberColumn, Table } from "../widgets/table.js";
/** @import {Run} from "../runs/ledger.js" */
/** @import {View} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

const PAGE_RUNS = 50;
const LOOK_MS = 1500;
const KINDS = ["Autotune", "Benchmark", "Links"];
const STATES = [
  "done",
  "running",
  "queued",
  "failed",
  "cancelled",
  "cached",
  "cut short",
  "slow",
  "slower",
  "faster",
];

/** Of the table and of the page. With the address, this brings the user back to the same place. */
let scrolled = [0, 0];

/** @param {Run} run */
const winnerText = ({ job, best }) =>
  best &&
  `${sizesText(best.pdims)} ${best.backend}${Object.hasOwn(job.request.sweep ?? {}, "gdims") ? ` at ${sizesText(best.gdims)}` : ""}`;

/** @type {Column<Run>[]} */
const COLUMNS = [
  {
    title: "Started",
    value: ({ job }) => job.created,
    show: ({ job }) => runLink(job, timeText(job.created)),
  },
  { title: "Kind", value: ({ job }) => runTitle(job) },
  { title: "Request", value: ({ job }) => requestText(job.request), kind: "prose" },
  { title: "Machine", value: ({ job }) => job.machine && machineText(job.machine) },
  { title: "State", value: ({ states }) => states.join(" "), show: ({ states }) => badges(states) },
  { title: "Winner", value: winnerText, help: "Of a sweep, at its largest field" },
  numberColumn(
    "Time",
    (run) => run.ms,
    durationText,
    "The winner's cycle; of an autotune, its cost",
  ),
  numberColumn(
    "Took",
    ({ job, states }) =>
      isActive(job) || states.includes("cached") ? undefined : job.timing.run_ms,
    durationText,
  ),
];

/** @param {string} text */
const plain = (text) => text.toLowerCase().replace(/(?<=\d)[×*](?=\d)/g, "x");

/** @type {(form: HTMLFormElement) => (run: Run) => boolean} */
function sieveOf(form) {
  const [search, kind, state] = ["search", "kind", "state"].map((name) => typed(form, name));
  const words = plain(search).split(/\s+/).filter(Boolean);
  /** @param {Run} run */
  const hasWords = (run) => {
    const cells = COLUMNS.filter((column) => column.kind !== "number").map(({ value }) =>
      value?.(run),
    );
    const text = plain([...cells, timeText(run.job.created)].join(" "));
    // A number must stand whole, or 16 would find 160 and every run of that minute.
    return words.every(
      (word) =>
        (/^\d+$/.test(word)
          ? plain(cells.slice(1).join(" ")).split(/\D+/).includes(word)
          : text.includes(word)) || word === run.job.id,
    );
  };
  return (run) =>
    (!kind || runTitle(run.job) === kind) &&
    (!state || run.states.includes(state)) &&
    hasWords(run);
}

/** @type {(name: string, choices: string[]) => HTMLSelectElement} */
const filterMenu = (name, choices) => select(name, [["", "any"], ...choices.map((each) => [each])]);

/** @type {View} */
export async function showHistory(root, { query, signal }) {
  const place = recallPlace("history", query);
  const [trouble, status, reading] = [statusLine(), statusLine(), statusLine()];
  const filters = h(
    "form",
    {
      class: "row filters",
      role: "search",
      submit: (event) => event.preventDefault(),
      input: change,
      change,
    },
    labelled("Search", input("search", { placeholder: "such as 256 nccl" })),
    labelled("Kind", filterMenu("kind", KINDS)),
    labelled("State", filterMenu("state", STATES)),
  );
  /** @type {Table<Run>} */
  const table = new Table(({ job }) => picked.has(job.id));
  const picker = picking(status, draw, () => hurry());
  const tally = note();
  let count = Number(place.get("count")) || PAGE_RUNS;
  /** @type {Run[]} */
  let runs = [];
  let isDrawn = false;
  const older = button("Show older runs", () => {
    count += PAGE_RUNS;
    change();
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
    row(h("h2", {}, "Runs"), h("div", { class: "grow" }, tally), ...picker.buttons),
    filters,
    status,
    table.element,
    row(older),
  );
  const needsAll = () => !!table.order || entriesOf(filters).some(([, value]) => value.trim());

  function change() {
    const shown = count > PAGE_RUNS ? String(count) : "";
    keepPlace("history", [...entriesOf(filters), ["sort", table.order], ["count", shown]]);
    hurry();
  }
  function draw() {
    const listed = needsAll() ? runs.filter(sieveOf(filters)) : runs.slice(0, count);
    older.hidden = needsAll() || runs.length <= count;
    none.hidden = runs.length > 0;
    some.hidden = runs.length === 0;
    table.show([picker.column(listed), ...COLUMNS], listed);
    const { size } = picked;
    const extent = needsAll() ? `${listed.length} of ${runs.length}. ` : "";
    fill(tally, extent, size > 0 ? `${size} picked.` : "Pick two to compare them.");
  }
  let drawnFor = "";
  async function renew() {
    /** @param {number} read */
    const tell = (read) =>
      fill(reading, working(`Reading the history: ${counted(read, "run")} so far…`));
    const [asked, wanted] = [location.hash, needsAll() ? Infinity : count + 1];
    const latest = await newestRuns(wanted, signal, tell).finally(() => fill(reading));
    const isSame = latest.length === runs.length && latest.every((run, i) => run === runs[i]);
    if (asked !== location.hash || (isSame && asked === drawnFor)) return;
    [runs, drawnFor] = [latest, asked];
    draw();
    if (!isDrawn) {
      table.element.scrollTop = scrolled[0];
      scrollTo(0, scrolled[1]);
    }
    isDrawn = true;
  }
  enter(filters, place);
  table.order = place.get("sort") ?? "";
  table.element.addEventListener("sort", change);
  signal.addEventListener("abort", () => {
    if (isDrawn) scrolled = [table.element.scrollTop, scrollY];
  });
  none.hidden = some.hidden = true;
  root.append(stack(trouble, none, some, reading));
  let hurry = () => {};
  change();
  hurry = keepFresh(trouble, renew, LOOK_MS, signal);
}
