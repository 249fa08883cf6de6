// Energy by wavenumber.
import { dtypeOf } from "../service/dtypes.js";
import { note } from "../widgets/dom.js";
import { input, labelled, pair, parsed } from "../widgets/form.js";
import { counted, figure } from "../widgets/format.js";
import { parseReals } from "../widgets/parse.js";
/** @import {Field} from "../service/types.js" */
/** @import {Plot} from "./card.js" */

/**
 * The share of the total energy below which a shell holds only rounding error.
 * @param {string} dtype
 */
const noiseFloor = (dtype) =>
  dtypeOf(dtype).laneBytes < 8 && /^[fc]/.test(dtype) ? 2 ** -46 : 2 ** -96;

/** @param {string} text */
function parseOneOrMore(text) {
  const reals = parseReals(text.replace(/[x×]/g, " "));
  return reals?.length === 1 ? reals[0] : reals;
}

/** @type {(field: Field) => Plot} */
export const spectrum = ({ name, dtype, gdims }) => ({
  operation: "spectrum",
  numbers: "energy",
  size: ({ lengths = 2 * Math.PI, shell_width: width = 1 }) =>
    Math.hypot(...gdims.map((points, i) => (Math.PI * points) / (lengths[i] ?? lengths))) / width,
  controls: [
    note("Half the squared Fourier amplitudes, summed over shells of |k|, in a periodic box."),
    pair(
      labelled("Sides of the box", input("lengths", { placeholder: "2pi, 2pi, 2pi" })),
      labelled("Shell width", input("shell_width", { placeholder: "1" })),
    ),
  ],
  read: (form) => ({
    fields: [name],
    lengths: parsed(form, "lengths", parseOneOrMore),
    shell_width: parsed(form, "shell_width", parseOneOrMore),
  }),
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
        title: `${name}-spectrum`,
        x: { label: "Wavenumber k (radians per length)", log: 2 },
        y: { label: "Energy in the shell (field units²)", log: 10 },
        xs: k.slice(1),
        lines: [{ label: "E(k)", values }],
        rows: [["k", "Energy"], ...k.map((wavenumber, i) => [wavenumber, energy[i]])],
      },
      caption: `${totals}${gaps > 0 ? ` Empty but for rounding error, and left out: ${counted(gaps, "shell")}.` : ""}`,
    };
  },
});
