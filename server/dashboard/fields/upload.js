// The upload form.
import { isRefusal, Problem, upload } from "../service/api.js";
import { npyHeader } from "../service/npy.js";
import { inTurn } from "../service/turns.js";
import { button } from "../widgets/actions.js";
import { caution, h, note, row, stack } from "../widgets/dom.js";
import { actionForm, curlButton, input, labelled, submitButton, typed } from "../widgets/form.js";
import { bytesText } from "../widgets/format.js";
import { catalog, fieldPath, madeText, nameFrom, writeField } from "./catalog.js";
import { incomingIndexing } from "./indexing.js";
/** @import {Errand} from "../service/types.js" */

/** @param {string} fileName */
const nameFor = (fileName) => nameFrom(fileName.replace(/\.npy$/i, ""));

/** @param {HTMLFormElement} form */
function read(form) {
  const file = /** @type {File} */ (new FormData(form).get("file"));
  if (!file.name) throw new Problem({ detail: "Choose a .npy file.", param: "file" });
  // A browser would resolve these two as folders.
  const name = typed(form, "name").replace(/^\.\.?$/, "") || nameFor(file.name);
  const order = typed(form, "index_order");
  const query = `replace=true${order && `&index_order=${order}`}`;
  return { file, name, path: `${fieldPath(name)}/data?${query}` };
}

/**
 * An upload may have taken effect although no reply came. Only the service knows.
 * @type {(name: string, etagBefore: string | undefined) => Promise<boolean>}
 */
async function tookEffect(name, etagBefore) {
  await catalog.refresh().catch(() => {
    throw new Error(
      `The upload got no reply. Whether it took effect is not known; look at ${name} once the service answers.`,
    );
  });
  return ![undefined, etagBefore].includes(catalog.field(name)?.etag);
}

function progressRow() {
  const bar = h("progress", { "aria-label": "Upload" });
  const amount = note();
  let sending = new AbortController();
  const element = row(
    bar,
    button("Stop", () => sending.abort()),
    amount,
  );
  element.hidden = true;
  /** @type {(path: string, file: File, errand: Errand) => Promise<{warning?: string}>} */
  function send(path, file, errand) {
    /** @param {number} sent */
    const show = (sent) => {
      bar.value = sent / (file.size || 1);
      amount.textContent = `${bytesText(sent)} of ${bytesText(file.size)}`;
    };
    show(0);
    sending = new AbortController();
    element.hidden = false;
    const signal = AbortSignal.any([errand.signal, sending.signal]);
    return inTurn({ ...errand, signal }, (advance) =>
      upload(path, file, signal, (sent) => {
        show(sent);
        advance();
      }),
    ).finally(() => (element.hidden = true));
  }
  return { element, send };
}

/** @param {(name: string) => Promise<void>} onMade */
export function uploadForm(onMade) {
  const chooser = input("file", { type: "file", accept: ".npy" });
  const nameBox = input("name");
  const progress = progressRow();
  const indexing = incomingIndexing();
  chooser.addEventListener("change", async () => {
    const file = chooser.files?.[0];
    nameBox.value = nameFor(file?.name ?? "");
    indexing.offer(undefined);
    const header = file && (await npyHeader(file));
    if (file === chooser.files?.[0]) indexing.offer(header?.shape);
  });

  /** @type {(request: ReturnType<typeof read>, errand: Errand) => Promise<string | undefined>} a warning */
  async function send({ file, name, path }, errand) {
    const before = catalog.field(name)?.etag;
    try {
      return (await progress.send(path, file, errand)).warning;
    } catch (error) {
      if (error instanceof Problem && isRefusal(error)) {
        if (error.param !== "name" && error.param !== "index_order") error.param = "file";
        throw error;
      }
      if (await tookEffect(name, before))
        return `No reply came, but ${name} has new values, so the upload seems to have arrived.`;
      if (!(error instanceof Problem)) throw error;
      throw new Error(
        `The upload broke off, and ${name} has not changed so far. If the file has changed, choose it again.`,
        { cause: error },
      );
    }
  }
  return actionForm(
    async (form, errand) => {
      const request = read(form);
      const warning = await writeField(request.name, () => send(request, errand));
      await onMade(request.name);
      return stack(await madeText("Uploaded", request.name), warning && caution(warning));
    },
    labelled("NumPy file", chooser),
    labelled("Name", nameBox),
    indexing.element,
    row(
      submitButton("Upload file"),
      curlButton((form) => [read(form).path, { input: read(form).file.name }]),
    ),
    progress.element,
  );
}
