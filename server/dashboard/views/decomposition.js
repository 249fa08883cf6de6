// Decomposition: how a grid falls on any number of ranks. Nothing is allocated.
import { api, connection, Problem } from "../service/api.js";
import { Block, MOST_STRIPES } from "../pencils/block.js";
import { AXES, loadPartition, rangeText } from "../pencils/partition.js";
import { button, statusLine, working } from "../widgets/actions.js";
import { card, empty, fill, h, note, row, stack } from "../widgets/dom.js";
import {
  actionForm,
  clearProblem,
  enter,
  entriesOf,
  input,
  labelled,
  pair,
  parsed,
  select,
  showProblem,
  typed,
} from "../widgets/form.js";
import { bytesText, sizesText } from "../widgets/format.js";
import { parseNumber, parseSizes } from "../widgets/parse.js";
import { keepPlace, recallPlace } from "../widgets/place.js";
import { numberColumn, Table } from "../widgets/table.js";
/** @import {Decomposition, View} from "../service/types.js" */
/** @import {Partition} from "../pencils/partition.js" */
/** @import {Column} from "../widgets/table.js" */

const TYPING_PAUSE_MS = 200;

const FIRST_PLAN = "gdims=256x256x256&dtype=f64&fields=1";

/** @param {Partition} partition */
function pencilsCard(partition) {
  // The last rank's pencils are the ones in front.
  const last = partition.ranks - 1;
  const chooser = input("rank", { type: "number", min: 0, max: last, value: last });
  const place = note();
  const captions = AXES.map(() => h("figcaption"));
  const blocks = AXES.map(
    (_, pencil) =>
      new Block(partition, pencil, (rank) => {
        chooser.valueAsNumber = rank;
        mark(rank);
      }),
  );
  /** @param {number} rank */
  function mark(rank) {
    const coords = partition.coordsOf(rank);
    fill(
      place,
      `Rank ${rank} is in row ${coords[0]}, column ${coords[1]}. Point at a pencil, or type a rank.`,
    );
    blocks.forEach((block, pencil) => {
      const box = partition.box(pencil, coords);
      block.mark(rank);
      fill(
        captions[pencil],
        h("strong", {}, `${AXES[pencil].toUpperCase()} pencil: ${sizesText(box.count)}`),
        note(AXES.map((name, axis) => `${name} ${rangeText(box, axis)}`).join(", ")),
      );
    });
  }
  chooser.addEventListener("input", () => {
    if (chooser.value && chooser.validity.valid) mark(chooser.valueAsNumber);
    else fill(place, `Ranks go from 0 to ${last}.`);
  });
  mark(last);
  return card(
    `${sizesText(partition.gdims)} points on a ${sizesText(partition.pdims)} process grid`,
    h(
      "div",
      { class: "blocks" },
      ...blocks.map((block, pencil) => h("figure", {}, block.element, captions[pencil])),
    ),
    row(labelled("Rank", chooser), place),
    Math.max(...partition.pdims) > MOST_STRIPES &&
      note("Each drawn stripe stands for several ranks."),
  );
}

/** @type {(fields: number, choose: (pdims: number[]) => void) => Column<Decomposition>[]} */
function candidateColumns(fields, choose) {
  /** @param {Decomposition} split */
  const largest = ({ bytes, imbalance, ranks }) => (bytes * imbalance) / ranks;
  return [
    {
      title: "Process grid",
      value: ({ pdims }) => pdims[0],
      show: ({ pdims }) => button(sizesText(pdims), () => choose(pdims), { class: "link" }),
    },
    numberColumn(
      "Imbalance",
      (split) => split.imbalance,
      (ratio) => `${(100 * (ratio - 1)).toFixed(1)}%`,
      "How far the largest pencil is above the mean",
    ),
    numberColumn("Largest pencil", largest, bytesText),
    numberColumn("Per GPU, direct", (split) => fields * largest(split), bytesText),
    numberColumn("Workspace", (split) => split.workspace.transpose, bytesText),
    numberColumn(
      "Per GPU, staged",
      (split) => fields * largest(split) + split.workspace.transpose,
      bytesText,
    ),
  ];
}

