/** What can happen to a conversation that its scenario did not plan. It is stored with runs and saved in files. */
import { z } from "zod";

/** Counts from 1. */
const occurrenceNumberSchema = z.int().min(1).optional();
const millisecondsSchema = z.number().nonnegative();

/** In order of preference as an anchor. */
export const ANCHOR_EVENT_TYPES = [
  "tool_call",
  "transition",
  "tool_result",
  "speech_started",
  "speech",
  "model_request",
  "synthesis_started",
  "model_response",
  "caller_started",
  "caller_turn",
  "turn_detected",
] as const;

/** An event, named so that it can be found again when the timing or the code has changed. */
const eventAnchorSchema = z.strictObject({
  event: z.enum(ANCHOR_EVENT_TYPES),
  /** The tool or agent that it is about. */
  of: z.string().optional(),
  nth: occurrenceNumberSchema,
});

export const perturbationSchema = z.union([
  z.strictObject({
    caller: z.enum(["hangsUp", "stops", "interrupts", "repeats", "goesOn"]),
    on: eventAnchorSchema,
    afterMs: millisecondsSchema.optional(),
  }),
  /** `beforeLine` counts the caller's own lines from 1. One past the last is the silence before leaving. */
  z.strictObject({ silenceMs: millisecondsSchema, beforeLine: z.int().min(1) }),
  z.strictObject({ tool: z.string(), nth: occurrenceNumberSchema, lateMs: millisecondsSchema }),
  z.strictObject({
    tool: z.string(),
    nth: occurrenceNumberSchema,
    fails: z.enum(["once", "fromThenOn", "afterRunning"]),
  }),
  /** `model` is the name of the agent that asks. */
  z.strictObject({ model: z.string(), nth: occurrenceNumberSchema, lateMs: millisecondsSchema }),
  z.strictObject({ model: z.string(), nth: occurrenceNumberSchema, fails: z.enum(["once", "fromThenOn"]) }),
]);

/** The run that a scenario is a perturbation of. Its seed and its tape are reused. */
export const basedOnSchema = z.strictObject({
  file: z.string().optional(),
  scenario: z.string(),
  variant: z.string().optional(),
  trial: z.int().min(1).optional(),
  seed: z.int().nonnegative().optional(),
  /** Only that scenario's keys are taken. This one is another conversation, with its own draws and tape. */
  keysOnly: z.boolean().optional(),
});

export type EventAnchor = z.output<typeof eventAnchorSchema>;
export type Perturbation = z.output<typeof perturbationSchema>;
export type Basis = z.output<typeof basedOnSchema>;

/** The run whose seed and tape a scenario reuses, if any. */
export const reusedRunOf = ({ basedOn }: { basedOn?: Basis }): Basis | undefined =>
  basedOn?.keysOnly ? undefined : basedOn;

/** The keys that turn a scenario into a perturbation of itself. */
export interface PerturbedScenarioFields {
  perturb: readonly Perturbation[];
  basedOn: Basis;
}
