// The form that saves fields, with their geometry, to a file in the service's data folder.
import { Problem } from "../service/api.js";
import { dtypeOf } from "../service/dtypes.js";
import { AXES } from "../pencils/partition.js";
import { h } from "../widgets/dom.js";
import { checkbox, input, labelled, pair, parsed, typed } from "../widgets/form.js";
import { bytesText } from "../widgets/format.js";
import { parseNumber, parseReals } from "../widgets/parse.js";
import { reworded } from "../widgets/wording.js";
import { catalog, insistOn } from "./catalog.js";
import { fileExists } from "./folder.js";
import { operationForm } from "./operation.js";
/** @import {Cluster, Field} from "../service/types.js" */

const MOST_XDMF_LANES = 3;

/**
 * A list of numbers, or "0 to 1" for evenly spaced ones with both ends.
 * @type {(text: string, count: number) => number[] | undefined}
 */
function parsePositions(text, count) {
  const ends = text.split(/\bto\b/).map(parseReals);
  if (ends.length === 1) return ends[0];
  if (ends.length > 2 || ends.some((end) => end?.length !== 1))
    throw new RangeError("Give the first and the last position, as in 0 to 1, or list them all.");
  const [first, last] = ends.flat().map(Number);
  return Array.from({ length: count }, (_, i) => first + ((last - first) * i) / (count - 1 || 1));
}

/** @param {HTMLFormElement} form */
function read(form) {
  const fields = new FormData(form).getAll("fields").map(String);
  const first = catalog.field(fields[0]);
  if (!first) throw new Problem({ detail: "Tick at least one field.", param: "fields" });
  const [path, xdmf] = [typed(form, "path"), !!typed(form, "xdmf")];
  const positions = AXES.map((axis, i) => [
    axis,
    parsed(form, axis, (text) => parsePositions(text, first.gdims[i])),
  ]).filter(([, values]) => values);
  return {
    ...(fields.length > 1 ? { fields } : { field: first.name }),
    path,
    xdmf,
    // XDMF needs x to change fastest.
    index_order: xdmf && /\.npy$/i.test(path) ? "zyx" : undefined,
    coordinates: positions.length > 0 ? Object.fromEntries(positions) : undefined,
    time: parsed(form, "time", parseNumber),
  };
}

/**
 * The service keeps what else an old file holds, or refuses. Only then is the whole file at stake.
 * @type {(request: ReturnType<typeof read>, run: (more?: object) => Promise<any>) => Promise<string>}
 */
async function save({ path, index_order: order }, run) {
  if (await fileExists(path)) insistOn(`${path} exists. Replace its older values of these fields?`);
  const { bytes, xdmf } = await run().catch((error) => {
    if (!(error instanceof Problem && error.param === "overwrite")) throw error;
    insistOn(`${reworded(error.message)}.\n\nReplace the whole of it all the same?`);
    return run({ overwrite: true });
  });
  return `Saved ${bytesText(bytes)} to ${path}${order ? ", indexed a[z, y, x]" : ""}.${xdmf ? ` In ParaView, open ${xdmf}.` : ""}`;
}

export function saveForm() {
  const ticks = h("div", { class: "checks list" });
  const path = input("path");
  const xdmf = input("xdmf", { type: "checkbox" });
  const geometry = [...AXES, "time"].map((name) => input(name));
  const controls = h(
    "div",
    { class: "stack" },
    h("fieldset", { class: "control" }, h("legend", {}, "Fields"), ticks),
    labelled("File in the data folder", path, "Its suffix is the format: .h5, .nc, .npy or .raw"),
    h(
      "fieldset",
      { class: "control", name: "coordinates" },
      h("legend", {}, "Coordinates"),
      pair(...geometry.map((box) => labelled(box.name === "time" ? "Time" : box.name, box))),
      h("small", {}, "Such as 0 to 2pi, with both ends, or a list with one for each point"),
    ),
    h("label", { class: "check" }, xdmf, "With an .xmf for ParaView"),
  );
  const element = operationForm({
    operation: "save",
    label: "Save",
    controls: [controls],
    read,
    act: save,
  });
  /** @type {string | undefined} */
  let subject;
  /**
   * Begins afresh with each field that comes into view.
   * @type {(field: Field | undefined, cluster: Cluster) => void}
   */
  function show(field, cluster) {
    const isNew = field?.name !== subject;
    const ticked = isNew ? [field?.name] : new FormData(element).getAll("fields");
    const names = catalog.fields.map(({ name }) => name);
    subject = field?.name;
    if (isNew || String(names) !== String([...ticks.children].map((tick) => tick.textContent)))
      ticks.replaceChildren(
        ...names.map((value) =>
          checkbox("fields", value, { value, checked: ticked.includes(value) }),
        ),
      );
    if (!field) return;
    if (isNew) {
      const { complex, lanes } = dtypeOf(field.dtype);
      path.value = `${field.name}.${cluster.hdf5.available ? "h5" : "raw"}`;
      xdmf.checked = !complex && lanes <= MOST_XDMF_LANES;
    }
    for (const box of geometry) {
      const own = box.name === "time" ? field.time : field.coordinates?.[box.name];
      box.placeholder = own === undefined ? "none" : "its own";
      if (isNew) box.value = "";
    }
  }
  return { element, show };
}
