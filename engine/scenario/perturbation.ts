/** What can happen to a conversation that its scenario did not plan. It is stored with runs and saved in files. */
import { z } from "zod";

/** Counts from 1. */
const occurrenceNumberSchema = z.int().min(1).optional();
const millisecondsSchema = z.number().nonnegative();
const speechServiceSchema = z.enum(["recognition", "synthesis"]);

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

/** The model makes another choice at one request. `model` is the name of the agent that asks. */
const departureSchema = z
  .strictObject({
    model: z.string(),
    nth: occurrenceNumberSchema,
    /** Words, or calls to make at once. Without it, the model goes on to the step after those that it skips. */
    answers: z
      .union([z.string(), z.array(z.strictObject({ call: z.string(), input: z.unknown().optional() })).min(1)])
      .optional(),
    /** The next calls of its script or tape, by their tools' names, which it then leaves out. */
    skips: z.array(z.string()).min(1).optional(),
    /** From this request on it tries to leave the task that it is in. The run fails if no call does. */
    triesEveryTool: z.literal(true).optional(),
  })
  .refine(
    ({ answers, skips, triesEveryTool }) => ((answers ?? skips) === undefined) !== (triesEveryTool === undefined),
    "It needs lateMs, fails, answers or skips, or else triesEveryTool.",
  );

export const perturbationSchema = z.union([
  z.strictObject({
    caller: z.enum(["hangsUp", "stops", "interrupts", "repeats", "goesOn", "backchannels", "makesNoise"]),
    on: eventAnchorSchema,
    afterMs: millisecondsSchema.optional(),
  }),
  /** `beforeLine` counts the caller's own lines from 1. One past the last is the silence before leaving. */
  z.strictObject({ silenceMs: millisecondsSchema, beforeLine: z.int().min(1) }),
  /** In the middle of that line of the caller's own. */
  z.strictObject({ pauseMs: millisecondsSchema, inLine: z.int().min(1) }),
  z.strictObject({ speech: speechServiceSchema, nth: occurrenceNumberSchema, lateMs: millisecondsSchema }),
  z.strictObject({ speech: speechServiceSchema, nth: occurrenceNumberSchema, fails: z.literal("once") }),
  z.strictObject({ tool: z.string(), nth: occurrenceNumberSchema, lateMs: millisecondsSchema }),
  z.strictObject({
    tool: z.string(),
    nth: occurrenceNumberSchema,
    fails: z.enum(["once", "fromThenOn", "afterRunning"]),
  }),
  /** `model` is the name of the agent that asks. */
  z.strictObject({ model: z.string(), nth: occurrenceNumberSchema, lateMs: millisecondsSchema }),
  z.strictObject({ model: z.string(), nth: occurrenceNumberSchema, fails: z.enum(["once", "fromThenOn"]) }),
  departureSchema,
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
export type Departure = z.output<typeof departureSchema>;
export type CallFault = Extract<Perturbation, { lateMs: number } | { fails: string }>;
export type Basis = z.output<typeof basedOnSchema>;

export const isDeparture = (perturbation: Perturbation): perturbation is Departure =>
  "answers" in perturbation || "skips" in perturbation || "triesEveryTool" in perturbation;

/** The time that a delay, a silence or a pause adds. */
export function addedDelayMsOf(perturbation: Perturbation): number {
  if ("silenceMs" in perturbation) return perturbation.silenceMs;
  if ("pauseMs" in perturbation) return perturbation.pauseMs;
  return "lateMs" in perturbation ? perturbation.lateMs : 0;
}

/** The keys that turn a scenario into a perturbation of itself. */
export interface PerturbedScenarioFields {
  perturb: readonly Perturbation[];
  basedOn: Basis;
}
