// Browsing the service's data folder.
import { api, connection } from "../service/api.js";
import { button, statusLine, working } from "../widgets/actions.js";
import { fill, h, note, notice } from "../widgets/dom.js";
import { input, labelled } from "../widgets/form.js";
import { bytesText } from "../widgets/format.js";
/** @import {DataFile, Entry, Folder} from "../service/types.js" */

const PAGE_ENTRIES = 200;
const LONGEST_PAGE = 10000;

export const NO_DATA_DIR =
  "This service has no data folder. To load and save files, start pencild with --data-dir.";

/**
 * The names along a path; that of an absolute one begins with its slash. A browser would take ".."
 * out of /v1/files, so it is resolved here.
 * @param {string} path
 */
const stepsOf = (path) =>
  path
    .split("/")
    .filter((name) => name && name !== ".")
    .reduce(
      (steps, name) => (name === ".." ? steps.slice(0, -1) : [...steps, name]),
      /** @type {string[]} */ ([]),
    )
    .map((name, i) => (i === 0 && path.startsWith("/") ? `/${name}` : name));

/** @param {string} step */
const encoded = (step) => encodeURIComponent(step).replace(/^%2F/, "/");

/** @type {(steps: string[], offset: number, limit: number, signal?: AbortSignal) => Promise<Folder | DataFile>} */
const describe = (steps, offset, limit, signal) =>
  api("GET", `${["files", ...steps.map(encoded)].join("/")}?offset=${offset}&limit=${limit}`, {
    signal,
  });

/**
 * Asks the folder, since a browser logs a request for a missing file as an error.
 * @param {string} path
 */
export async function fileExists(path) {
  const steps = stepsOf(path);
  for (let offset = 0; ; offset += LONGEST_PAGE) {
    const folder = await describe(steps.slice(0, -1), offset, LONGEST_PAGE);
    if (folder.kind !== "folder") return false;
    if (folder.entries.some(({ name }) => name === steps.at(-1))) return true;
    if (folder.next === null) return false;
  }
}

/** @type {(entry: Entry, open: () => void) => HTMLElement} */
function entryButton({ name, kind, bytes }, open) {
  const element = button(kind === "folder" ? `${name}/` : name, open, {
    disabled: kind === "other",
    "data-name": name,
  });
  if (kind === "file") element.append(h("small", {}, bytesText(bytes ?? 0)));
  return element;
}

/**
 * A box for a path, over the entries of its folder.
 * @param {(path: string, file?: DataFile) => void} onOpen
 */
export function folderBrowser(onOpen) {
  const box = input("path", { placeholder: "the data folder" });
  const list = h("div", { class: "list files", "aria-label": "Files" });
  const status = statusLine();
  let asking = new AbortController();
  let opened = "";
  /** The folder that the list shows. @type {string | undefined} */
  let listed;

  /** @type {(steps: string[], entries: Entry[], folder: Folder) => void} */
  function showFolder(steps, entries, { next, total }) {
    const more = () => open(steps, entries);
    listed = steps.join("/");
    fill(
      list,
      steps.length > 0 && button("↑ Up", () => open(steps.slice(0, -1))),
      ...entries.map((entry) => entryButton(entry, () => open([...steps, entry.name]))),
      next !== null && button(`Show more of the ${total}`, more),
      total === 0 && note("This folder is empty."),
    );
  }
  /** @type {(steps: string[], earlier?: Entry[]) => Promise<void>} */
  async function open(steps, earlier = []) {
    asking.abort();
    const { signal } = (asking = new AbortController());
    const path = (box.value = steps.join("/"));
    if (path !== opened) onOpen(path);
    opened = path;
    fill(status, working());
    try {
      const found = await describe(steps, earlier.length, PAGE_ENTRIES, signal);
      const parent = steps.slice(0, -1);
      onOpen(path, found.kind === "file" ? found : undefined);
      if (found.kind === "folder") showFolder(steps, [...earlier, ...found.entries], found);
      else if (listed !== parent.join("/")) {
        const folder = /** @type {Folder} */ (await describe(parent, 0, PAGE_ENTRIES, signal));
        showFolder(parent, folder.entries, folder);
      }
      fill(status);
      for (const entry of list.querySelectorAll("button"))
        entry.ariaCurrent = String(found.kind === "file" && entry.dataset.name === steps.at(-1));
    } catch (error) {
      if (!signal.aborted) fill(status, notice(error));
    }
  }
  const openTyped = () => open(stepsOf(box.value));
  box.addEventListener("change", () => box.value === opened || openTyped());
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    openTyped();
  });
  // What is open is looked at again whenever it comes into sight.
  const renew = () => list.checkVisibility() && box.value === opened && openTyped();
  new IntersectionObserver(renew).observe(list);
  connection.addEventListener("back", renew);
  return [labelled("Path", box), list, status];
}
