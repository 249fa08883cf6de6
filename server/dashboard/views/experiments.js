// Experiments: the forms beside the latest run. What was typed outlives a visit to another view.
import { curlCommand, Problem } from "../service/api.js";
import { submitJob } from "../service/jobs.js";
import { autotuneForm, sweepForm } from "../runs/forms.js";
import { reportRun } from "../runs/report.js";
import { tabbed } from "../widgets/choice.js";
import { empty, h, row } from "../widgets/dom.js";
import { actionForm, curlButton, submitButton } from "../widgets/form.js";
import { counted } from "../widgets/format.js";
/** @import {Cluster, View} from "../service/types.js" */
/** @import {Experiment} from "../runs/forms.js" */

/** @type {ReturnType<typeof formPanel> | undefined} */
let panel;
let latestRun = "";

/** @type {(operation: string, experiment: Experiment) => HTMLFormElement} */
function experimentForm(operation, { controls, read }) {
  const run = submitButton("Run");
  const command = h("pre");
  const form = actionForm(
    async () => {
      const { id } = await submitJob(operation, read(form));
      location.hash = `#/experiments/${id}`;
    },
    ...controls,
    row(
      run,
      curlButton(() => [operation, { body: read(form) }]),
    ),
    h("details", {}, h("summary", {}, "Show the command"), command),
  );
  form.name = operation;
  /** @param {Record<string, unknown>} body */
  function announce(body) {
    const cases = Object.values(body.sweep ?? {}).reduce(
      (product, values) => product * values.length,
      1,
    );
    run.textContent = operation === "autotune" ? "Run autotune" : `Run ${counted(cases, "case")}`;
    command.textContent = curlCommand(operation, { body });
  }
  function preview() {
    try {
      announce(read(form));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      run.textContent = "Run";
      command.textContent = error.message;
    }
  }
  for (const event of ["input", "change"]) form.addEventListener(event, preview);
  return form;
}

/** @param {Cluster} cluster */
function formPanel(cluster) {
  const [autotune, sweep] = [autotuneForm(cluster), sweepForm(cluster)];
  const forms = {
    Autotune: experimentForm("autotune", autotune),
    Sweep: experimentForm("benchmark", sweep),
  };
  return {
    element: h("aside", { class: "card" }, ...tabbed(forms)),
    /** @param {Cluster} latest */
    fit(latest) {
      sweep.fit?.(latest);
      for (const form of Object.values(forms)) form.dispatchEvent(new Event("change"));
    },
  };
}

/** @type {View} */
export async function showExperiments(root, { path, cluster, signal }) {
  panel ??= formPanel(cluster);
  panel.fit(cluster);
  latestRun = path[0] || latestRun;
  const results = h("div", { class: "awaited" });
  root.append(h("div", { class: "split" }, panel.element, results));
  if (latestRun) return void reportRun(results, latestRun, signal);
  results.append(
    empty(
      "Nothing has been run from this page yet",
      "Autotune finds the fastest process grid and backend for one grid. A sweep times every combination that you list. Earlier runs are in the ",
      h("a", { href: "#/history" }, "history"),
      ".",
    ),
  );
}
