// What a user of either client would write, and slips that must not compile. It is never run.

import * as hey from "./hey-api";
import type { components } from "./openapi-typescript";

type Schemas = components["schemas"];
type Both<Name extends keyof Schemas, HeyApi> = [Schemas[Name], HeyApi];

const transpose = { transpose: { field: "u", to: "z" } } as const;
const sweep = { benchmark: { gdims: 64, sweep: { halo: 1, dtype: ["f32", "double"] } } };

export const pipelines: Both<"PipelineRequest", hey.PipelineRequest>[] = [
  [{ steps: transpose }, { steps: transpose }],
  [{ steps: [transpose, sweep, { barrier: {} }] }, { steps: [transpose, sweep, { barrier: {} }] }],
];

export const slips: Both<"PipelineStep", hey.PipelineStep>[] = [
  [
    // @ts-expect-error: there is no such axis
    { transpose: { field: "u", to: "w" } },
    // @ts-expect-error: there is no such axis
    { transpose: { field: "u", to: "w" } },
  ],
  [
    // @ts-expect-error: the path is missing
    { load: { field: "u" } },
    // @ts-expect-error: the path is missing
    { load: { field: "u" } },
  ],
];

export function trialsOf(event: Schemas["Event"] | hey.Event): number | undefined {
  if (event.event === "case") return event.trials;
  if (event.event === "end" && event.job.op === "benchmark")
    return event.job.result?.cases[0].trials;
}

export async function transposedBytes(): Promise<number | undefined> {
  await hey.putField({ path: { name: "u" }, body: { grid: "g", halo: [1, 1, 0] } });
  const { data: job } = await hey.transpose({ body: { field: "u", to: "z" } });
  return job?.op === "transpose" ? job.result?.bytes : undefined;
}
