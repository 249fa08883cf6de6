// Every request to the service. Addresses are relative to the page, so a proxy's sub-path works,
// and the token travels only in a header. Whatever fails is thrown as a Problem.
import { token } from "./token.js";

/** Fires "answered", "gone" and "unauthorized", and "cluster" with each heartbeat's reply. */
export const connection = new EventTarget();

export class Problem extends Error {
  /** @param {{detail: string, param?: string, status?: number}} problem */
  constructor({ detail, param, status }) {
    super(detail);
    this.param = param;
    /** Absent unless the service itself refused. */
    this.status = status;
  }
}

/** @param {string} path */
const address = (path) => new URL(`v1/${path}`, location.href).href;

/** @returns {Record<string, string>} */
const credentials = () => (token() ? { Authorization: `Bearer ${token()}` } : {});

/**
 * The heartbeat asks for the cluster every few seconds, which would fill the service's log.
 * @param {string} path
 * @returns {Record<string, string>}
 */
const preferences = (path) => (path === "cluster" ? { Prefer: "unlogged" } : {});

function noAnswer() {
  connection.dispatchEvent(new Event("gone"));
  return new Problem({ detail: "The service does not answer." });
}

/** @param {Response} response */
async function accepted(response) {
  const { ok, status, headers } = response;
  const isProblem = headers.get("Content-Type")?.startsWith("application/problem+json");
  if (!isProblem && status >= 500) throw noAnswer();
  connection.dispatchEvent(new Event("answered"));
  if (ok) return response;
  if (!isProblem) throw new Problem({ detail: `A proxy answered with status ${status}.`, status });
  if (status === 401) connection.dispatchEvent(new Event("unauthorized"));
  throw new Problem(await response.json());
}

/**
 * @typedef {{body?: object, headers?: Record<string, string>, signal?: AbortSignal}} Options
 * @param {string} method
 * @param {string} path below /v1/
 * @param {Options} options
 */
export async function send(method, path, { body, headers, signal } = {}) {
  const options = { method, signal, body: JSON.stringify(body) };
  const response = await fetch(address(path), {
    ...options,
    headers: { ...credentials(), ...preferences(path), ...headers },
  }).catch((error) => {
    throw error.name === "AbortError" ? error : noAnswer();
  });
  return accepted(response);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>} the reply's JSON
 */
export const api = async (method, path, options) => (await send(method, path, options)).json();

/**
 * Calls back with each line of an NDJSON stream, until it ends.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(event: any) => void} onEvent
 */
export async function stream(path, signal, onEvent) {
  const { body } = await send("GET", path, { signal });
  const reader = /** @type {ReadableStream} */ (body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) onEvent(JSON.parse(line));
  }
}

/**
 * PUTs a file. Unlike fetch, XMLHttpRequest tells how far it has come.
 * @param {string} path
 * @param {File} file
 * @param {AbortSignal} signal
 * @param {(sent: number) => void} onProgress
 */
export async function upload(path, file, signal, onProgress) {
  const request = new XMLHttpRequest();
  request.open("PUT", address(path));
  for (const [name, value] of Object.entries(credentials())) request.setRequestHeader(name, value);
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  signal.addEventListener("abort", () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  signal.throwIfAborted();
  if (request.status === 0)
    throw new Problem({
      detail:
        "The upload broke off, and nothing was changed. If the file has changed, choose it again.",
    });
  const headers = { "Content-Type": request.getResponseHeader("Content-Type") ?? "" };
  await accepted(new Response(request.responseText, { status: request.status, headers }));
}

/**
 * The same request as a shell command, with $TOKEN in place of the token.
 * @param {string} path
 * @param {{body?: object, output?: string}} parts
 */
export function curlCommand(path, { body, output }) {
  /** @param {string} text */
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const lines = [`curl --fail-with-body ${quote(address(path))}`];
  if (token()) lines.push('-H "Authorization: Bearer $TOKEN"');
  if (body) lines.push(`-d ${quote(JSON.stringify(body))}`);
  if (output) lines.push(`-o ${quote(output)}`);
  return lines.join(" \\\n  ");
}
