// How often each value comes, as np.histogram counts it.
import { readExpression } from "../fields/expression.js";
import { checkbox, input, labelled, pair, parsed, select, typed } from "../widgets/form.js";
import { counted } from "../widgets/format.js";
import { parseNumber, parseReals } from "../widgets/parse.js";
import { labelOf, quantityControls } from "./quantity.js";
/** @import {Field} from "../service/types.js" */
/** @import {Plot} from "./card.js" */

/** @param {string} text */
function parseRange(text) {
  const ends = parseReals(text.replace(/\bto\b/, " "));
  if (ends && ends.length !== 2) throw new RangeError("Give both ends, as in -1 to 1.");
  return ends;
}

/** @param {Record<string, any>} request */
const measureOf = ({ density, weights }) =>
  density
    ? ["Probability density", "density"]
    : weights
      ? ["Weight in the bin", "weight"]
      : ["Points in the bin", "points"];

/** @type {(field: Field) => Plot} */
export function histogram(field) {
  const scale = select("scale", [["linear"], ["logarithmic"]]);
  return {
    operation: "histogram",
    numbers: "counts",
    size: ({ bins }) => bins,
    controls: [
      ...quantityControls(field, input("weights", { placeholder: "1, or any expression" })),
      pair(
        labelled("Bins", input("bins", { placeholder: "64" })),
        labelled("Range", input("range", { placeholder: "all, or -1 to 1" })),
        labelled("Counts", scale),
      ),
      checkbox("density", "As a density, which integrates to 1"),
    ],
    read: (form) => ({
      ...readExpression(form),
      bins: parsed(form, "bins", parseNumber),
      range: parsed(form, "range", (text) => (/^all$/i.test(text) ? undefined : parseRange(text))),
      weights: typed(form, "weights") || undefined,
      density: !!typed(form, "density") || undefined,
    }),
    /** @param {{edges: number[], counts: unknown[], outside: number, nan: number}} result */
    draw({ edges, counts, outside, nan }, request) {
      const values = counts.map(Number);
      const [label, name] = measureOf(request);
      const isWhole = name === "points";
      const log = scale.value === "linear" ? undefined : 10;
      const [beyond, broken] = request.range ? [outside, nan] : [0, outside + nan];
      const hidden = values.filter((value) => !Number.isFinite(value) || (log && value < 0)).length;
      const total = values.reduce((a, b) => a + b, 0);
      const sentences = [
        `${isWhole ? `${counted(total, "point")} in ` : ""}${counted(values.length, "bin")}.`,
        beyond > 0 && `Outside the range: ${counted(beyond, "point")}.`,
        broken > 0 && `Not finite, and left out: ${counted(broken, "point")}.`,
        hidden > 0 &&
          `Not drawn, for a ${name} that this axis cannot show: ${counted(hidden, "bin")}.`,
      ];
      return {
        figure: {
          title: `${field.name}-histogram`,
          x: { label: labelOf(request.expr), includes: [edges[0], edges[values.length]] },
          y: { label, log, includes: [0], isWhole },
          xs: values.map((_, i) => edges[i] / 2 + edges[i + 1] / 2),
          lines: [{ label: name, values, kind: "bars" }],
          rows: [
            ["From", "To", label],
            ...values.map((value, i) => [edges[i], edges[i + 1], value]),
          ],
        },
        caption: sentences.filter(Boolean).join(" "),
      };
    },
  };
}
