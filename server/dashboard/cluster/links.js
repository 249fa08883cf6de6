// The bandwidth between ranks, as the service measured it at its start.
import { colorAt, colorBar, inkOn, SCALES } from "../widgets/colors.js";
import { card, h, note, styled } from "../widgets/dom.js";
import { figure } from "../widgets/format.js";
/** @import {Cluster, Link} from "../service/types.js" */

const TITLE = "Bandwidth between ranks";
const MOST_ACROSS = 16;

/** @param {Link[]} links */
const slowest = (links) => links.reduce((a, b) => (b.gb_per_s < a.gb_per_s ? b : a));

/** @param {Link} link */
const linkText = ({ from, to, backend, gb_per_s: rate }) =>
  `from rank ${from} to rank ${to}, ${figure(rate)} GB/s by ${backend}`;

/** @type {(links: Link[] | undefined, fastest: number) => HTMLElement} */
function cell(links, fastest) {
  if (!links) return h("td");
  const link = slowest(links);
  const color = colorAt(SCALES.sequential, link.gb_per_s / fastest);
  return styled(h("td", { title: linkText(link) }, figure(link.gb_per_s)), {
    background: `rgb(${color.join()})`,
    color: inkOn(color),
  });
}

/** @param {Cluster} cluster */
export function linksCard({ ranks, links }) {
  if (links.length === 0)
    return card(TITLE, note(ranks === 1 ? "There is only one rank." : "It was not measured."));
  // Powers of two keep the ranks of a node together, on most machines.
  const width = 2 ** Math.max(0, Math.ceil(Math.log2(ranks / MOST_ACROSS)));
  const groups = Array.from({ length: Math.ceil(ranks / width) }, (_, group) => {
    const [first, last] = [group * width, Math.min(ranks, (group + 1) * width) - 1];
    return last > first ? `${first}–${last}` : String(first);
  });
  const cells = Map.groupBy(links, ({ from, to }) =>
    String([from, to].map((rank) => Math.floor(rank / width))),
  );
  const fastest = links.reduce((most, link) => Math.max(most, link.gb_per_s), 0);
  const headings = ["from ↓ to →", ...groups].map((name) => h("th", { scope: "col" }, name));
  const lines = groups.map((name, from) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      ...groups.map((_, to) => cell(cells.get(String([from, to])), fastest || 1)),
    ),
  );
  const table = h(
    "table",
    { class: "heat-map links" },
    h("thead", {}, h("tr", {}, ...headings)),
    h("tbody", {}, ...lines),
  );
  return card(
    TITLE,
    h(
      "div",
      { class: "links-map" },
      h("div", { class: "scroller" }, table),
      colorBar(SCALES.sequential, "0", `${figure(fastest)} GB/s`),
    ),
    h("p", {}, `Slowest: ${linkText(slowest(links))}.`),
    note(
      "Measured as the service started, with all ranks receiving at once. Empty cells were not measured.",
      width > 1 && " A cell has the slowest link between its ranks.",
    ),
  );
}
