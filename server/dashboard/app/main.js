// Shows the view that the fragment names. Each view gets a fresh element and a signal that aborts
// when the user leaves, so that a late reply can never draw over its successor.
import { api, connection } from "../service/api.js";
import { forgetToken, takeTokenFromAddress, token } from "../service/token.js";
import { showCluster } from "../views/cluster.js";
import { showComparison } from "../views/comparison.js";
import { showDecomposition } from "../views/decomposition.js";
import { showExperiments } from "../views/experiments.js";
import { showFields } from "../views/fields.js";
import { showHistory } from "../views/history.js";
import { showRun } from "../views/run.js";
import { showSignIn } from "../views/sign_in.js";
import { ignoreSecondClick } from "../widgets/actions.js";
import { find, h, notice } from "../widgets/dom.js";
import { machineText } from "../widgets/format.js";
import { startTheme } from "./theme.js";
/** @import {Cluster, View} from "../service/types.js" */

/**
 * `runs` is the number of runs that the address must name.
 * @type {Map<string, {show: View, tab: string, runs?: number}>}
 */
const ROUTES = new Map([
  ["cluster", { show: showCluster, tab: "Cluster" }],
  ["decomposition", { show: showDecomposition, tab: "Decomposition" }],
  ["experiments", { show: showExperiments, tab: "Experiments" }],
  ["history", { show: showHistory, tab: "History" }],
  ["runs", { show: showRun, tab: "History", runs: 1 }],
  ["compare", { show: showComparison, tab: "History", runs: 2 }],
  ["fields", { show: showFields, tab: "Fields" }],
]);
const HEARTBEAT_MS = 3000;
const PATIENCE_MS = 10000;

let visit = new AbortController();
let signingIn = false;
let shownFor = "";

/**
 * What views take from the service as they open. A restart may change it.
 * @param {Cluster} cluster
 */
const outlineOf = ({ ranks, device, transpose_backends, halo_backends, has_data_dir, hdf5 }) =>
  JSON.stringify([ranks, device, transpose_backends, halo_backends, has_data_dir, hdf5]);

function clearPage() {
  visit.abort();
  visit = new AbortController();
  const root = h("div", { class: "awaited" });
  find("main").replaceChildren(root);
  find("#sign-out").hidden = signingIn || !token();
  return root;
}

/** @param {string} reason */
function askForToken(reason) {
  signingIn = true;
  forgetToken();
  find("#connection").textContent = "";
  showSignIn(clearPage(), reason, navigate);
}

async function askCluster() {
  /** @type {Cluster} */
  const cluster = await api("GET", "cluster", { signal: AbortSignal.timeout(PATIENCE_MS) });
  find("#connection").textContent = machineText(cluster);
  connection.dispatchEvent(new CustomEvent("cluster", { detail: cluster }));
  return cluster;
}

/** @param {string} tab */
function markTab(tab) {
  document.title = `${tab} · pencild`;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.textContent === tab ? "page" : null;
}

async function navigate() {
  takeTokenFromAddress();
  signingIn = false;
  const root = clearPage();
  const { signal } = visit;
  const [place, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, ...path] = place.split("/");
  const query = new URLSearchParams(search);
  const route = ROUTES.get(name || "cluster");
  if (path.filter(Boolean).length < (route?.runs ?? 0)) return location.replace("#/history");
  markTab(route?.tab ?? "Not found");
  try {
    if (!route) throw new Error("There is no such page. Choose a view above.");
    const cluster = await askCluster();
    shownFor = outlineOf(cluster);
    if (!signal.aborted) await route.show(root, { path, query, cluster, signal });
  } catch (error) {
    root.replaceChildren(notice(error));
    root.classList.add("failed");
  }
}

/** @param {boolean} gone */
function showGone(gone) {
  const cameBack = !gone && !find("#gone").hidden;
  find("#gone").hidden = !gone;
  document.body.classList.toggle("gone", gone);
  if (!cameBack) return;
  if (document.querySelector("main div.failed")) navigate();
  else connection.dispatchEvent(new Event("back"));
}

async function beat() {
  // A failure shows through the connection's events.
  const cluster = !signingIn && !document.hidden && (await askCluster().catch(() => {}));
  if (cluster && shownFor && outlineOf(cluster) !== shownFor) navigate();
  setTimeout(beat, HEARTBEAT_MS);
}

connection.addEventListener("answered", () => showGone(false));
connection.addEventListener("gone", () => showGone(true));
connection.addEventListener("unauthorized", () => {
  const stale = "The service refused this token. Each start makes a new one.";
  if (!signingIn) askForToken(token() ? stale : "");
});
find("#sign-out").addEventListener("click", () => askForToken(""));
find("main").addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("hashchange", () => {
  navigate();
  find("main").focus({ preventScroll: true });
});
startTheme(find("#theme"));
navigate();
setTimeout(beat, HEARTBEAT_MS);
