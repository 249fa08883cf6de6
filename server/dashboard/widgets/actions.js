// Buttons, and what they do with the clipboard and with files.
import { poll } from "../service/polling.js";
import { fill, h, notice, row } from "./dom.js";
/** @import {Errand} from "../service/types.js" */
/** @import {Attributes, Child} from "./dom.js" */

const FEEDBACK_MS = 1500;
const DOWNLOAD_START_MS = 60000;

/** @type {(label: string, click: () => unknown, attributes?: Attributes) => HTMLButtonElement} */
export const button = (label, click, attributes = {}) =>
  h("button", { type: "button", "data-key": label, click, ...attributes }, label);

/**
 * The second click of a double click would repeat an action, or hit whatever has taken the button's
 * place. Only sorting by a heading is worth doing twice.
 * @param {MouseEvent} event
 */
export function ignoreSecondClick(event) {
  const { detail, target } = event;
  if (detail < 2 || !(target instanceof Element) || !target.closest("button:not(th *)")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** A sign of work. Its style holds it back for a moment, so that quick work does not flicker. */
export const working = (doing = "") => h("span", { class: "working" }, doing || "Working…");

/** @param {string} ahead the operation that is running */
export const waitingText = (ahead) =>
  h(
    "span",
    { class: "waiting" },
    `Waiting for its turn, behind a running ${ahead}. `,
    h("a", { href: "#/cluster" }, "See the queue"),
  );

/**
 * An errand that shows in `line` what it is doing or waiting for, and can be given up while it waits.
 * @type {(line: HTMLElement, doing: string) => Errand}
 */
export function errandIn(line, doing) {
  const stop = new AbortController();
  let shown = "";
  fill(line, working(doing));
  return {
    signal: stop.signal,
    onWait(ahead) {
      if (ahead === shown) return;
      shown = ahead;
      const giveUp = button("Give up", () => stop.abort(), { class: "link" });
      fill(line, ahead ? row(waitingText(ahead), giveUp) : working(doing));
    },
  };
}

/**
 * Wraps a task so that it runs once at a time, with a line in `status` for its course and outcome.
 * @param {HTMLElement} status
 * @param {string} doing shown meanwhile
 * @param {(errand: Errand) => Promise<Child | void>} task may give a message for the user
 */
export function reporting(status, doing, task) {
  const line = h("div");
  return async () => {
    if (line.ariaBusy) return;
    for (const ended of status.querySelectorAll(":scope > :not([aria-busy])")) ended.remove();
    line.ariaBusy = "true";
    status.append(line);
    fill(line, (await task(errandIn(line, doing)).catch(notice)) || "");
    line.ariaBusy = null;
  };
}

/**
 * Keeps a view up to date. A failure shows in `status` for as long as it lasts.
 * @type {(status: HTMLElement, renew: () => Promise<void>, ms: number, signal: AbortSignal) => () => void}
 * @returns a function that renews it at once
 */
export const keepFresh = (status, renew, ms, signal) =>
  poll(async () => fill(status, await renew().then(() => "", notice)), ms, signal);

export const statusLine = () => h("div", { class: "status", role: "status" });

/**
 * Pages served over plain HTTP from another host have no navigator.clipboard, and that is how
 * compute nodes are often reached. The copy event works everywhere.
 * @param {string} text
 */
function copyText(text) {
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return copied;
}

/** @type {(label: string, text: () => string | undefined) => HTMLButtonElement} */
export function copyButton(label, text) {
  const element = button(label, () => {
    const content = text();
    element.style.minWidth = `${element.offsetWidth}px`;
    element.textContent = content && copyText(content) ? "Copied" : "Not copied";
    setTimeout(() => (element.textContent = label), FEEDBACK_MS);
  });
  return element;
}

/** @type {(content: Blob, name: string) => void} */
export function saveAs(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}
