/** Values that a JSON Schema allows: a likely one first, and then others that each differ from it in one place. */
import { argumentProblemOf } from "../../engine/adapters/app/argument-check.ts";
import {
  allowedTypesOf,
  flattenSchemaAlternatives,
  type JsonSchemaNode,
} from "../../engine/scoring/expect/json-schema.ts";
import type { Json } from "../../engine/trace/json.ts";

/** Proposes values for a field, likeliest first. Those that the schema refuses are dropped. */
export type FieldValueProposer = (field: { name: string; format?: string; pattern?: string }) => readonly Json[];

const MAX_SCHEMA_DEPTH = 5;
const MAX_PROPOSED_VALUES = 3;
const MAX_GENERATED_LENGTH = 1000;
const FORMAT_EXAMPLES: Readonly<Record<string, string>> = {
  date: "2025-01-07",
  "date-time": "2025-01-07T10:00:00Z",
  time: "10:00:00",
  duration: "PT1H",
  email: "caller@example.com",
  uri: "https://example.com/",
  uuid: "00000000-0000-4000-8000-000000000000",
};

/** `likely` is tried first, as the arguments of an earlier call are. Its fields are kept while another is varied. */
export function valuesAllowedBy(schema: Json, source: FieldValueProposer = () => [], likely?: Json): Json[] {
  const values = valuesOf({ node: schema ?? { type: "object" }, root: schema }, { name: "", source, depth: 0, likely });
  return values.filter((value) => schema === null || argumentProblemOf(schema, value) === undefined);
}

interface ValueGenerationContext {
  name: string;
  source: FieldValueProposer;
  depth: number;
  likely: Json | undefined;
}

function valuesOf(schema: JsonSchemaNode, field: ValueGenerationContext): Json[] {
  const values = flattenSchemaAlternatives(schema).flatMap((each) => valuesOfAlternative(each, field));
  const ordered = [...values.filter((value) => value !== null), ...values.filter((value) => value === null)];
  const all = [field.likely, Object(schema.node).default ?? undefined, ...ordered].filter(
    (value) => value !== undefined,
  );
  return [...new Map(all.map((value) => [JSON.stringify(value), value])).values()];
}

function valuesOfAlternative(schema: JsonSchemaNode, field: ValueGenerationContext): Json[] {
  const node = Object(schema.node);
  if ("const" in node) return [node.const];
  if (Array.isArray(node.enum)) return node.enum;
  const types = allowedTypesOf(schema) ?? [node.properties || field.depth === 0 ? "object" : "string"];
  return types.flatMap((type): Json[] => {
    switch (type.toLowerCase()) {
      case "object":
        return field.depth > MAX_SCHEMA_DEPTH ? [] : objectsOf(schema, field);
      case "array":
        return arraysOf(schema, field);
      case "string":
        return stringsOf(node, field);
      case "boolean":
        return [true, false];
      case "null":
        return [null];
      default:
        return numbersOf(node, type.toLowerCase() === "integer", field);
    }
  });
}

function objectsOf({ node, root }: JsonSchemaNode, { source, depth, likely }: ValueGenerationContext): Json[] {
  const { properties = {}, required = [] } = Object(node);
  const fields = Object.entries(properties).map(([name, inner]) => ({
    name,
    values: valuesOf({ node: inner, root }, { name, source, depth: depth + 1, likely: Object(likely)[name] }),
    isRequired: [required].flat().includes(name),
  }));
  if (fields.some(({ values, isRequired }) => isRequired && values.length === 0)) return [];
  const filled = fields.filter(({ values }) => values.length > 0);
  const objectOf = (chosen: typeof filled): Record<string, Json> =>
    Object.fromEntries(chosen.map(({ name, values }) => [name, values[0] as Json]));
  // A made-up option, such as a room's view, is the likeliest reason for a tool to refuse.
  const usual = filled.filter(({ name, isRequired }) => isRequired || name in Object(likely));
  const first = objectOf(usual);
  return [
    first,
    objectOf(filled),
    ...usual.flatMap((field) => (field.isRequired ? [] : objectOf(usual.filter((other) => other !== field)))),
    ...filled.flatMap(({ name, values }) => values.map((value) => ({ ...first, [name]: value }))),
  ];
}

