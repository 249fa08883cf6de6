// The boxes that pick runs in the history, and the buttons that act on those.
import { api } from "../service/api.js";
import { button, reporting } from "../widgets/actions.js";
import { h } from "../widgets/dom.js";
import { counted, timeText } from "../widgets/format.js";
/** @import {Column} from "../widgets/table.js" */
/** @import {Run} from "./ledger.js" */

/** Their ids, which outlast a visit to another view. @type {Set<string>} */
export const picked = new Set();

/**
 * @type {(status: HTMLElement, redraw: () => void, renew: () => void) => {buttons: HTMLElement[], column: (runs: Run[]) => Column<Run>}}
 */
export function picking(status, redraw, renew) {
  /** @type {Run[]} */
  let offered = [];
  const compare = button(
    "Compare",
    () => (location.hash = `#/compare/${[...picked].sort().join("/")}`),
    { class: "primary" },
  );
  const all = button("Pick all", () => {
    const wantsAll = picked.size < offered.length;
    for (const { job } of offered) picked[wantsAll ? "add" : "delete"](job.id);
    redraw();
  });
  async function deletePicked() {
    const ids = [...picked];
    if (!confirm(`Delete ${counted(ids.length, "run")}? This cannot be undone.`)) return "";
    let deleted = 0;
    for (const id of ids) deleted += (await api("DELETE", `jobs?id=${id}`)).deleted;
    renew();
    return `Deleted ${counted(deleted, "run")}.${deleted < ids.length ? " A run that has not ended stays." : ""}`;
  }
  const remove = button("Delete", reporting(status, "Deleting…", deletePicked), {
    class: "danger",
  });
  /** @param {Run} run */
  const box = ({ job: { id, created } }) =>
    h("input", {
      type: "checkbox",
      checked: picked.has(id),
      "aria-label": `Pick the run of ${timeText(created)}`,
      "data-key": `pick ${id}`,
      change() {
        if (!picked.delete(id)) picked.add(id);
        redraw();
      },
    });
  return {
    buttons: [all, remove, compare],
    column(runs) {
      // What is no longer listed must not be deleted unseen.
      const ids = new Set((offered = runs).map(({ job }) => job.id));
      for (const id of picked) if (!ids.has(id)) picked.delete(id);
      all.textContent = picked.size > 0 && picked.size === runs.length ? "Pick none" : "Pick all";
      compare.disabled = picked.size !== 2;
      remove.disabled = picked.size === 0;
      return { title: "Pick", show: box };
    },
  };
}
