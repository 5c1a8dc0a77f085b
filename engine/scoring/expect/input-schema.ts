/** Refuses a call's `input` pattern that has a key or a type which the tool's schema lacks, since it could never match. */

import { didYouMeanHint, isMisspelling } from "../../input/nearest.ts";
import type { ToolDefinition } from "../../trace/events.ts";
import { createFailure, type Failure } from "../../trace/failure.ts";
import type { Run } from "../../trace/views.ts";
import { describeValue, mapOrSetAsPlainData, matchesKeyValueOf } from "../match.ts";
import { allowedTypesOf, flattenSchemaAlternatives, type JsonSchemaNode, schemasOfKey } from "./json-schema.ts";
import { type CallPattern, type Expectation, runAndTurnExpectations } from "./schema.ts";

/** One part of a pattern, with the same part of the tool's schemas and of the inputs that it was called with. */
interface InputPatternNode {
  path: string;
  pattern: unknown;
  /** Any of these may apply. With none, the inputs are all that is known. */
  schemas: JsonSchemaNode[];
  inputs: () => unknown[];
}

type OfferedTool = ToolDefinition & { agent: string };

export function unmatchableInputFailures(expect: Expectation, run: Run<unknown>): Failure[] {
  const failures: Failure[] = [];
  let offered: OfferedTool[] | undefined;
  for (const window of runAndTurnExpectations(expect)) {
    for (const key of ["calls", "neverCalls"] as const) {
      for (const call of (window[key] ?? []) as CallPattern[]) {
        if (call.input === undefined) continue;
        offered ??= offeredTools(run);
        // Two agents may each have a tool of that name.
        const isNamed = ({ name, agent }: { name: string; agent: string }): boolean =>
          name === call.name && agent === (call.agent ?? agent);
        const parameters = new Set(offered.filter(isNamed).flatMap((tool) => tool.parameters ?? []));
        const schemas = [...parameters].map((root) => ({ node: root, root }));
        // Without a schema, a call that is required shows its own mistake by failing.
        if (schemas.length === 0 && key === "calls" && call.times !== 0) continue;
        const inputs = (): unknown[] => run.toolCalls.filter(isNamed).map(({ input }) => input);
        const problem = whyPatternCannotMatch({ path: "input", pattern: call.input, schemas, inputs }, call);
        const message = `expect.${key} can never match a call to ${call.name}: ${problem}`;
        if (problem) failures.push(createFailure("bench.unknown-name", { message }));
      }
    }
  }
  return failures;
}

function offeredTools({ events }: Run<unknown>): OfferedTool[] {
  return events.flatMap((event) =>
    event.type === "model_request" ? (event.toolSpecs ?? []).map((spec) => ({ ...spec, agent: event.agent })) : [],
  );
}

function whyPatternCannotMatch(part: InputPatternNode, call: CallPattern): string | undefined {
  const { path, pattern, inputs } = part;
  const alternatives = part.schemas.flatMap((schema) => flattenSchemaAlternatives(schema));
  const types = jsonTypesMatchingPattern(pattern);
  const fitting = alternatives.filter((schema) => allowedTypesOf(schema)?.some((type) => types.includes(type)) ?? true);
  if (alternatives.length > 0 && fitting.length === 0) {
    // A schema may coerce, and a call that it refuses may be expected.
    if (inputs().some((input) => types.includes(jsonTypesMatchingPattern(input)[0] as string))) return undefined;
    const wanted = [...new Set(alternatives.flatMap(allowedTypesOf))].join(" or ");
    return `${path} is ${describeValue(pattern)}, but the tool's schema has the type ${wanted} there.`;
  }
  if (typeof pattern !== "object" || pattern === null) return whyScalarCannotMatch({ ...part, schemas: fitting });
  if (types.includes("string")) return undefined;
  for (const [key, inner] of Object.entries(mapOrSetAsPlainData(pattern))) {
    const innerInputs = (): unknown[] =>
      inputs().flatMap((input) => (Object.hasOwn(Object(input), key) ? [Object(input)[key]] : []));
    const schemas = fitting.flatMap((schema) => schemasOfKey(schema, types.includes("array") ? Number(key) : key));
    if (schemas.length === 0) {
      const known = new Set(fitting.flatMap(({ node }) => Object.keys(Object(Object(node).properties))));
      // A tool that declares no keys takes what it is given.
      const mayBeGiven = known.size === 0 || Boolean(call.error);
      if (mayBeGiven && innerInputs().length > 0) continue;
      if (fitting.length > 0) return `the tool's schema has no ${path}.${key}. ${didYouMeanHint(key, [...known])}`;
      const spelling = inputs()
        .flatMap((input) => Object.keys(Object(input)))
        .find((given) => normalizeKeyCasing(given) === normalizeKeyCasing(key));
      if (spelling) return `the calls have ${path}.${spelling}, not ${path}.${key}.`;
      continue;
    }
    const problem = whyPatternCannotMatch(
      { path: `${path}.${key}`, pattern: inner, schemas, inputs: innerInputs },
      call,
    );
    if (problem) return problem;
  }
  return undefined;
}

const normalizeKeyCasing = (key: string): string => key.toLowerCase().replace(/[_-]/g, "");

function whyScalarCannotMatch({ path, pattern, schemas, inputs }: InputPatternNode): string | undefined {
  if (schemas.length === 0) {
    const given = inputs().find((input) => typeof input !== "object" && String(input) === String(pattern));
    const differs = given !== undefined && !inputs().includes(pattern);
    return differs ? `${path} is ${describeValue(pattern)}, but the call has ${describeValue(given)}.` : undefined;
  }
  // An enum may be built for each run, from ids or open slots, so only a misspelt word is refused.
  const choices = schemas.map(({ node }) => Object(node).enum as unknown[] | undefined);
  if (typeof pattern !== "string" || choices.some((each) => !each || each.includes(pattern))) return undefined;
  const isWord = /^\D{4,}$/.test(pattern);
  const meant = choices.flat().find((choice) => isWord && typeof choice === "string" && isMisspelling(pattern, choice));
  if (meant === undefined || inputs().includes(pattern)) return undefined;
  return `${path} is ${describeValue(pattern)}, which the tool's schema does not allow. Did you mean ${describeValue(meant)}?`;
}

/** The types of JSON Schema that a value matching `pattern` can have. */
function jsonTypesMatchingPattern(pattern: unknown): string[] {
  if (pattern === null) return ["null"];
  if (typeof pattern !== "object") return Number.isInteger(pattern) ? ["number", "integer"] : [typeof pattern];
  if (pattern instanceof RegExp) return ["string"];
  if (Array.isArray(pattern) || pattern instanceof Set) return ["array"];
  return matchesKeyValueOf(pattern) === undefined ? ["object"] : ["object", "string"];
}
