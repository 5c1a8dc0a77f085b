/** The one schema of `expect`, for code and for YAML. */
import { z } from "zod";
import { EXPECTABLE_CODES } from "../expected-failures.ts";
import { regExpOf } from "../match.ts";
import {
  findMistake,
  forbiddenTextMistakeOf,
  jsonMistakeOf,
  type MistakeOf,
  matchesMistakeOf,
  textMistakeOf,
  undefinedMistakeOf,
  valueMistakeOf,
} from "./pattern-mistakes.ts";

/** Refuses a value that has such a mistake at any depth. */
const refusing = <Schema extends z.ZodType>(schema: Schema, mistakeOf: MistakeOf<z.output<Schema>>): Schema =>
  schema.superRefine((value, context) => {
    const found = findMistake(value, mistakeOf as MistakeOf);
    if (found) context.addIssue({ code: "custom", ...found });
  });

/** Words that must occur, in any letter case, or a pattern. */
export const textPattern = z.union([
  refusing(z.string(), textMistakeOf),
  refusing(z.instanceof(RegExp), textMistakeOf),
  z.strictObject({ matches: refusing(z.string(), matchesMistakeOf) }).transform(({ matches }) => regExpOf(matches)),
]);

/** One item stands for a list of one. */
const oneOrMany = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[], z.input<Item> | z.input<Item>[]> =>
  z.union([z.array(item), item.transform((one) => [one])]) as never;

const jsonPattern = refusing(z.unknown(), jsonMistakeOf);

const callFields = z.strictObject({
  name: z.string(),
  agent: z.string().optional(),
  /** Objects match in part, at every depth. */
  input: jsonPattern
    .refine((input): boolean => input !== null, "A call's input is never null. Leave the key out to match any.")
    .optional(),
  output: jsonPattern.optional(),
  /** Whether the call failed, or words of its error. */
  error: z.union([z.boolean(), textPattern]).optional(),
});
const orName = <Fields extends z.ZodType>(fields: Fields): z.ZodType<z.output<Fields>, string | z.input<Fields>> =>
  z.union([z.string().transform((name) => ({ name })), fields]) as never;

const words = z.union([
  textPattern.transform((text): { text: string | RegExp; agent?: string } => ({ text })),
  z.strictObject({ agent: z.string().min(1).optional(), text: textPattern }),
]);

const milliseconds = z.number().nonnegative().optional();

const CHECKS_NOTHING = "It is empty, so it checks nothing. Fill it, or leave the key out.";
const hasKeys = (value: object): boolean => Object.keys(value).length > 0;

const windowFields = {
  /** Every stack in order, or only the last one. */
  stack: z.union([z.array(z.string()), z.string()]).optional(),
  /** Whole stacks, or the top of them: "address" and "support > address" both match the latter. */
  reaches: oneOrMany(z.string()).optional(),
  neverReaches: oneOrMany(z.string()).optional(),
  /** In this order, with any others between. `times` is the exact number of calls that match. */
  calls: oneOrMany(orName(callFields.extend({ times: z.int().nonnegative().optional() }))).optional(),
  neverCalls: oneOrMany(orName(refusing(callFields, forbiddenTextMistakeOf))).optional(),
  /** By task, group or sub-agent: its latest result, matched in part. */
  results: z.record(z.string(), jsonPattern).refine(hasKeys, CHECKS_NOTHING).optional(),
  says: oneOrMany(words).optional(),
  neverSays: oneOrMany(words).optional(),
  /** In the instructions or messages of a request to a model. */
  shown: oneOrMany(words).optional(),
  neverShown: oneOrMany(words).optional(),
  state: refusing(z.unknown(), valueMistakeOf).optional(),
  latency: z
    .strictObject({ maxMs: milliseconds, p50Ms: milliseconds, p95Ms: milliseconds, deadAirMs: milliseconds })
    .refine(hasKeys, CHECKS_NOTHING)
    .optional(),
};

const expectationFields = z.strictObject({
  ...windowFields,
  /** Codes of failures that must occur, and that then do not fail the run. */
  failures: oneOrMany(z.enum(EXPECTABLE_CODES)).optional(),
  /** By caller turn, counting from 1: what must hold of the stretch from that turn to the next. */
  afterTurn: z
    .record(z.string().regex(/^[1-9]\d*$/, "Turns count from 1"), z.strictObject(windowFields))
    .refine(hasKeys, CHECKS_NOTHING)
    .optional(),
});

/** The keys whose empty list would check nothing. In a variant it removes the scenario's list. */
export const REMOVABLE_KEYS = [
  "reaches",
  "neverReaches",
  "neverCalls",
  "says",
  "neverSays",
  "shown",
  "neverShown",
] as const;

export const variantExpectationSchema = refusing(expectationFields, undefinedMistakeOf);

export const expectationSchema = variantExpectationSchema.superRefine((expect, context) => {
  const turns = Object.entries(expect.afterTurn ?? {}).map(([turn, window]) => ({ window, path: ["afterTurn", turn] }));
  for (const { window, path } of [{ window: expect, path: [] }, ...turns]) {
    // Beside other keys an empty list is usual, in scenarios that are made from a table.
    const empty = REMOVABLE_KEYS.filter((key) => window[key]?.length === 0);
    if (empty[0] && empty.length === Object.keys(window).length)
      context.addIssue({ code: "custom", path: [...path, empty[0]], message: CHECKS_NOTHING });
  }
});

export type ExpectationInput = z.input<typeof expectationSchema>;
export type Expectation = z.output<typeof expectationSchema>;
export type WindowExpectation = Omit<Expectation, "afterTurn" | "failures">;
export type CallPattern = z.output<typeof callFields> & { times?: number };
export type WordsPattern = z.output<typeof words>;

/** The expectations of the whole run, and those of each turn. */
export const windowsOf = (expect: Expectation): WindowExpectation[] => [
  expect,
  ...Object.values(expect.afterTurn ?? {}),
];
