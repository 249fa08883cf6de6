// Cluster: ranks and their memory, renewed with each heartbeat; the queue, the links and the backends.
import { connection } from "../service/api.js";
import { linksCard } from "../cluster/links.js";
import { queueCard } from "../cluster/queue.js";
import { badge, card, fill, h, note, percentOf, stack, styled, tiles } from "../widgets/dom.js";
import { bytesText, counted } from "../widgets/format.js";
import { numberColumn, Table } from "../widgets/table.js";
/** @import {Backend, Cluster, Rank, View} from "../service/types.js" */
/** @import {Column} from "../widgets/table.js" */

/** @param {Rank} rank */
const memoryBar = ({ memory_used: used, memory_pooled: pooled, memory_limit: limit }) =>
  h(
    "div",
    { class: "meter" },
    styled(h("i"), { width: percentOf(used / limit) }),
    styled(h("i", { class: "pooled" }), { width: percentOf(pooled / limit) }),
  );

/** @type {Column<Rank>[]} */
const RANK_COLUMNS = [
  numberColumn("Rank", (rank) => rank.rank, String),
  { title: "Host", value: (rank) => rank.host },
  { title: "Device", value: (rank) => rank.device_name },
  numberColumn("Process", (rank) => rank.pid, String),
  {
    title: "Memory",
    value: (rank) => rank.memory_used / rank.memory_limit,
    show: memoryBar,
    kind: "prose",
  },
  numberColumn("In fields", (rank) => rank.memory_used, bytesText),
  numberColumn(
    "Pooled",
    (rank) => rank.memory_pooled,
    bytesText,
    "Spare buffers and workspaces, which give way to fields",
  ),
  numberColumn("Limit", (rank) => rank.memory_limit, bytesText),
];

/** @param {Cluster} cluster */
function overview(cluster) {
  /** @param {"memory_used" | "memory_limit"} key */
  const total = (key) => bytesText(cluster.workers.reduce((sum, rank) => sum + rank[key], 0));
  const { pencild, ...libraries } = cluster.versions;
  const sharing = `${counted(cluster.ranks_per_device, "rank")} a device`;
  return tiles([
    ["Ranks", cluster.ranks, `on ${counted(cluster.nodes, "node")}`],
    [
      "Device",
      cluster.device.toUpperCase(),
      cluster.cuda_aware_mpi ? `${sharing}, CUDA-aware MPI` : sharing,
    ],
    ["Memory in fields", total("memory_used"), `of ${total("memory_limit")}`],
    ["Jobs waiting", cluster.queued_jobs],
    [
      "Version",
      pencild,
      Object.entries(libraries)
        .map((entry) => entry.join(": "))
        .join(", "),
    ],
  ]);
}

/** @param {Backend[]} backends */
const backendList = (backends) =>
  h(
    "table",
    {},
    ...backends
      .toSorted((a, b) => Number(b.available) - Number(a.available))
      .map(({ name, available, reason }) =>
        h(
          "tr",
          {},
          h("th", { scope: "row" }, name),
          h("td", { class: "prose" }, available ? badge("available") : note(reason)),
        ),
      ),
  );

/** @type {View} */
export async function showCluster(root, { cluster, signal }) {
  const summary = h("div");
  const device = note();
  const backends = h("div", { class: "columns" });
  /** @type {Table<Rank>} */
  const ranks = new Table();
  const links = linksCard();
  let drawn = "";
  /** @param {Cluster} latest */
  function draw(latest) {
    // Redrawing would drop the user's selection of text.
    if (drawn === JSON.stringify(latest)) return;
    drawn = JSON.stringify(latest);
    fill(summary, overview(latest));
    fill(device, `Why ${latest.device.toUpperCase()}: ${latest.device_reason}.`);
    ranks.show(RANK_COLUMNS, latest.workers);
    links.show(latest);
    fill(
      backends,
      card(
        "Transpose backends",
        backendList(latest.transpose_backends),
        note(`auto is ${latest.auto_backend}.`),
      ),
      stack(
        card("Halo backends", backendList(latest.halo_backends)),
        card("FFT", backendList([latest.fft])),
      ),
    );
  }
  root.append(
    stack(
      summary,
      card("Ranks", ranks.element, device),
      queueCard(signal),
      links.element,
      backends,
    ),
  );
  draw(cluster);
  connection.addEventListener(
    "cluster",
    (event) => draw(/** @type {CustomEvent} */ (event).detail),
    { signal },
  );
}
