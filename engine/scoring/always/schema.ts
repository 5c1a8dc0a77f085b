/** The one schema of `always`, for code and for YAML. */
import { z } from "zod";
import type { Check } from "../check.ts";
import { jsonPatternSchema } from "../expect/schema.ts";

const EMPTY_MESSAGE = "It is empty. Fill it, or leave the key out.";
const nameSchema = z.string().min(1);
const oneOrSomeSchema = <Item extends z.ZodType>(item: Item): z.ZodUnion<[Item, z.ZodReadonly<z.ZodArray<Item>>]> =>
  z.union([item, z.array(item).min(1, EMPTY_MESSAGE).readonly()]);

const valuePatternSchema = jsonPatternSchema.refine(
  (pattern): boolean => pattern !== undefined && (pattern instanceof RegExp || JSON.stringify(pattern) !== "{}"),
  EMPTY_MESSAGE,
);
const valueFields = { input: valuePatternSchema.optional(), output: valuePatternSchema.optional() };

/** A mistake in any pattern of a rule makes the rule stricter, so it cannot hide a call. */
const commonFields = {
  tool: nameSchema,
  /** Calls that do not count, such as those that the tool refuses by returning words. */
  unless: oneOrSomeSchema(
    z
      .strictObject(valueFields)
      .refine(({ input, output }) => input !== undefined || output !== undefined, EMPTY_MESSAGE),
  ).optional(),
};
const argumentNamesSchema = z.union([nameSchema, z.array(nameSchema).readonly()]);

export const ruleSchema = z.union([
  z.strictObject({
    ...commonFields,
    onlyAfter: z.union([nameSchema, z.strictObject({ name: nameSchema, ...valueFields })]),
    /** Arguments that both calls must share. A record maps this tool's names for them to the other's. */
    same: z.union([argumentNamesSchema, z.record(nameSchema, nameSchema)]).optional(),
  }),
  z.strictObject({
    ...commonFields,
    atMostOnce: z.literal(true),
    /** The arguments that make two calls the same. By default, all of them. */
    same: argumentNamesSchema.optional(),
  }),
  z.strictObject({ ...commonFields, neverIn: oneOrSomeSchema(nameSchema) }),
]);

export const alwaysSchemaOf = (checkSchema: z.ZodType): z.ZodType =>
  z.union([ruleSchema, checkSchema, z.array(z.union([ruleSchema, checkSchema])).min(1, EMPTY_MESSAGE)]);

export type Rule = z.input<typeof ruleSchema>;
export type OnlyAfterRule = Extract<Rule, { onlyAfter: unknown }>;
export type AtMostOnceRule = Extract<Rule, { atMostOnce: unknown }>;
export type Always<State = Record<string, unknown>> = Check<State> | Rule | readonly (Check<State> | Rule)[];

/** What a scenario keeps of a rule or a list. */
export type CombinedCheck = Check<unknown> & { items?: readonly (Check<unknown> | Rule)[] };

/** A list may hold another scenario's `always`. */
export const alwaysItemsOf = (always: CombinedCheck | undefined): (Check<unknown> | Rule)[] =>
  always?.items?.flatMap((item) => (typeof item === "function" ? alwaysItemsOf(item) : [item])) ??
  (always ? [always] : []);

export const rulesOf = (always: Check<unknown> | undefined): Rule[] =>
  alwaysItemsOf(always).filter((item) => typeof item !== "function");

export const prerequisiteOf = ({ onlyAfter }: OnlyAfterRule): Exclude<OnlyAfterRule["onlyAfter"], string> =>
  typeof onlyAfter === "string" ? { name: onlyAfter } : onlyAfter;

export const toolsNamedBy = (rule: Rule): string[] =>
  "onlyAfter" in rule ? [rule.tool, prerequisiteOf(rule).name] : [rule.tool];

export const agentsNamedBy = (rule: Rule): string[] => ("neverIn" in rule ? [rule.neverIn].flat() : []);
