// A field's profile along an axis, its histogram and its energy spectrum, each computed on request.
import { catalog } from "../fields/catalog.js";
import { fieldsIn } from "../fields/expression.js";
import { operationForm } from "../fields/operation.js";
import { Chart } from "../widgets/chart.js";
import { tabbed } from "../widgets/choice.js";
import { card, caution, fill, note, stack } from "../widgets/dom.js";
import { histogram } from "./histogram.js";
import { MOST_IN_A_REPLY, runThroughField } from "./large.js";
import { profile } from "./profile.js";
import { spectrum } from "./spectrum.js";
/** @import {Field} from "../service/types.js" */
/** @import {Figure} from "../widgets/chart.js" */

/**
 * @typedef {object} Plot
 * @property {string} operation
 * @property {string} numbers the key of the result that has them
 * @property {(request: Record<string, any>) => number} size about how many those will be
 * @property {HTMLElement[]} controls
 * @property {(form: HTMLFormElement) => Record<string, any>} read
 * @property {(result: any, request: Record<string, any>) => {figure?: Figure, caption: string}} draw
 */

/**
 * A text that changes with the values of any field that the request may name.
 * @param {Record<string, any>} request
 */
function inputVersions({ fields = [], expr = "", weights = "" }) {
  const inputs = [...fields.map(catalog.field), ...fieldsIn(`${expr}\n${weights}`)];
  return String(inputs.map((field) => field?.etag));
}

/** @type {(label: string, plot: Plot, signal: AbortSignal) => HTMLElement} */
function plotPanel(label, { operation, numbers, size, controls, read, draw }, signal) {
  const chart = new Chart(signal);
  const caption = note();
  const outdated = caution("The values may have changed since this was plotted.");
  let isOutdated = () => false;
  const form = operationForm({
    operation,
    label,
    controls,
    read,
    async act(request, run, errand) {
      await catalog.refresh();
      const versions = inputVersions(request);
      const isLarge = size(request) > MOST_IN_A_REPLY;
      const drawn = draw(await (isLarge ? runThroughField(numbers, run, errand) : run()), request);
      isOutdated = () => inputVersions(request) !== versions;
      outdated.hidden = !isOutdated();
      chart.element.hidden = !drawn.figure;
      fill(caption, drawn.caption);
      if (drawn.figure && !signal.aborted) chart.show(drawn.figure);
    },
  });
  outdated.hidden = chart.element.hidden = true;
  catalog.addEventListener("change", () => (outdated.hidden = !isOutdated()), { signal });
  return stack(form, outdated, chart.element, caption);
}

/** @type {(field: Field, signal: AbortSignal) => HTMLElement} */
export const plotsCard = (field, signal) =>
  card(
    "Plots",
    ...tabbed({
      Profile: plotPanel("Plot profile", profile(field), signal),
      Histogram: plotPanel("Plot histogram", histogram(field), signal),
      Spectrum: plotPanel("Plot spectrum", spectrum(field), signal),
    }),
  );
