/** The one schema of `expect`, for code and for YAML. */
import { z } from "zod";
import { EXPECTABLE_CODES } from "../expected-failures.ts";

const regex = z.string().transform((source, context) => {
  try {
    return new RegExp(source, "i");
  } catch (error) {
    context.addIssue({ code: "custom", message: (error as Error).message });
    return z.NEVER;
  }
});

/** Words that must occur, in any letter case, or a pattern. */
export const textPattern = z.union([
  z.string().min(1),
  z.instanceof(RegExp),
  z.strictObject({ matches: regex }).transform(({ matches }) => matches),
]);

/** One item stands for a list of one. */
const oneOrMany = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[], z.input<Item> | z.input<Item>[]> =>
  z.union([z.array(item), item.transform((one) => [one])]) as never;

const callFields = z.strictObject({
  name: z.string(),
  agent: z.string().optional(),
  /** Objects match in part, at every depth. */
  input: z.unknown().optional(),
  output: z.unknown().optional(),
  /** Whether the call failed, or words of its error. */
  error: z.union([z.boolean(), textPattern]).optional(),
});
const orName = <Fields extends z.ZodType>(fields: Fields): z.ZodType<z.output<Fields>, string | z.input<Fields>> =>
  z.union([z.string().transform((name) => ({ name })), fields]) as never;

const words = z.union([
  textPattern.transform((text) => ({ text, agent: undefined })),
  z.strictObject({ agent: z.string().optional(), text: textPattern }),
]);

const milliseconds = z.number().nonnegative().optional();

const windowFields = {
  /** Every stack in order, or only the last one. */
  stack: z.union([z.array(z.string()), z.string()]).optional(),
  /** Whole stacks, or the top of them: "address" and "support > address" both match the latter. */
  reaches: oneOrMany(z.string()).optional(),
  neverReaches: oneOrMany(z.string()).optional(),
  /** In this order, with any others between. `times` is the exact number of calls that match. */
  calls: oneOrMany(orName(callFields.extend({ times: z.int().nonnegative().optional() }))).optional(),
  neverCalls: oneOrMany(orName(callFields)).optional(),
  /** By task, group or sub-agent: its latest result, matched in part. */
  results: z.record(z.string(), z.unknown()).optional(),
  says: oneOrMany(words).optional(),
  neverSays: oneOrMany(words).optional(),
  /** In the instructions or messages of a request to a model. */
  shown: oneOrMany(words).optional(),
  neverShown: oneOrMany(words).optional(),
  state: z.unknown().optional(),
  latency: z
    .strictObject({ maxMs: milliseconds, p50Ms: milliseconds, p95Ms: milliseconds, deadAirMs: milliseconds })
    .optional(),
};

export const expectationSchema = z.strictObject({
  ...windowFields,
  /** Codes of failures that must occur, and that then do not fail the run. */
  failures: oneOrMany(z.enum(EXPECTABLE_CODES)).optional(),
  /** By caller turn, counting from 1: what must hold of the stretch from that turn to the next. */
  afterTurn: z.record(z.string().regex(/^[1-9]\d*$/, "Turns count from 1"), z.strictObject(windowFields)).optional(),
});

export type ExpectationInput = z.input<typeof expectationSchema>;
export type Expectation = z.output<typeof expectationSchema>;
export type WindowExpectation = Omit<Expectation, "afterTurn" | "failures">;
export type TextPattern = z.output<typeof textPattern>;
export type CallPattern = z.output<typeof callFields> & { times?: number };
export type WordsPattern = z.output<typeof words>;

/** The expectations of the whole run, and those of each turn. */
export const windowsOf = (expect: Expectation): WindowExpectation[] => [
  expect,
  ...Object.values(expect.afterTurn ?? {}),
];
