// Fields: make one, look at it, plot it, take it out, delete it. The view follows the service, so it
// also shows what scripts and other tabs do.
import { runJob } from "../service/jobs.js";
import { catalog, deleteField, deleteGrid, fieldFacts } from "../fields/catalog.js";
import { computeForm } from "../fields/compute.js";
import { downloadCard } from "../fields/download.js";
import { NO_DATA_DIR } from "../fields/folder.js";
import { loadForm } from "../fields/load.js";
import { plotsCard } from "../plots/card.js";
import { saveForm } from "../fields/save.js";
import { sliceCard } from "../fields/slice.js";
import { uploadForm } from "../fields/upload.js";
import { AXES } from "../pencils/partition.js";
import { button, keepFresh, reporting, statusLine } from "../widgets/actions.js";
import { tabbed } from "../widgets/choice.js";
import { card, empty, fill, h, note, row, stack } from "../widgets/dom.js";
import { durationText, figure, sizesText } from "../widgets/format.js";
import { refineAddress } from "../widgets/place.js";
/** @import {Errand, Field, Grid, View} from "../service/types.js" */

const LOOK_MS = 1500;

/**
 * Loads the view anew, if it is still the one in sight.
 * @param {string} name
 */
async function reopen(name) {
  if (!location.hash.startsWith("#/fields")) return;
  history.replaceState(null, "", `#/fields/${name}`);
  dispatchEvent(new Event("hashchange"));
}

// These last as long as the page, so that an upload goes on in other views, and what was typed
// stays, as does the outcome of an action.
const loader = loadForm(reopen);
const noLoader = note(NO_DATA_DIR);
const maker = card(
  "New field",
  ...tabbed({
    Upload: uploadForm(reopen),
    Load: stack(loader, noLoader),
    Compute: computeForm(reopen),
  }),
);
const saver = saveForm();

/** @type {(name: string, to: string, errand: Errand) => Promise<string>} */
async function transpose(name, to, errand) {
  const { result } = await runJob("transpose", { field: name, to }, errand);
  await catalog.refresh();
  return `Transposed from ${result.from} to ${result.to} by ${result.backend} in ${durationText(result.ms)}, at ${figure(result.gb_per_s)} GB/s.`;
}

/**
 * All that is shown of a field, for as long as its size and type stay.
 * @type {(field: Field, signal: AbortSignal) => {element: HTMLElement, show: (latest: Field) => void}}
 */
function details(field, signal) {
  const { name } = field;
  const status = statusLine();
  const facts = h("span", { class: "note grow" });
  const slice = sliceCard(field, signal);
  const pencils = AXES.map((to) =>
    button(
      `${to.toUpperCase()} pencils`,
      reporting(status, "Transposing…", (errand) => transpose(name, to, errand)),
    ),
  );
  const remove = reporting(status, "Deleting…", async (errand) => {
    if ((await deleteField(field, errand)) && location.hash === `#/fields/${name}`) reopen("");
  });
  const element = stack(
    h(
      "section",
      { class: "card", "aria-label": "Field" },
      row(
        h("h2", {}, name),
        facts,
        "Transpose to",
        h("div", { class: "segments" }, ...pencils),
        button("Delete", remove, { class: "danger" }),
      ),
      status,
    ),
    h("div", { class: "columns" }, slice.element, plotsCard(field, signal)),
  );
  /** @param {Field} latest */
  function show(latest) {
    pencils.forEach((choice, axis) => (choice.ariaPressed = String(AXES[axis] === latest.axis)));
    fill(facts, `${fieldFacts(latest)} · on grid ${latest.grid}`);
    slice.show(latest);
  }
  return { element, show };
}

/** @param {string} [name] */
const nothingToShow = (name) =>
  empty(
    name ? `There is no field ${name}` : "No fields yet",
    "Save an array with ",
    h("code", {}, 'numpy.save("u.npy", u)'),
    " and upload it, or load a file from the data folder. It is spread over the ranks, and stays until you delete it or the service stops.",
  );

/** @type {(field: Field, isChosen: boolean) => HTMLElement} */
const fieldLink = (field, isChosen) =>
  h(
    "a",
    { href: `#/fields/${field.name}`, "aria-current": isChosen && "true", "data-key": field.name },
    h("strong", {}, field.name),
    note(fieldFacts(field)),
  );

/** @type {(grid: Grid, status: HTMLElement) => HTMLElement} */
function gridRow({ name, gdims, pdims }, status) {
  const remove = reporting(status, "Deleting…", async (errand) => {
    if (confirm(`Delete the grid ${name}?`)) await deleteGrid(name, errand);
  });
  return row(
    h(
      "div",
      { class: "grow" },
      h("strong", {}, name),
      note(`${sizesText(gdims)} on ${sizesText(pdims)}`),
    ),
    button("Delete grid", remove, { class: "danger", "data-key": `delete ${name}` }),
  );
}

function listCards() {
  const [fields, grids] = [h("div", { class: "list" }), h("div", { class: "list stack" })];
  const status = statusLine();
  const cards = [card("Fields", fields), card("Grids without fields", grids, status)];
  /** @param {Field} [chosen] */
  function show(chosen) {
    const unused = catalog.unusedGrids();
    cards[0].hidden = catalog.fields.length === 0;
    cards[1].hidden = unused.length === 0;
    fill(fields, ...catalog.fields.map((field) => fieldLink(field, field === chosen)));
    fill(grids, ...unused.map((grid) => gridRow(grid, status)));
  }
  return { cards, show };
}

/** @type {View} */
export async function showFields(root, { path, cluster, signal }) {
  await catalog.refresh(signal);
  const lists = listCards();
  const [status, main] = [statusLine(), h("div")];
  const downloader = stack();
  const saveCard = card("Save to a file", cluster.has_data_dir ? saver.element : note(NO_DATA_DIR));
  let name = path[0];
  let indexed = "";
  let life = new AbortController();
  /** @type {string | undefined} */
  let drawn;
  /** @type {ReturnType<typeof details> | undefined} */
  let shown;
  function draw() {
    if (!name && catalog.fields.length > 0) {
      // Or a new field that sorts earlier would take its place.
      name = catalog.fields[0].name;
      refineAddress("fields", `#/fields/${name}`);
    }
    const field = catalog.field(name);
    const kind = field ? `${field.gdims} ${field.dtype}` : "";
    if (kind !== drawn) {
      drawn = kind;
      life.abort();
      life = new AbortController();
      shown = field && details(field, AbortSignal.any([signal, life.signal]));
      fill(main, shown?.element ?? nothingToShow(name));
    }
    if (field) shown?.show(field);
    if (indexed !== `${kind} ${field?.index_order}`) fill(downloader, field && downloadCard(field));
    indexed = `${kind} ${field?.index_order}`;
    saver.show(field, cluster);
    saveCard.classList.toggle("idle", !field);
    lists.show(field);
  }
  loader.hidden = !cluster.has_data_dir;
  noLoader.hidden = cluster.has_data_dir;
  const aside = h("aside", { class: "stack" }, maker, ...lists.cards);
  const exits = h("div", { class: "columns" }, saveCard, downloader);
  root.append(h("div", { class: "split wide" }, aside, stack(status, main, exits)));
  draw();
  catalog.addEventListener("change", draw, { signal });
  keepFresh(status, () => catalog.refresh(signal), LOOK_MS, signal);
}
