// Usage: node keys.js SPECIFICATION OPENAPI_TYPESCRIPT_FILE HEY_API_FILE
// A generator drops what it does not understand without a word. This walks the specification and
// the generated types side by side, and names each key that a type lacks.

import { readFileSync } from "node:fs";
import process from "node:process";
import ts from "typescript";
import { parse } from "yaml";

/** @typedef {Record<string, any>} Node A part of the specification. */

const [specificationPath, ...generatedPaths] = process.argv.slice(2);
const specification = parse(readFileSync(specificationPath, "utf8"));
const program = ts.createProgram(generatedPaths, { strict: true, lib: ["lib.es2024.d.ts"] });
const checker = program.getTypeChecker();

/** @type {(reference: string) => Node} */
const lookUp = (reference) =>
  reference
    .split("/")
    .slice(1)
    .reduce((node, key) => node[key], specification);

/** @type {(node: Node) => Node} */
const resolve = (node) => (node.$ref ? lookUp(node.$ref) : node);

// Below, a type is the list of its union's members, and an empty list is one that is missing.

/** @type {(type: ts.Type | undefined) => ts.Type[]} */
function alternatives(type) {
  const members = type?.isUnion() ? type.types : type ? [type] : [];
  return members.filter((each) => !(each.flags & (ts.TypeFlags.Never | ts.TypeFlags.Undefined)));
}

/** @type {(types: ts.Type[], ...keys: string[]) => ts.Type[]} */
function member(types, key, ...deeper) {
  const found = types
    .map((type) => checker.getPropertyOfType(type, key))
    .flatMap((symbol) => alternatives(symbol && checker.getTypeOfSymbol(symbol)));
  return deeper.length > 0 ? member(found, ...deeper) : [...new Set(found)];
}

/** @type {(path: string, name: string) => ts.Type[]} */
function exported(path, name) {
  const module = checker.getSymbolAtLocation(program.getSourceFile(path));
  const symbol = checker.tryGetMemberInModuleExports(name, module);
  return alternatives(symbol && checker.getDeclaredTypeOfSymbol(symbol));
}

/**
 * Every key of a schema, at any depth, with whether the types have it.
 * @param {Node} schema
 * @param {ts.Type[]} types
 * @param {string} where
 * @param {string[]} followed the references that led here, which are not followed again
 * @returns {Generator<{key: string, isKept: boolean}>}
 */
function* keysOf(schema, types, where, followed = []) {
  if (schema.$ref && !followed.includes(schema.$ref))
    yield* keysOf(lookUp(schema.$ref), types, where, [...followed, schema.$ref]);
  for (const keyword of ["allOf", "anyOf", "oneOf", "then", "else"])
    for (const part of [schema[keyword] ?? []].flat()) yield* keysOf(part, types, where, followed);
  if (schema.items) {
    const items = types.flatMap((type) => alternatives(type.getNumberIndexType()));
    yield* keysOf(schema.items, items, `${where}[]`, followed);
  }
  for (const name of [...Object.keys(schema.properties ?? {}), ...(schema.required ?? [])]) {
    const [key, inner] = [`${where}.${name}`, member(types, name)];
    yield { key, isKept: inner.length > 0 };
    if (inner.length > 0) yield* keysOf(schema.properties?.[name] ?? {}, inner, key, followed);
  }
}

const JSON_TYPE = "application/json";
const [openapiTypescript, heyApi] = generatedPaths;
/** @type {(id: string, ...keys: string[]) => ts.Type[]} */
const inOperations = (...keys) => member(exported(openapiTypescript, "operations"), ...keys);
/** @type {(id: string, suffix: string) => ts.Type[]} */
const namedAfter = (id, suffix) => exported(heyApi, id[0].toUpperCase() + id.slice(1) + suffix);

// Where each generator puts the type of a named schema, and those of an operation.
const GENERATORS = {
  "openapi-typescript": {
    schema: (name) => member(exported(openapiTypescript, "components"), "schemas", name),
    query: (id) => inOperations(id, "parameters", "query"),
    body: (id) => inOperations(id, "requestBody", "content", JSON_TYPE),
    reply: (id, status) => inOperations(id, "responses", status, "content", JSON_TYPE),
  },
  "hey-api": {
    schema: (name) => exported(heyApi, name),
    query: (id) => member(namedAfter(id, "Data"), "query"),
    body: (id) => member(namedAfter(id, "Data"), "body"),
    reply: (id, status) => member(namedAfter(id, "Responses"), status),
  },
};

/** @type {(message: Node | undefined) => Node} */
const jsonSchema = (message) => resolve(message ?? {}).content?.[JSON_TYPE]?.schema ?? {};

/** @param {(typeof GENERATORS)["hey-api"]} typeOf */
function* allKeys(typeOf) {
  for (const [name, schema] of Object.entries(specification.components.schemas))
    yield* keysOf(schema, typeOf.schema(name), name);
  for (const { parameters: shared = [], ...methods } of Object.values(specification.paths))
    for (const { operationId: id, ...operation } of Object.values(methods)) {
      const parameters = [...shared, ...(operation.parameters ?? [])].map(resolve);
      const required = parameters.filter((each) => each.in === "query").map((each) => each.name);
      yield* keysOf({ required }, typeOf.query(id), `${id} query`);
      yield* keysOf(jsonSchema(operation.requestBody), typeOf.body(id), `${id} body`);
      for (const [status, reply] of Object.entries(operation.responses))
        yield* keysOf(jsonSchema(reply), typeOf.reply(id, status), `${id} ${status}`);
    }
}

for (const [generator, typeOf] of Object.entries(GENERATORS)) {
  const [all, lost] = [new Set(), new Set()];
  for (const { key, isKept } of allKeys(typeOf)) {
    all.add(key);
    if (!isKept) lost.add(key);
  }
  for (const key of lost) process.stderr.write(`${generator} lost ${key}\n`);
  process.stdout.write(`${generator} kept ${all.size - lost.size} of ${all.size} keys\n`);
  if (lost.size > 0) process.exitCode = 1;
}
