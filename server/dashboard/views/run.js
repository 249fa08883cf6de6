// One run, at an address of its own.
import { reportRun } from "../runs/report.js";
/** @import {View} from "../service/types.js" */

/** @type {View} */
export const showRun = (root, { path, signal }) => reportRun(root, path[0], signal);
