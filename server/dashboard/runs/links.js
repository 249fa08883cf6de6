// A measurement of the links: what is slow, the map, and each rank's own speed.
import { linkMap } from "../cluster/links.js";
import { card, caution, fill, h, note, stack } from "../widgets/dom.js";
import { counted, figure } from "../widgets/format.js";
import { numberColumn, Table } from "../widgets/table.js";
import { judgedColumns } from "./verdict.js";
/** @import {Job, Speed} from "../service/types.js" */

const MOST_NAMED = 8;

/** @param {Speed} speed */
export const speedName = (speed) =>
  "rank" in speed
    ? `rank ${speed.rank} on ${speed.host}`
    : `rank ${speed.from} on ${speed.from_host} to rank ${speed.to} on ${speed.to_host}`;

/** @type {(title: string, speeds: Speed[]) => HTMLElement} */
function speedTable(title, speeds) {
  const table = new Table((/** @type {Speed} */ speed) => speed.slow);
  return table.show(
    [
      { title, value: speedName, kind: "prose" },
      numberColumn("GB/s", (speed) => speed.gb_per_s),
      numberColumn("Usual GB/s", (speed) => speed.usual_gb_per_s, figure, "Of its like"),
      ...judgedColumns(speeds),
    ],
    speeds.toSorted((a, b) => a.gb_per_s / a.usual_gb_per_s - b.gb_per_s / b.usual_gb_per_s),
  );
}

/** @param {Speed[]} slow */
function findings(slow) {
  if (slow.length === 0) return [h("strong", { class: "best" }, "No link or rank is slow.")];
  /** @param {Speed} speed */
  const line = (speed) =>
    `Slow: ${speedName(speed)}, at ${figure(speed.gb_per_s)} GB/s where ${figure(speed.usual_gb_per_s)} is usual.`;
  const rest = slow.length - MOST_NAMED;
  return [
    ...slow.slice(0, MOST_NAMED).map(line).map(caution),
    rest > 0 && note(`The tables mark ${counted(rest, "other")}.`),
  ];
}

export function linkCards() {
  const element = stack();
  /** @param {Job} job */
  function show({ result }) {
    const { links = [], ranks, slow } = result ?? {};
    if (!ranks || !slow) return;
    fill(
      element,
      card(
        "Bandwidth between ranks",
        ...findings([...slow.ranks, ...slow.links]),
        links.length > 0 && linkMap(ranks.length, links),
      ),
      h(
        "div",
        { class: "columns" },
        links.length > 0 && card("Links, one at a time", speedTable("Link", links)),
        card("Copying within each rank", speedTable("Rank", ranks)),
      ),
    );
  }
  return { element, show };
}
