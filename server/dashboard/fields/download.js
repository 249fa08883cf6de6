// Taking a field to this computer.
import { download } from "../service/api.js";
import { inTurn } from "../service/turns.js";
import { saveAs } from "../widgets/actions.js";
import { card, row } from "../widgets/dom.js";
import { actionForm, curlButton, submitButton, typed } from "../widgets/form.js";
import { bytesText } from "../widgets/format.js";
import { indexText } from "../widgets/wording.js";
import { fieldPath } from "./catalog.js";
import { outgoingIndexing } from "./indexing.js";
/** @import {Errand, Field} from "../service/types.js" */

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
