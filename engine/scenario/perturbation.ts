/** What can happen to a conversation that its scenario did not plan. It is stored with runs and saved in files. */
import { z } from "zod";

/** Counts from 1. */
const nth = z.int().min(1).optional();
const milliseconds = z.number().nonnegative();

/** In order of preference as an anchor. */
export const ANCHOR_EVENTS = [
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
const anchor = z.strictObject({
  event: z.enum(ANCHOR_EVENTS),
  /** The tool or agent that it is about. */
  of: z.string().optional(),
  nth,
});

export const perturbationSchema = z.union([
  z.strictObject({
    caller: z.enum(["hangsUp", "stops", "interrupts", "repeats", "goesOn"]),
    on: anchor,
    afterMs: milliseconds.optional(),
  }),
  /** `beforeLine` counts the caller's own lines from 1. One past the last is the silence before leaving. */
  z.strictObject({ silenceMs: milliseconds, beforeLine: z.int().min(1) }),
  z.strictObject({ tool: z.string(), nth, lateMs: milliseconds }),
  z.strictObject({ tool: z.string(), nth, fails: z.enum(["once", "fromThenOn", "afterRunning"]) }),
  /** `model` is the name of the agent that asks. */
  z.strictObject({ model: z.string(), nth, lateMs: milliseconds }),
  z.strictObject({ model: z.string(), nth, fails: z.enum(["once", "fromThenOn"]) }),
]);

/** The run that a scenario is a perturbation of. Its seed and its tape are reused. */
export const basisSchema = z.strictObject({
  file: z.string().optional(),
  scenario: z.string(),
  variant: z.string().optional(),
  trial: z.int().min(1).optional(),
  seed: z.int().nonnegative().optional(),
});

export type Anchor = z.output<typeof anchor>;
export type Perturbation = z.output<typeof perturbationSchema>;
export type Basis = z.output<typeof basisSchema>;

/** The keys that turn a scenario into a perturbation of itself. */
export interface Perturbed {
  perturb: readonly Perturbation[];
  basedOn: Basis;
}
