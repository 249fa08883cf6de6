// Every request to the service. Addresses are relative to the page, so a proxy's sub-path works,
// and the token travels only in a header. Whatever fails is thrown as a Problem.
import { token } from "./token.js";
/** @import {Refusal} from "./types.js" */

/** Fires "answered", "gone", "back" and "unauthorized", and "cluster" with each heartbeat's reply. */
export const connection = new EventTarget();

export class Problem extends Error {
  /** @param {Refusal & {isOutage?: boolean}} problem */
  constructor({ detail, param, status, code, line, column, isOutage = false }) {
    super(detail);
    this.param = param;
    /** Absent unless the service itself refused. */
    this.status = status;
    this.code = code;
    /** Of a mistake in an expression, from 1. */
    this.place = line && column ? { line, column } : undefined;
    /** It is true only until the service answers again. */
    this.isOutage = isOutage;
  }
}

/**
 * Whether asking again would be in vain.
 * @param {unknown} error
 */
export const isRefusal = (error) =>
  error instanceof Problem && error.status !== undefined && !error.isOutage;

/** @param {string} path */
const address = (path) => new URL(`v1/${path}`, location.href).href;

/** @returns {Record<string, string>} */
const credentials = () => (token() ? { Authorization: `Bearer ${token()}` } : {});

/** @param {boolean} changes whether the request was to change something */
function noAnswer(changes) {
  connection.dispatchEvent(new Event("gone"));
  const doubt = changes ? " Whether it had done this by then is not known." : "";
  return new Problem({ detail: `The service did not answer.${doubt}`, isOutage: true });
}

/** @type {(response: Response, changes: boolean) => Promise<Response>} */
async function accepted(response, changes) {
  const { ok, status, headers } = response;
  const isProblem = headers.get("Content-Type")?.startsWith("application/problem+json");
  if (!isProblem && status >= 500) throw noAnswer(changes);
  connection.dispatchEvent(new Event("answered"));
  if (ok) return response;
  if (!isProblem) throw new Problem({ detail: `A proxy answered with status ${status}.`, status });
  if (status === 401) connection.dispatchEvent(new Event("unauthorized"));
  const problem = await response.json();
  throw new Problem({ ...problem, isOutage: problem.code === "shutting_down" });
}

/** @typedef {{body?: object, headers?: Record<string, string>, signal?: AbortSignal}} Options */

/**
 * @template T
 * @param {string} method
 * @param {string} path below /v1/
 * @param {Options} options
 * @param {(response: Response) => Promise<T>} read the reply's body
 */
async function exchange(method, path, { body, headers, signal }, read) {
  const changes = method !== "GET" && path !== "decompose";
  try {
    const response = await fetch(address(path), {
      method,
      signal,
      body: JSON.stringify(body),
      // Polling would fill the service's log. It logs transfers and changes all the same.
      headers: { ...credentials(), Prefer: "unlogged", ...headers },
    });
    return await read(await accepted(response, changes));
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw signal?.reason?.name === "AbortError" ? signal.reason : noAnswer(changes);
  }
}

/** @type {(method: string, path: string, options?: Options) => Promise<any>} the reply's JSON */
export const api = (method, path, options = {}) =>
  exchange(method, path, options, async (response) => response.status === 204 || response.json());

/** @type {(path: string, options: Options) => Promise<any[]>} the lines of an NDJSON reply */
export async function readLines(path, options) {
  const text = await exchange("GET", path, options, (response) => response.text());
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** @type {(path: string, options: Options, onProgress?: () => void) => Promise<Blob>} */
export const download = (path, options, onProgress) =>
  exchange("GET", path, options, ({ body }) => {
    const watcher = new TransformStream({
      transform(piece, rest) {
        onProgress?.();
        rest.enqueue(piece);
      },
    });
    return new Response(body?.pipeThrough(watcher)).blob();
  });

/**
 * PUTs a file. Unlike fetch, XMLHttpRequest tells how far it has come.
 * @param {string} path
 * @param {File} file
 * @param {AbortSignal} signal
 * @param {(sent: number) => void} onProgress
 * @returns {Promise<any>} the reply's JSON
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
  if (request.status === 0) throw new Problem({ detail: "The upload broke off." });
  const headers = { "Content-Type": request.getResponseHeader("Content-Type") ?? "" };
  const reply = new Response(request.responseText, { status: request.status, headers });
  return (await accepted(reply, true)).json();
}

/**
 * The same request as a shell command, with $TOKEN in place of the token.
 * @param {string} path
 * @param {{body?: object, input?: string, output?: string}} parts
 */
export function curlCommand(path, { body, input, output }) {
  /** @param {string} text */
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const lines = [`curl --fail-with-body ${quote(address(path))}`];
  if (token()) lines.push('-H "Authorization: Bearer $TOKEN"');
  if (body) lines.push(`-d ${quote(JSON.stringify(body))}`);
  if (input) lines.push(`-T ${quote(input)}`);
  if (output) lines.push(`-o ${quote(output)}`);
  return lines.join(" \\\n  ");
}
