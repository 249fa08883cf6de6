// The form that makes a field from an expression.
import { Problem } from "../service/api.js";
import { h, note } from "../widgets/dom.js";
import { input, labelled, typed } from "../widgets/form.js";
import { madeText, writeField } from "./catalog.js";
import { expressionControls, readExpression } from "./expression.js";
import { operationForm } from "./operation.js";

const EXAMPLES = [
  ["sqrt(u**2 + v**2)", "NumPy's notation and functions"],
  ["(u[1,0,0] - u[-1,0,0]) / 2", "neighbours, by their offsets"],
  ["where(index(z) < 8, u, 0)", "a point's index"],
  ["lane(velocity, 2)", "a vector's component"],
  ["dx = 0.1; u / dx", "named values; Shift+Enter starts a line"],
];

/** @param {HTMLFormElement} form */
function read(form) {
  const request = { ...readExpression(form), out: typed(form, "out"), replace: true };
  if (!request.out) throw new Problem({ detail: "Name the new field.", param: "out" });
  return request;
}

/** @param {(name: string) => Promise<void>} onMade */
export const computeForm = (onMade) =>
  operationForm({
    operation: "compute",
    label: "Compute field",
    controls: [
      ...expressionControls("Expression", { placeholder: "sqrt(u**2 + v**2)" }),
      h(
        "details",
        {},
        h("summary", {}, "Examples"),
        ...EXAMPLES.map(([code, meaning]) => h("div", {}, h("code", {}, code), note(meaning))),
      ),
      labelled("Name", input("out", { value: "result" })),
    ],
    read,
    async act({ out }, run) {
      await writeField(out, run);
      await onMade(out);
      return madeText("Computed", out);
    },
  });
