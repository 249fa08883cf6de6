// The bandwidth between ranks as a map, and the card that has it as it was at the start.
import { submitJob } from "../service/jobs.js";
import { button, reporting, statusLine } from "../widgets/actions.js";
import { colorAt, colorBar, inkOn, SCALES } from "../widgets/colors.js";
import { card, fill, h, note, row, stack, styled } from "../widgets/dom.js";
import { figure } from "../widgets/format.js";
import { withTakeaway } from "../widgets/takeaway.js";
/** @import {Cluster, Link} from "../service/types.js" */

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
  return styled(
    h(
      "td",
      { title: linkText(link), class: links.some(({ slow }) => slow) && "slow" },
      figure(link.gb_per_s),
    ),
    {
      background: `rgb(${color.join()})`,
      color: inkOn(color),
    },
  );
}

/** @type {(ranks: number, links: Link[]) => HTMLElement} with at least one link */
export function linkMap(ranks, links) {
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
  const map = h(
    "div",
    {},
    h("div", { class: "scroller" }, table),
    colorBar(SCALES.sequential, "0", `${figure(fastest)} GB/s`),
    note(
      "Empty cells were not measured.",
      width > 1 && " A cell has the slowest link between its ranks.",
    ),
  );
  const rows = () => [
    ["From", "To", "Backend", "Bandwidth (GB/s)"],
    ...links.map(({ from, to, backend, gb_per_s: rate }) => [from, to, backend, rate]),
  ];
  return h(
    "div",
    { class: "links-map" },
    withTakeaway(map, () => "links", rows),
  );
}

/** @param {{ranks: number, links: Link[]}} cluster */
function atTheStart({ ranks, links }) {
  if (links.length === 0)
    return [note(ranks === 1 ? "There is only one rank." : "It was not measured.")];
  return [
    linkMap(ranks, links),
    h("p", {}, `Slowest: ${linkText(slowest(links))}.`),
    note("Measured as the service started, with all ranks receiving at once."),
  ];
}

export function linksCard() {
  const [figures, status] = [stack(), statusLine()];
  async function measure() {
    const { id } = await submitJob("benchmark", { workload: "links" });
    location.hash = `#/runs/${id}`;
  }
  const action = row(
    button("Measure now", reporting(status, "", measure)),
    note("Names any slow link or rank, and is kept in the history."),
  );
  return {
    element: card("Bandwidth between ranks", figures, action, status),
    /** @param {Cluster} cluster */
    show: (cluster) => fill(figures, ...atTheStart(cluster)),
  };
}