/** @type {(form: HTMLFormElement, signal: AbortSignal) => Promise<{partition: Partition, splits: Decomposition[], fields: number}>} */
async function ask(form, signal) {
  const settings = {
    gdims: parsed(form, "gdims", parseSizes),
    ranks: parsed(form, "ranks", parseNumber),
    dtype: typed(form, "dtype") || undefined,
    remainder: typed(form, "remainder"),
    rank_order: typed(form, "rank_order"),
  };
  const fields = Number(parsed(form, "fields", parseNumber) ?? 1);
  if (!Number.isInteger(fields) || fields < 1)
    throw new Problem({ detail: "Give a whole number of fields, at least 1.", param: "fields" });
  /** @type {(pdims: unknown) => Promise<Decomposition>} */
  const totals = (pdims) =>
    api("POST", "decompose", { body: { ...settings, pdims, limit: 0 }, signal });
  const chosen = await totals(parsed(form, "pdims", parseSizes));
  const [partition, splits] = await Promise.all([
    loadPartition(settings, chosen.pdims, signal),
    Promise.all(chosen.candidates.map(totals)),
  ]);
  return { partition, splits, fields };
}

/** @param {number} ranks the service's */
const controls = (ranks) => [
  labelled("Grid", input("gdims"), "256 is a cube; or 512x256x128"),
  pair(
    labelled("Ranks", input("ranks", { placeholder: ranks })),
    labelled("Process grid", input("pdims", { placeholder: "automatic" })),
  ),
  pair(labelled("Element type", input("dtype")), labelled("Fields held", input("fields"))),
  labelled(
    "Leftover points go to",
    select("remainder", [
      ["first", "the first ranks (cuDecomp)"],
      ["last", "the last ranks (2DECOMP&FFT)"],
      ["spread", "all over (PencilArrays)"],
    ]),
  ),
  labelled(
    "Ranks count along",
    select("rank_order", [
      ["row", "rows"],
      ["col", "columns"],
    ]),
  ),
];

/** @type {View} */
export function showDecomposition(root, { query, cluster, signal }) {
  const status = statusLine();
  const form = actionForm(() => void update(), ...controls(cluster.ranks), status);
  /** @param {string} name */
  const entry = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
  const drawing = h("div");
  let drawn = "";
  const table = new Table((/** @type {Decomposition} */ split) => String(split.pdims) === drawn);
  const none = empty(
    "Every process grid leaves a pencil empty",
    "Use fewer ranks or a larger grid.",
  );
  const results = stack(
    drawing,
    card(
      "Process grids that leave no pencil empty",
      table.element,
      none,
      note(
        "With one rank a GPU, and without halos. An out-of-place transpose holds one more field. MPI and NCCL stage through a workspace; direct needs none.",
      ),
    ),
  );
  let asking = new AbortController();
  let timer = 0;

  /** @param {number[]} pdims */
  function choose(pdims) {
    entry("pdims").value = pdims.join("x");
    update();
  }
  async function update() {
    asking.abort();
    asking = new AbortController();
    const current = AbortSignal.any([signal, asking.signal]);
    if (current.aborted) return;
    keepPlace("decomposition", entriesOf(form));
    fill(status, working("Planning…"));
    try {
      const { partition, splits, fields } = await ask(form, current);
      clearProblem(form);
      drawn = String(partition.pdims);
      fill(drawing, pencilsCard(partition));
      table.show(candidateColumns(fields, choose), splits).hidden = splits.length === 0;
      none.hidden = splits.length > 0;
      results.hidden = false;
      results.classList.remove("stale");
    } catch (error) {
      if (current.aborted) return;
      showProblem(form, error);
      results.classList.add("stale");
    }
    if (!current.aborted) fill(status);
  }
  form.addEventListener("input", ({ target }) => {
    // A process grid fits one rank count only.
    if (target === entry("ranks")) entry("pdims").value = "";
    clearTimeout(timer);
    timer = setTimeout(update, TYPING_PAUSE_MS);
  });
  connection.addEventListener("back", update, { signal });
  enter(form, recallPlace("decomposition", query, FIRST_PLAN));
  results.hidden = true;
  root.append(h("div", { class: "split" }, h("aside", { class: "card" }, form), results));
  return update();
}
