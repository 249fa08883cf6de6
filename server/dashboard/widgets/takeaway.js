// A figure as files: its numbers as CSV, and what is on the screen as a PNG image.
import { button, reporting, saveAs, statusLine } from "./actions.js";
import { h, styled, svg } from "./dom.js";

/** @typedef {(string | number)[][]} Rows the first has the headings */

const MARGIN_PX = 12;

/**
 * Numbers keep all their digits. A spreadsheet would run text that begins like a formula.
 * @param {string | number} cell
 */
function csvCell(cell) {
  if (typeof cell === "number") return String(cell).replace("Infinity", "inf").toLowerCase();
  const text = cell.replace(/^[=+\-@\t\r]/, "'$&");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Rows} rows */
const csvFile = (rows) =>
  new Blob([rows.map((row) => `${row.map(csvCell).join()}\r\n`).join("")], { type: "text/csv" });

/**
 * A copy that needs nothing from outside: canvases become images, and the styles come along.
 * @param {HTMLElement} figure
 */
function standalone(figure) {
  const copy = /** @type {HTMLElement} */ (figure.cloneNode(true));
  // What the user has switched off, perhaps by a style of the figure's surroundings.
  const [parts, twins] = [figure, copy].map((whole) => whole.querySelectorAll("div"));
  parts.forEach((part, i) => (twins[i].hidden = !part.checkVisibility()));
  const canvases = figure.querySelectorAll("canvas");
  copy.querySelectorAll("canvas").forEach((blank, i) => {
    const { width, height, position, imageRendering } = getComputedStyle(canvases[i]);
    const image = h("img", { src: canvases[i].toDataURL() });
    blank.replaceWith(styled(image, { display: "block", width, height, position, imageRendering }));
  });
  const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]);
  const css = new Text(rules.map((rule) => rule.cssText).join("\n"));
  return { copy, css: new XMLSerializer().serializeToString(css) };
}

/**
 * The browser itself draws the figure, from an SVG image that holds a copy of it.
 * @param {HTMLElement} figure
 */
async function pngFile(figure) {
  const { copy, css } = standalone(figure);
  // A table may reach beyond the box that scrolls it.
  const scrolled = [...figure.querySelectorAll(".scroller")];
  const hidden = (/** @type {"Width" | "Height"} */ side) =>
    scrolled.map((box) => box[`scroll${side}`] - box[`client${side}`]);
  const width = figure.offsetWidth + Math.max(0, ...hidden("Width")) + 2 * MARGIN_PX;
  const height = hidden("Height").reduce((a, b) => a + b, figure.offsetHeight + 2 * MARGIN_PX);
  const sheet = styled(h("div", { class: "sheet" }, copy), {
    padding: `${MARGIN_PX}px`,
    height: `${height}px`,
  });
  const { theme } = document.documentElement.dataset;
  const drawing = svg(
    "svg",
    { width, height, "data-theme": theme },
    svg("foreignObject", { width, height }, sheet),
  );
  // The page's policy forbids a style element even here, so it joins only the image's text.
  const text = new XMLSerializer()
    .serializeToString(drawing)
    .replace(/<\/svg>$/, () => `<style>${css}</style></svg>`);
  const image = h("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const canvas = new OffscreenCanvas(width * devicePixelRatio, height * devicePixelRatio);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

/**
 * The figure over its two buttons.
 * @param {HTMLElement} figure
 * @param {() => string} title for the files' names
 * @param {() => Rows} rows
 */
export function withTakeaway(figure, title, rows) {
  const status = statusLine();
  /** @type {(label: string, suffix: string, make: () => Blob | Promise<Blob>) => HTMLElement} */
  function saver(label, suffix, make) {
    const save = async () => saveAs(await make(), `${title().replace(/[^\w.-]+/g, "_")}.${suffix}`);
    return button(label, reporting(status, "", save), { class: "link" });
  }
  return h(
    "div",
    { class: "stack" },
    figure,
    h(
      "div",
      { class: "row takeaway" },
      status,
      saver("Save CSV", "csv", () => csvFile(rows())),
      saver("Save image", "png", () => pngFile(figure)),
    ),
  );
}
