/** The rules that several APIs have for a request, and the error for one that is broken. */
import { z } from "zod";
import { compiledSchema } from "../input/compiled-schema.ts";
import { InputError } from "../input/errors.ts";
import { parseInput } from "../input/parse-input.ts";
import type { Json } from "../trace/json.ts";
import type { ApiRequest } from "./api.ts";

export type FieldPath = readonly (string | number)[];
export type JsonObject = { readonly [key: string]: Json | undefined };

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** These two take the value as it is, where `z.json()` would walk and copy it. */
export const anyJsonSchema = z.custom<Json>().optional();
export const jsonObjectSchema = z.custom<JsonObject>(isJsonObject, "It must be an object.");

export const parseRequestBody = <Schema extends z.ZodType>(schema: Schema, body: Json): z.output<Schema> =>
  parseInput(compiledSchema(schema), body, "The request");

export function refuseField(path: FieldPath, problem: string): never {
  throw new InputError(`The request, at ${path.join(".")}: ${problem}`, path);
}

export function checkRange(path: FieldPath, value: number | null | undefined, min: number, max = Infinity): void {
  if (value == null || (value >= min && value <= max)) return;
  refuseField(path, `It is ${value}, and must be ${max === Infinity ? `at least ${min}` : `from ${min} to ${max}`}.`);
}

export function checkName(path: FieldPath, name: string, pattern: RegExp): void {
  if (!pattern.test(name)) refuseField(path, `${JSON.stringify(name)} does not match ${pattern.source}.`);
}

export function checkUniqueToolNames(names: readonly string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) refuseField(["tools"], `Two tools are named ${JSON.stringify(name)}. Names must be unique.`);
    seen.add(name);
  }
}

export function checkChosenToolExists(path: FieldPath, { toolChoice, tools, hostedTools }: ApiRequest): void {
  if (toolChoice === "required" && tools.length + hostedTools.length === 0) {
    refuseField(path, "It requires a tool call, but the request has no tools.");
  }
  if (typeof toolChoice !== "object") return;
  const { name } = toolChoice;
  if (tools.some((tool) => tool.name === name) || hostedTools.includes(name)) return;
  refuseField(path, `It names ${JSON.stringify(name)}, which is not among the request's tools.`);
}
