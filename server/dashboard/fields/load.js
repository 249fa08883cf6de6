// The form that makes a field from a file in the service's data folder.
import { Problem } from "../service/api.js";
import { h, stack } from "../widgets/dom.js";
import { input, labelled, pair, parsed, select, typed } from "../widgets/form.js";
import { bytesText } from "../widgets/format.js";
import { parseNumber, parseSizes } from "../widgets/parse.js";
import { nameFrom, writeField } from "./catalog.js";
import { folderBrowser } from "./folder.js";
import { incomingIndexing, rememberIndexing } from "./indexing.js";
import { operationForm } from "./operation.js";
/** @import {DataFile, StoredArray} from "../service/types.js" */

/** The keys that each format takes. @type {Record<string, string[]>} */
const KEYS = {
  npy: ["index_order"],
  hdf5: ["dataset", "index_order"],
  raw: ["file_gdims", "dtype", "offset", "trailer"],
  fortran: ["record", "file_gdims", "dtype"],
};

/** @type {Record<string, (text: string) => unknown>} */
const PARSERS = {
  file_gdims: parseSizes,
  stride: parseSizes,
  offset: parseNumber,
  trailer: parseNumber,
  record: parseNumber,
};

/** @type {Record<string, string>} */
const USUAL_ORDER = { npy: "xyz", hdf5: "zyx" };

/** @param {StoredArray} array */
const arrayText = ({ name, shape, dtype, bytes, unreadable }) =>
  [name, shape && `(${shape.join(", ")})`, dtype, bytes && bytesText(bytes), unreadable]
    .filter(Boolean)
    .join(" · ");

/**
 * Lists the arrays, and chooses the first of the largest.
 * @type {(menu: HTMLSelectElement, arrays: StoredArray[]) => void}
 */
function offerArrays(menu, arrays) {
  /** @param {StoredArray} array */
  const size = ({ shape, bytes, unreadable }) =>
    unreadable ? -1 : (bytes ?? shape?.reduce((a, b) => a * b, 1) ?? 0);
  menu.replaceChildren(
    ...arrays.map((array) =>
      h("option", { value: array.name, disabled: !!array.unreadable }, arrayText(array)),
    ),
  );
  menu.selectedIndex = arrays.map(size).indexOf(Math.max(...arrays.map(size)));
}

/** The controls that depend on the file. */
function fileOptions() {
  const [dataset, record] = [select("dataset", []), select("record", [])];
  const indexing = incomingIndexing();
  const name = input("field");
  const facts = h("p", { class: "note" });
  /** @type {Record<string, HTMLElement>} */
  const controls = {
    dataset: labelled("Dataset", dataset),
    record: labelled("Record", record),
    index_order: indexing.element,
    file_gdims: labelled("Points", input("file_gdims"), "Such as 512x256x128; x changes fastest"),
    dtype: labelled("Element type", input("dtype", { placeholder: "f64" })),
    offset: labelled("Bytes before", input("offset", { placeholder: "0" })),
    trailer: labelled("Bytes after", input("trailer", { placeholder: "0, or any" })),
  };
  const { offset, trailer, ...others } = controls;
  const element = stack(
    facts,
    ...Object.values(others),
    pair(offset, trailer),
    pair(labelled("Name", name), labelled("Stride", input("stride", { placeholder: "1" }))),
  );
  const nameAfterDataset = () => (name.value = nameFrom(dataset.value.replace(/.*\//, "")));
  dataset.addEventListener("change", nameAfterDataset);
  /** @type {(path: string, file: DataFile) => void} */
  function show(path, { format, bytes, arrays }) {
    for (const [key, control] of Object.entries(controls))
      control.hidden = !KEYS[format].includes(key);
    facts.textContent = [
      format,
      bytesText(bytes),
      ...(format === "npy" ? arrays.map(arrayText) : []),
    ].join(" · ");
    offerArrays(format === "fortran" ? record : dataset, arrays);
    indexing.menu.value = USUAL_ORDER[format] ?? "xyz";
    if (format === "hdf5") nameAfterDataset();
    else name.value = nameFrom(path.replace(/.*\//, "").replace(/\.\w+$/, ""));
  }
  element.hidden = true;
  return { element, show };
}

/** @param {(name: string) => Promise<void>} onMade */
export function loadForm(onMade) {
  const options = fileOptions();
  /** @type {{path: string, format: string} | undefined} */
  let chosen;
  const browser = folderBrowser((path, file) => {
    chosen = file && { path, format: file.format };
    options.element.hidden = !file;
    if (file) options.show(path, file);
  });
  /** @type {(form: HTMLFormElement) => {field: string, format: string, index_order?: string}} */
  function read(form) {
    if (!chosen) throw new Problem({ detail: "Choose a file.", param: "path" });
    const { format } = chosen;
    const values = [...KEYS[format], "stride"]
      .map((key) => [key, parsed(form, key, PARSERS[key] ?? ((text) => text || undefined))])
      .filter(([key, value]) => key !== "index_order" || value !== USUAL_ORDER[format]);
    return { field: typed(form, "field"), ...chosen, ...Object.fromEntries(values) };
  }
  return operationForm({
    operation: "load",
    label: "Load field",
    controls: [...browser, options.element],
    read,
    async act({ field, format, index_order: order }, run, errand) {
      const { trailer_values: trailer } = await writeField(field, errand, run);
      rememberIndexing(field, order ?? USUAL_ORDER[format] ?? "xyz");
      await onMade(field);
      return trailer && `After the array come the numbers ${trailer.join(", ")}.`;
    },
  });
}