function arraysOf({ node, root }: JsonSchemaNode, field: ValueGenerationContext): Json[] {
  const { items, prefixItems, minItems = 0, maxItems = Number.POSITIVE_INFINITY } = Object(node);
  const inner = (item: unknown, at = 0): Json[] =>
    valuesOf({ node: item, root }, { ...field, depth: field.depth + 1, likely: Object(field.likely)[at] });
  const tuple: unknown[] | undefined = [prefixItems, items].find(Array.isArray);
  if (tuple) return [tuple.map((item, at) => inner(item, at)[0] ?? null)];
  const values = field.depth > MAX_SCHEMA_DEPTH ? [] : inner(items);
  const listOf = (length: number, from = 0): Json[] =>
    Array.from({ length }, (_, at) => values[(from + at) % values.length] as Json);
  const least = Math.min(Math.max(1, minItems), MAX_GENERATED_LENGTH);
  const lists = values.length === 0 ? [] : [...values.map((_, from) => listOf(least, from)), listOf(least + 1)];
  return [...lists.slice(0, 1), [], ...lists.slice(1)].filter(({ length }) => length >= minItems && length <= maxItems);
}

type StringRules = Partial<{ format: string; pattern: string; minLength: number; maxLength: number }>;

function stringsOf(
  { format, pattern, minLength = 0, maxLength }: StringRules,
  { name, source }: ValueGenerationContext,
): Json[] {
  const isAllowed = (value: Json): boolean =>
    typeof value === "string" &&
    value.length >= minLength &&
    value.length <= (maxLength ?? value.length) &&
    matchesPattern(value, pattern);
  const example = FORMAT_EXAMPLES[format ?? ""];
  // A format is not checked here, so only its example is known to have it.
  const proposed = source({ name, format, pattern }).filter((value) => isAllowed(value) && (!example || pattern));
  const lengths = [minLength, maxLength ?? -1].filter((length) => length >= 0 && length <= MAX_GENERATED_LENGTH);
  const others = example ? [example] : [...(proposed.length > 0 ? [] : ["text"]), ...lengths.map((n) => "a".repeat(n))];
  return [...proposed.slice(0, MAX_PROPOSED_VALUES), ...others.filter(isAllowed)];
}

function matchesPattern(text: string, pattern: string | undefined): boolean {
  try {
    return pattern === undefined || new RegExp(pattern, /\\p\{/.test(pattern) ? "u" : "").test(text);
  } catch {
    return false;
  }
}

type NumberRules = Partial<
  Record<"minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf", number>
>;

function numbersOf(rules: NumberRules, isInteger: boolean, { name, source }: ValueGenerationContext): Json[] {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf = isInteger ? 1 : undefined } = rules;
  const step = multipleOf ?? 0.01;
  const least = minimum ?? (exclusiveMinimum ?? Number.NEGATIVE_INFINITY) + step;
  const most = maximum ?? (exclusiveMaximum ?? Number.POSITIVE_INFINITY) - step;
  const isAllowed = (value: Json): boolean =>
    typeof value === "number" &&
    value >= least &&
    value <= most &&
    // Zod gives every integer these bounds, which no model would choose.
    Math.abs(value) < Number.MAX_SAFE_INTEGER &&
    (multipleOf === undefined || Number.isInteger(value / multipleOf));
  const proposed = source({ name }).filter(isAllowed).slice(0, MAX_PROPOSED_VALUES);
  return [...proposed, ...[1, least, most, 0, -1, 1.5, 1000].filter(isAllowed)];
}
