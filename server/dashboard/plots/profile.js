// A statistic of each plane, along an axis.
import { axisOf, pointsAlong } from "../fields/axes.js";
import { fieldsIn, readExpression } from "../fields/expression.js";
import { AXES } from "../pencils/partition.js";
import { labelled, pair, select, typed } from "../widgets/form.js";
import { counted } from "../widgets/format.js";
import { labelOf, quantityControls } from "./quantity.js";
/** @import {Field} from "../service/types.js" */
/** @import {Plot} from "./card.js" */

const STATISTICS = [
  ["mean", "mean"],
  ["min", "minimum"],
  ["max", "maximum"],
  ["absmax", "largest magnitude"],
  ["sum", "sum"],
];

/**
 * As the service does for a result, it takes the axis from the first field that has one.
 * @type {(expr: string, axis: number, count: number) => ReturnType<typeof axisOf>}
 */
const axisOfResult = (expr, axis, count) =>
  fieldsIn(expr)
    .map((field) => axisOf(field, axis))
    .find(({ kind, values }) => kind !== "points" && values.length === count) ??
  pointsAlong(axis, count);

/** @type {(field: Field) => Plot} */
export const profile = (field) => ({
  operation: "reduce",
  numbers: "value",
  size: ({ axes }) => field.gdims[AXES.findIndex((axis) => !axes.includes(axis))],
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
    const along = AXES.findIndex((axis) => !axes.includes(axis));
    const { label, kind, values: places } = axisOfResult(expr, along, points.length);
    const rising = [...places.keys()].sort((a, b) => places[a] - places[b]);
    return {
      figure: {
        title: `${field.name}-profile`,
        x: { label, isWhole: kind !== "positions" },
        y: { label: labelOf(expr) },
        xs: rising.map((at) => places[at]),
        lines: labels.map((part, i) => ({
          label: part,
          values: rising.map((at) => points[at][i]),
        })),
      },
      caption: `The ${statistic} over ${axes.join(" and ")}.${gaps > 0 ? ` Not finite, and left out: ${counted(gaps, "plane")}.` : ""}`,
    };
  },
});
