// The parts of the API's replies that the dashboard reads. api/openapi.yaml has them whole.

/**
 * @typedef {{name: string, available: boolean, reason: string | null}} Backend
 * @typedef {{rank: number, host: string, pid: number, device_name: string, memory_used: number,
 *   memory_pooled: number, memory_limit: number}} Rank
 * @typedef {{ranks: number, nodes: number, device: string, ranks_per_device: number,
 *   versions: Record<string, string>, devices?: Record<string, number>}} Machine
 * @typedef {{from: number, to: number, backend: string, gb_per_s: number, slow?: boolean}} Link
 * @typedef {Machine & {device_reason: string, auto_backend: string, queued_jobs: number,
 *   cuda_aware_mpi: boolean, workers: Rank[], transpose_backends: Backend[],
 *   halo_backends: Backend[], fft: Backend, links: Link[], has_data_dir: boolean,
 *   hdf5: Backend}} Cluster
 *
 * @typedef {{start: number[], count: number[]}} Box
 * @typedef {{pdims: number[], ranks: number, bytes: number, imbalance: number,
 *   workspace: {transpose: number}, candidates: number[][],
 *   pencils: Record<string, Box>[]}} Decomposition
 * @typedef {{name: string, grid: string, gdims: number[], bytes: number, dtype: string,
 *   axis: string, etag: string, basis?: string[], index_order?: string, time?: number | string,
 *   coordinates?: Record<string, (number | string)[]>, pencils: (Box & {rank: number})[]}} Field
 * @typedef {{name: string, gdims: number[], pdims: number[]}} Grid
 *
 * @typedef {{name: string, kind: string, bytes?: number}} Entry
 * @typedef {{kind: "folder", entries: Entry[], total: number, next: number | null}} Folder
 * @typedef {{name: string, shape: number[] | null, dtype: string | null, bytes?: number,
 *   steps?: number, unreadable?: string}} StoredArray
 * @typedef {{kind: "file", format: string, bytes: number, arrays: StoredArray[]}} DataFile
 *
 * @typedef {{speedup?: number, verdict?: string}} Judged
 * @typedef {{gb_per_s: number, usual_gb_per_s: number, slow: boolean} & Judged} Rate
 * @typedef {Rate & Link & {from_host: string, to_host: string}} LinkSpeed
 * @typedef {Rate & {rank: number, host: string}} RankSpeed
 * @typedef {LinkSpeed | RankSpeed} Speed
 * @typedef {{baseline_index: number, index: number, speedup: number, verdict: string}} Match
 * @typedef {{verdict: string, tolerance: number, measure: string, matched: string[],
 *   contests: string[], changed: string[], cases: Match[], best: Match[], links: Match[],
 *   ranks: Match[]}} Comparison
 * @typedef {{name: string, ms: Record<string, number>, gb_per_s: number,
 *   slowest_rank: number}} Step
 * @typedef {{gdims: number[], pdims: number[], dtype: string, workload: string, backend: string,
 *   steps: Step[], cycle_ms: number, cost_ms: number, copy_ms: number, copy_fraction: number,
 *   verified: boolean} & Judged & Record<string, unknown>} Case
 * @typedef {{workload: string, pdims: number[], backend: string, reason: string}} Skip
 * @typedef {{cases?: Case[], skipped?: Skip[], cached?: boolean, measured_by?: string,
 *   snippet?: string, notes?: string[], verdict?: string, links?: LinkSpeed[], ranks?: RankSpeed[],
 *   slow?: {links: LinkSpeed[], ranks: RankSpeed[]},
 *   best?: {pdims: number[], transpose_backend: string, halo_backend: string}}} Result
 * @typedef {{detail: string, param?: string, status?: number, code?: string, line?: number,
 *   column?: number}} Refusal
 * @typedef {{id: string, op: string, state: string, created: string,
 *   request: Record<string, unknown>, timing: {run_ms: number}, machine?: Machine,
 *   progress?: {done: number, total: number}, result?: Result, error?: Refusal,
 *   warning?: string, abridged?: true, another_service?: true, pipeline?: string}} Job
 *
 * An errand is something that the user has asked for and waits on. Its signal aborts if they give
 * up. `onWait` is told the operation that it waits behind, or "" once it no longer does.
 * @typedef {{signal: AbortSignal, onWait: (ahead: string) => void}} Errand
 *
 * @typedef {{path: string[], query: URLSearchParams, cluster: Cluster, signal: AbortSignal}} Visit
 * @typedef {(root: HTMLElement, visit: Visit) => Promise<void>} View
 */

export {};
