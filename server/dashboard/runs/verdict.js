// How a run fares against its baseline, as the service has judged it.
import { badge } from "../widgets/dom.js";
import { numberColumn } from "../widgets/table.js";
/** @import {Judged} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

/** @type {Record<string, string>} */
export const VERDICTS = { slower: "slower than", level: "level with", faster: "faster than" };

/** @param {number} ratio */
export const timesText = (ratio) => `${ratio.toFixed(2)}×`;

/** @type {<Row extends Judged>(rows: Row[]) => Column<Row>[]} none without a baseline */
export const judgedColumns = (rows) =>
  rows.some((row) => row.verdict)
    ? [
        numberColumn(
          "Speed-up",
          (row) => row.speedup,
          timesText,
          "The baseline's time over this one's",
        ),
        {
          title: "Verdict",
          value: (row) => row.verdict,
          show: (row) => row.verdict && badge(row.verdict),
        },
      ]
    : [];
