// The form that makes a field from a file in the service's data folder.
import { Problem } from "../service/api.js";
import { fill, h, note, stack } from "../widgets/dom.js";
import { input, labelled, pair, parsed, select, typed } from "../widgets/form.js";
import { bytesText } from "../widgets/format.js";
import { parseNumber, parseSizes } from "../widgets/parse.js";
import { madeText, nameFrom, writeField } from "./catalog.js";
import { folderBrowser } from "./folder.js";
import { incomingIndexing } from "./indexing.js";
import { operationForm } from "./operation.js";
/** @import {DataFile, StoredArray} from "../service/types.js" */

const BARE = ["file_gdims", "dtype", "offset", "trailer", "order", "lanes"];
const ALWAYS = ["format", "start", "stride", "count"];

/** The other keys that each format takes. @type {Record<string, string[]>} */
const KEYS = {
  npy: ["index_order"],
  hdf5: ["dataset", "step", "index_order", "decode"],
  raw: [...BARE, "byte_order"],
  fortran: [...BARE, "record"],
};

/** @type {Record<string, (text: string) => unknown>} */
const PARSERS = {
  ...{ file_gdims: parseSizes, start: parseSizes, stride: parseSizes, count: parseSizes },
  ...{ offset: parseNumber, trailer: parseNumber, record: parseNumber, step: parseNumber },
  decode: (text) => (text ? false : undefined),
};

/** @param {StoredArray} array */
const arrayText = ({ name, shape, dtype, bytes, unreadable }) =>
  [name, shape && `(${shape.join(", ")})`, dtype, bytes && bytesText(bytes), unreadable]
    .filter(Boolean)
    .join(" · ");

/**
 * A menu of the arrays, with the first of the largest chosen.
 * @type {(name: string, arrays: StoredArray[]) => HTMLSelectElement}
 */
function arrayMenu(name, arrays) {
  /** @param {StoredArray} array */
  const size = ({ shape, bytes, unreadable }) =>
    unreadable ? -1 : (bytes ?? shape?.reduce((a, b) => a * b, 1) ?? 0);
  const menu = h(
    "select",
    { name },
    ...arrays.map((array) =>
      h("option", { value: array.name, disabled: !!array.unreadable }, arrayText(array)),
    ),
  );
  menu.selectedIndex = arrays.map(size).indexOf(Math.max(...arrays.map(size)));
  return menu;
}

/**
 * The shape of one step. Time leads, unless it is the only dimension of that length.
 * @param {StoredArray} [array]
 */
function snapshotShape(array) {
  const { shape, steps } = array ?? {};
  return steps === undefined ? (shape ?? undefined) : shape?.toSpliced(shape.indexOf(steps), 1);
}

/** @type {(label: string, name: string, placeholder: string, hint?: string) => HTMLElement} */
const box = (label, name, placeholder, hint) => labelled(label, input(name, { placeholder }), hint);

/** @type {(label: string, name: string, options: Record<string, string>) => HTMLElement} */
const menu = (label, name, options) => labelled(label, select(name, Object.entries(options)));

/** How bare elements lie in a file, which says nothing of them itself. */
const bareControls = () => [
  box("Points", "file_gdims", "", "Such as 512x256x128"),
  pair(
    box("Element type", "dtype", "f64"),
    menu("Byte order", "byte_order", { "": "little-endian", big: "big-endian" }),
  ),
  pair(box("Bytes before", "offset", "0"), box("Bytes after", "trailer", "0, or any")),
  pair(
    menu("Fastest axis", "order", { "": "x, then y", zyx: "z, then y" }),
    menu("Components", "lanes", { "": "side by side", planar: "array by array" }),
  ),
];

/**
 * The controls for one file. Each file gets new ones, so that nothing carries over.
 * @type {(path: string, file: DataFile) => HTMLElement}
 */
function fileOptions(path, file) {
  const format = select(
    "format",
    Object.entries({
      npy: "NumPy",
      hdf5: "HDF5 or NetCDF",
      raw: "raw",
      fortran: "Fortran records",
    }),
  );
  format.value = file.format;
  const arrays = arrayMenu(file.format === "fortran" ? "record" : "dataset", file.arrays);
  const step = box("Step in time", "step", "", " ");
  const indexing = incomingIndexing();
  const stem = nameFrom(path.replace(/.*\//, "").replace(/\.\w+$/, ""));
  const name = input("field", { value: stem });
  const element = stack(
    note(
      [bytesText(file.bytes), ...(file.format === "npy" ? file.arrays : []).map(arrayText)].join(
        " · ",
      ),
    ),
    labelled("Format", format),
    file.format === "hdf5" && labelled("Dataset", arrays),
    file.format === "fortran" ? labelled("Record", arrays) : box("Record", "record", "0"),
    step,
    indexing.element,
    menu("Values", "decode", { "": "unpacked, missing ones NaN", false: "as stored" }),
    ...bareControls(),
    pair(box("Start", "start", "0"), box("Stride", "stride", "1"), box("Count", "count", "all")),
    labelled("Name", name),
  );
  const array = () => file.arrays[arrays.selectedIndex];
  function showKeys() {
    const keys = ["field", ...ALWAYS, ...KEYS[format.value]];
    for (const control of /** @type {NodeListOf<HTMLElement>} */ (
      element.querySelectorAll(".control")
    ))
      control.hidden = !keys.includes(control.querySelector("[name]")?.getAttribute("name") ?? "");
    step.hidden ||= array()?.steps === undefined;
  }
  let isNamedByUser = false;
  function followArray() {
    const steps = array()?.steps ?? 1;
    indexing.offer(snapshotShape(array()), file.format === "hdf5");
    fill(/** @type {Element} */ (step.lastChild), `From 0 to ${steps - 1}, or -1 for the last`);
    if (file.format === "hdf5" && !isNamedByUser)
      name.value = nameFrom(arrays.value.replace(/.*\//, ""));
    showKeys();
  }
  name.addEventListener("input", () => (isNamedByUser = true));
  format.addEventListener("change", showKeys);
  arrays.addEventListener("change", followArray);
  followArray();
  return element;
}

/** @param {(name: string) => Promise<void>} onMade */
export function loadForm(onMade) {
  const options = stack();
  /** @type {string | undefined} */
  let chosen;
  let drawn = "";
  const browser = folderBrowser((path, file) => {
    chosen = file && path;
    options.hidden = !file;
    // Opening the same file again keeps what was entered for it.
    const description = JSON.stringify([path, file]);
    if (!file || description === drawn) return;
    drawn = description;
    options.replaceChildren(fileOptions(path, file));
  });
  /** @type {(form: HTMLFormElement) => {field: string}} */
  function read(form) {
    if (!chosen) throw new Problem({ detail: "Choose a file.", param: "path" });
    const values = [...ALWAYS, ...KEYS[typed(form, "format")]]
      .filter((key) => !options.querySelector(`[hidden] > [name=${key}]`))
      .map((key) => [key, parsed(form, key, PARSERS[key] ?? ((text) => text || undefined))]);
    return {
      field: typed(form, "field"),
      path: chosen,
      ...Object.fromEntries(values),
      replace: true,
    };
  }
  return operationForm({
    operation: "load",
    label: "Load field",
    controls: [...browser, options],
    read,
    async act({ field }, run) {
      const { trailer_values: trailer } = await writeField(field, run);
      await onMade(field);
      const rest = trailer ? ` After the array come the numbers ${trailer.join(", ")}.` : "";
      return `${await madeText("Loaded", field)}${rest}`;
    },
  });
}
