// A field's profile along an axis, its histogram and its energy spectrum, each computed on request.
import { dtypeOf } from "../service/dtypes.js";
import { AXES } from "../pencils/partition.js";
import { Chart } from "../widgets/chart.js";
import { tabbed } from "../widgets/choice.js";
import { card, caution, fill, note, stack } from "../widgets/dom.js";
import { input, labelled, pair, parsed, select, typed } from "../widgets/form.js";
import { counted, figure } from "../widgets/format.js";
import { parseNumber } from "../widgets/parse.js";
import { catalog } from "./catalog.js";
import { expressionControls, readExpression, spelling } from "./expression.js";
import { operationForm } from "./operation.js";
/** @import {Field} from "../service/types.js" */
/** @import {Figure} from "../widgets/chart.js" */

/**
 * @typedef {object} Plot
 * @property {string} operation
 * @property {HTMLElement[]} controls
 * @property {(form: HTMLFormElement) => Record<string, any>} read
 * @property {(result: any, request: Record<string, any>) => {figure?: Figure, caption: string}} draw
 */

const STATISTICS = [
  ["mean", "mean"],
  ["min", "minimum"],
  ["max", "maximum"],
  ["absmax", "largest magnitude"],
  ["sum", "sum"],
];
const LONGEST_LABEL = 36;

/** @param {string} expression */
function labelOf(expression) {
  const last = expression.trim().replace(/^[^]*[;\n]\s*(?=\S)/, "");
  return last.length > LONGEST_LABEL ? `${last.slice(0, LONGEST_LABEL)}…` : last;
}

/** @param {Field} field */
function quantityControls({ name, dtype }) {
  const { complex, lanes } = dtypeOf(dtype);
  const word = spelling(name);
  const value = complex ? `abs(${word})` : lanes > 1 ? `lane(${word}, 0)` : word;
  return expressionControls("Quantity", { value, hint: `Any expression, such as ${value}**2` });
}

/** @type {(field: Field) => Plot} */
const profile = (field) => ({
  operation: "reduce",
  controls: [
    ...quantityControls(field),
    pair(
      labelled(
        "Along",
        select(
          "along",
          AXES.toReversed().map((axis) => [axis]),
        ),
      ),
      labelled("Of each plane, the", select("op", STATISTICS)),
    ),
  ],
  read: (form) => ({
    ...readExpression(form),
    op: typed(form, "op"),
    axes: AXES.filter((axis) => axis !== typed(form, "along")),
  }),
  draw({ value }, { expr, op, axes }) {
    const statistic = STATISTICS.find(([key]) => key === op)?.[1] ?? op;
    /** @type {number[][]} with two parts where complex; JSON's "nan" and "inf" become NaN */
    const points = value.map((/** @type {unknown} */ point) => [point].flat().map(Number));
    const labels = points[0].length > 1 ? ["real", "imaginary"] : [statistic];
    const gaps = points.filter((parts) => !parts.every(Number.isFinite)).length;
    const along = AXES.find((axis) => !axes.includes(axis));
    return {
      figure: {
        x: { label: `${along} (points)`, isWhole: true },
        y: { label: labelOf(expr) },
        xs: points.map((_, i) => i),
        lines: labels.map((label, i) => ({ label, values: points.map((parts) => parts[i]) })),
      },
      caption: `The ${statistic} over ${axes.join(" and ")}.${gaps > 0 ? ` Not finite, and left out: ${counted(gaps, "plane")}.` : ""}`,
    };
  },
});

/** @type {(field: Field) => Plot} */
function histogram(field) {
  const scale = select("scale", [["linear"], ["logarithmic"]]);
  return {
    operation: "histogram",
    controls: [
      ...quantityControls(field),
      pair(labelled("Bins", input("bins", { placeholder: "64" })), labelled("Counts", scale)),
    ],
    read: (form) => ({ ...readExpression(form), bins: parsed(form, "bins", parseNumber) }),
    /** @param {{edges: number[], counts: number[], outside: number, nan: number}} result */
    draw({ edges, counts, outside, nan }, { expr }) {
      const total = counts.reduce((a, b) => a + b, 0);
      const left = outside + nan;
      const log = scale.value === "linear" ? undefined : 10;
      return {
        figure: {
          x: { label: labelOf(expr), includes: [edges[0], edges[counts.length]] },
          y: { label: "Points in the bin", log, includes: [0], isWhole: true },
          xs: counts.map((_, i) => edges[i] / 2 + edges[i + 1] / 2),
          lines: [{ label: "points", values: counts, kind: "bars" }],
        },
        caption: `${counted(total, "point")} in ${counted(counts.length, "bin")}.${left > 0 ? ` Not finite, and left out: ${counted(left, "point")}.` : ""}`,
      };
    },
  };
}

/**
 * The share of the total energy below which a shell holds only rounding error.
 * @param {string} dtype
 */
const noiseFloor = (dtype) =>
  dtypeOf(dtype).laneBytes < 8 && /^[fc]/.test(dtype) ? 2 ** -46 : 2 ** -96;

/** @type {(field: Field) => Plot} */
const spectrum = ({ name, dtype }) => ({
  operation: "spectrum",
  controls: [
    note(
      "Half the squared Fourier amplitudes, summed over shells of |k|, in a periodic box with sides of 2π.",
    ),
  ],
  read: () => ({ fields: [name] }),
  /** @param {{k: number[], energy: number[], total: number}} result */
  draw({ k, energy, total }) {
    if (!Number.isFinite(total))
      return {
        caption: "The spectrum is not finite: the field holds NaN, infinite or huge values.",
      };
    const [mean, ...values] = energy.map((shell) =>
      shell > noiseFloor(dtype) * total ? shell : NaN,
    );
    const gaps = values.filter(Number.isNaN).length;
    const totals = `Total energy ${figure(total)}, with ${mean ? figure(mean) : "none"} at k = 0.`;
    if (gaps === values.length) return { caption: `${totals} There is nothing to plot beyond it.` };
    return {
      figure: {
        x: { label: "Wavenumber k (waves across the box)", log: 2 },
        y: { label: "Energy in the shell (field units²)", log: 10 },
        xs: k.slice(1),
        lines: [{ label: "E(k)", values }],
      },
      caption: `${totals}${gaps > 0 ? ` Empty but for rounding error, and left out: ${counted(gaps, "shell")}.` : ""}`,
    };
  },
});

/**
 * A text that changes with the values of any field that the request may name.
 * @param {Record<string, any>} request
 */
function inputVersions({ fields = [], expr = "" }) {
  const words = new Set(expr.match(/\w+/g));
  const inputs = catalog.fields.filter(
    ({ name }) => fields.includes(name) || words.has(spelling(name)),
  );
  return String(inputs.map(({ etag }) => etag));
}

/** @type {(label: string, plot: Plot, signal: AbortSignal) => HTMLElement} */
function plotPanel(label, { operation, controls, read, draw }, signal) {
  const chart = new Chart(signal);
  const caption = note();
  const outdated = caution("The values may have changed since this was plotted.");
  let isOutdated = () => false;
  const form = operationForm({
    operation,
    label,
    controls,
    read,
    async act(request, run) {
      await catalog.refresh();
      const versions = inputVersions(request);
      const drawn = draw(await run(), request);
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
