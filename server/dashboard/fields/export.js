// Taking a field out: to this computer, or to the data folder for ParaView.
import { download } from "../service/api.js";
import { inTurn } from "../service/turns.js";
import { saveAs } from "../widgets/actions.js";
import { card, note, row } from "../widgets/dom.js";
import { actionForm, curlButton, input, labelled, submitButton, typed } from "../widgets/form.js";
import { bytesText } from "../widgets/format.js";
import { indexText } from "../widgets/wording.js";
import { fieldPath } from "./catalog.js";
import { fileExists, NO_DATA_DIR } from "./folder.js";
import { outgoingIndexing } from "./indexing.js";
import { operationForm } from "./operation.js";
/** @import {Cluster, Errand, Field} from "../service/types.js" */

/** A browser holds the whole of a download before it saves it. */
const MOST_DOWNLOAD_BYTES = 2 ** 31;

/** @param {Field} field */
export function downloadCard(field) {
  const output = `${field.name}.npy`;
  /** @param {HTMLFormElement} form */
  const path = (form) => `${fieldPath(field.name)}/data?index_order=${typed(form, "index_order")}`;
  /** @type {(form: HTMLFormElement, errand: Errand) => Promise<string>} */
  async function submit(form, errand) {
    if (field.bytes > MOST_DOWNLOAD_BYTES)
      throw new Error(
        `More than ${bytesText(MOST_DOWNLOAD_BYTES)} is too much for a browser; use “Copy as curl”.`,
      );
    const [asked, order] = [path(form), typed(form, "index_order")];
    const { signal } = errand;
    saveAs(await inTurn(errand, (advance) => download(asked, { signal }, advance)), output);
    return `${output} is indexed ${indexText(order)}.`;
  }
  return card(
    "Download for NumPy",
    actionForm(
      submit,
      outgoingIndexing(field),
      row(
        submitButton("Download"),
        curlButton((form) => [path(form), { output }]),
      ),
    ),
  );
}

/** @type {(field: Field, cluster: Cluster) => HTMLElement} */
export function paraViewCard({ name }, cluster) {
  const title = "Save for ParaView";
  if (!cluster.has_data_dir) return card(title, note(NO_DATA_DIR));
  const value = `${name}.${cluster.hdf5.available ? "h5" : "raw"}`;
  const form = operationForm({
    operation: "save",
    label: "Save",
    controls: [labelled("File in the data folder", input("path", { value }))],
    read: (filled) => ({ field: name, path: typed(filled, "path"), xdmf: true }),
    async act({ path }, run) {
      const index = path.replace(/(\.(?!\d+$)[^./]*)?$/, ".xmf");
      const taken = [];
      for (const file of [path, index]) if (await fileExists(file)) taken.push(file);
      if (taken.length > 0 && !confirm(`Replace the whole of ${taken.join(" and ")}?`)) return;
      const { bytes } = await run(taken.length > 0 ? { overwrite: true } : {});
      return `Saved ${bytesText(bytes)}. In ParaView, open ${index}.`;
    },
  });
  return card(title, form);
}
