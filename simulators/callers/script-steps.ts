/** The one schema of a caller's script, for code and for YAML. */
import { z } from "zod";
import { textPatternSchema } from "../../engine/scoring/expect/schema.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";

const MAX_SCRIPT_STEPS = 100_000;
const YEAR_MS = 365 * 24 * 3_600_000;

const millisecondsSchema = z.number().nonnegative().max(YEAR_MS, "A time is at most a year");

const stepCueSchema = z.union([
  /** An agent starts to speak: that one, or any. */
  z.strictObject({ speaks: z.union([z.string(), z.literal(true)]) }),
  z.strictObject({
    transition: z.enum(["start", "delegate", "spawn", "return", "handoff"]),
    to: z.string().optional(),
  }),
  /** A tool of that name is called. */
  z.strictObject({ calls: z.string() }),
  z.custom<(event: TraceEvent) => boolean>((value) => typeof value === "function"),
]);

const stepTimingFields = {
  /** When it begins, since the start of the run, whatever the agents or the steps before it are doing. */
  atMs: millisecondsSchema.optional(),
  /** Waits for this, instead of for the agents to settle. */
  on: stepCueSchema.optional(),
  /** How long after `on`, or else after the step before. */
  afterMs: millisecondsSchema.optional(),
};

const wordsSchema = z.string().regex(/\S/, "Expected words. For a sound without any, use noiseMs");

const phrasesSchema = z
  .array(z.union([wordsSchema, z.strictObject({ pauseMs: millisecondsSchema })]))
  .refine(
    (parts) => parts.length % 2 === 1 && parts.every((part, at) => (typeof part === "string") === (at % 2 === 0)),
    {
      message: "Expected words and pauses in turn, with words first and last",
    },
  );

const callerActionSchema = z
  .union([
    z.strictObject({
      say: z.union([z.string(), phrasesSchema]),
      /** What recognition makes of it: one text for each phrase. */
      heardAs: z.union([wordsSchema, z.array(wordsSchema)]).optional(),
      ...stepTimingFields,
    }),
    z.strictObject({ backchannel: wordsSchema, ...stepTimingFields }),
    z.strictObject({ noiseMs: millisecondsSchema.positive(), ...stepTimingFields }),
    z.strictObject({ press: z.string().regex(/^[0-9*#A-D]+$/, "Keys are 0-9, *, # and A-D"), ...stepTimingFields }),
    z.strictObject({ hangUp: z.literal(true), ...stepTimingFields }),
    z.strictObject({ stop: z.literal(true), ...stepTimingFields }),
  ])
  .refine(({ atMs, on, afterMs }) => atMs === undefined || (on ?? afterMs) === undefined, {
    message: "A step has atMs, or on and afterMs, but not both",
  })
  .refine(
    (step) => !("say" in step && step.heardAs) || [step.heardAs].flat().length === ([step.say].flat().length + 1) / 2,
    { message: "Expected one text for each phrase of say", path: ["heardAs"] },
  );

export type StepCue = z.output<typeof stepCueSchema>;
export type CallerActionStep = z.output<typeof callerActionSchema>;

interface IfHeardBranch<Pattern> {
  /** Looked for in what the agents have said since the caller last spoke. */
  ifHeard: Pattern;
  steps: readonly CallerScriptStep<Pattern>[];
  otherwise?: readonly CallerScriptStep<Pattern>[];
}

export type CallerScriptStep<Pattern = z.output<typeof textPatternSchema>> =
  string | CallerActionStep | { silenceMs: number } | IfHeardBranch<Pattern>;
export type StepInput = CallerScriptStep<z.input<typeof textPatternSchema>>;

export const stepsSchema: z.ZodType<readonly CallerScriptStep[], readonly StepInput[]> = z
  .array(
    z.union([
      z.string(),
      callerActionSchema,
      z.strictObject({ silenceMs: millisecondsSchema }),
      z.strictObject({
        ifHeard: textPatternSchema,
        steps: z.lazy(() => stepsSchema),
        otherwise: z.lazy(() => stepsSchema).optional(),
      }),
    ]),
  )
  .max(MAX_SCRIPT_STEPS, "A script has at most 100,000 steps");
