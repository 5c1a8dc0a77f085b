/** The one schema of `expect`, for code and for YAML. */
import { z } from "zod";
import { EXPECTABLE_CODES } from "../expected-failures.ts";
import { compileMatchesRegExp } from "../match.ts";
import {
  findForbiddenCallTextMistake,
  findJsonPatternMistake,
  findMatchesKeyMistake,
  findNestedMistake,
  findTextPatternMistake,
  findUndefinedValueMistake,
  findValuePatternMistake,
  type MistakeFinder,
} from "./pattern-mistakes.ts";

/** Refuses a value that has such a mistake at any depth. */
const withMistakeCheck = <Schema extends z.ZodType>(
  schema: Schema,
  mistakeOf: MistakeFinder<z.output<Schema>>,
): Schema =>
  schema.superRefine((value, context) => {
    const found = findNestedMistake(value, mistakeOf as MistakeFinder);
    if (found) context.addIssue({ code: "custom", ...found });
  });

/** Words that must occur, in any letter case, or a pattern. */
export const textPatternSchema = z.union([
  withMistakeCheck(z.string(), findTextPatternMistake),
  withMistakeCheck(z.instanceof(RegExp), findTextPatternMistake),
  z
    .strictObject({ matches: withMistakeCheck(z.string(), findMatchesKeyMistake) })
    .transform(({ matches }) => compileMatchesRegExp(matches)),
]);

/** One item stands for a list of one. */
const oneOrManySchema = <Item extends z.ZodType>(
  item: Item,
): z.ZodType<z.output<Item>[], z.input<Item> | z.input<Item>[]> =>
  z.union([z.array(item), item.transform((one) => [one])]) as never;

export const jsonPatternSchema = withMistakeCheck(z.unknown(), findJsonPatternMistake);

const callPatternSchema = z.strictObject({
  name: z.string(),
  agent: z.string().optional(),
  /** Objects match in part, at every depth. */
  input: jsonPatternSchema
    .refine((input): boolean => input !== null, "A call's input is never null. Leave the key out to match any.")
    .optional(),
  output: jsonPatternSchema.optional(),
  /** Whether the call failed, or words of its error. */
  error: z.union([z.boolean(), textPatternSchema]).optional(),
});
const withNameShorthand = <Fields extends z.ZodType>(
  fields: Fields,
): z.ZodType<z.output<Fields>, string | z.input<Fields>> =>
  z.union([z.string().transform((name) => ({ name })), fields]) as never;

const wordsPatternSchema = z.union([
  textPatternSchema.transform((text): { text: string | RegExp; agent?: string } => ({ text })),
  z.strictObject({ agent: z.string().min(1).optional(), text: textPatternSchema }),
]);

const roomActionNameSchema = z.enum([
  "press",
  "send",
  "dial",
  "transfer",
  "tellHuman",
  "hearHuman",
  "move",
  "remove",
  "deleteRoom",
]);

const roomActionPatternSchema = z.union([
  roomActionNameSchema.transform((action) => ({ action })),
  z.strictObject({
    action: roomActionNameSchema,
    outcome: z.enum(["answers", "busy", "declines", "no-answer"]).optional(),
    to: jsonPatternSchema.optional(),
    text: jsonPatternSchema.optional(),
    topic: jsonPatternSchema.optional(),
    keys: jsonPatternSchema.optional(),
    identity: jsonPatternSchema.optional(),
    room: jsonPatternSchema.optional(),
  }),
]);

const optionalMillisecondsSchema = z.number().nonnegative().optional();

const EMPTY_EXPECTATION_MESSAGE = "It is empty, so it checks nothing. Fill it, or leave the key out.";
const hasKeys = (value: object): boolean => Object.keys(value).length > 0;

const windowExpectationFields = {
  /** Every stack in order, or only the last one. */
  stack: z.union([z.array(z.string()), z.string()]).optional(),
  /** Whole stacks, or the top of them: "address" and "support > address" both match the latter. */
  reaches: oneOrManySchema(z.string()).optional(),
  neverReaches: oneOrManySchema(z.string()).optional(),
  /** In this order, with any others between. `times` is the exact number of calls that match. */
  calls: oneOrManySchema(
    withNameShorthand(callPatternSchema.extend({ times: z.int().nonnegative().optional() })),
  ).optional(),
  /** Lets `calls` come in any order. Each still needs a call of its own. */
  callsInAnyOrder: z.boolean().optional(),
  /** Allows no call, failed ones included, beside those of `calls`. */
  noOtherCalls: z.boolean().optional(),
  neverCalls: oneOrManySchema(
    withNameShorthand(withMistakeCheck(callPatternSchema, findForbiddenCallTextMistake)),
  ).optional(),
  /** By task, group or sub-agent: its latest result, matched in part. */
  results: z.record(z.string(), jsonPatternSchema).refine(hasKeys, EMPTY_EXPECTATION_MESSAGE).optional(),
  says: oneOrManySchema(wordsPatternSchema).optional(),
  /** All that the agents say, one whole message to an item, in order. */
  saysExactly: oneOrManySchema(wordsPatternSchema).optional(),
  neverSays: oneOrManySchema(wordsPatternSchema).optional(),
  /** In the instructions or messages of a request to a model. */
  shown: oneOrManySchema(wordsPatternSchema).optional(),
  neverShown: oneOrManySchema(wordsPatternSchema).optional(),
  /** All the DTMF keys that a LiveKit app sends, in order. */
  presses: z
    .string()
    .regex(/^[\d*#A-D]*$/, "Keys are 0 to 9, *, # and A to D")
    .optional(),
  /** What a LiveKit app does to its room and its phone line: in this order, with any others between. */
  room: oneOrManySchema(roomActionPatternSchema).optional(),
  state: withMistakeCheck(z.unknown(), findValuePatternMistake).optional(),
  latency: z
    .strictObject({
      maxMs: optionalMillisecondsSchema,
      p50Ms: optionalMillisecondsSchema,
      p95Ms: optionalMillisecondsSchema,
      deadAirMs: optionalMillisecondsSchema,
    })
    .refine(hasKeys, EMPTY_EXPECTATION_MESSAGE)
    .optional(),
};

const baseExpectationSchema = z.strictObject({
  ...windowExpectationFields,
  /** Codes of failures that must occur, and that then do not fail the run. */
  failures: oneOrManySchema(z.enum(EXPECTABLE_CODES)).optional(),
  /** By caller turn, counting from 1: what must hold of the stretch from that turn to the next. */
  afterTurn: z
    .record(z.string().regex(/^[1-9]\d*$/, "Turns count from 1"), z.strictObject(windowExpectationFields))
    .refine(hasKeys, EMPTY_EXPECTATION_MESSAGE)
    .optional(),
});

/** The keys whose empty list would check nothing. In a variant it removes the scenario's list. */
export const VARIANT_REMOVABLE_KEYS = [
  "reaches",
  "neverReaches",
  "neverCalls",
  "says",
  "neverSays",
  "shown",
  "neverShown",
] as const;

/** The keys that say how `calls` is matched. */
const CALLS_OPTION_KEYS = ["callsInAnyOrder", "noOtherCalls"] as const;
export type CallsOptionKey = (typeof CALLS_OPTION_KEYS)[number];

const windowsWithPaths = (expect: Expectation): { window: WindowExpectation; path: string[] }[] => [
  { window: expect, path: [] },
  ...Object.entries(expect.afterTurn ?? {}).map(([turn, window]) => ({ window, path: ["afterTurn", turn] })),
];

export const variantExpectationSchema = withMistakeCheck(baseExpectationSchema, findUndefinedValueMistake).superRefine(
  (expect, context) => {
    for (const { window, path } of windowsWithPaths(expect)) {
      const option = window.calls ? undefined : CALLS_OPTION_KEYS.find((key) => window[key]);
      if (option) context.addIssue({ code: "custom", path: [...path, option], message: "It needs calls beside it." });
    }
  },
);

export const expectationSchema = variantExpectationSchema.superRefine((expect, context) => {
  for (const { window, path } of windowsWithPaths(expect)) {
    // Beside other keys an empty list is usual, in scenarios that are made from a table.
    const empty = VARIANT_REMOVABLE_KEYS.filter((key) => window[key]?.length === 0);
    if (empty[0] && empty.length === Object.keys(window).length)
      context.addIssue({ code: "custom", path: [...path, empty[0]], message: EMPTY_EXPECTATION_MESSAGE });
  }
});

export type ExpectationInput = z.input<typeof expectationSchema>;
export type Expectation = z.output<typeof baseExpectationSchema>;
export type WindowExpectation = Omit<Expectation, "afterTurn" | "failures">;
export type CallPattern = z.output<typeof callPatternSchema> & { times?: number };
export type WordsPattern = z.output<typeof wordsPatternSchema>;

/** The expectations of the whole run, and those of each turn. */
export const runAndTurnExpectations = (expect: Expectation): WindowExpectation[] => [
  expect,
  ...Object.values(expect.afterTurn ?? {}),
];
