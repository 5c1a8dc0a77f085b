/** The one schema of a caller's script, for code and for YAML. */
import { z } from "zod";
import { textPattern } from "../../engine/scoring/expect/schema.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";

const MAX_STEPS = 100_000;
const YEAR_MS = 365 * 24 * 3_600_000;

const milliseconds = z.number().nonnegative().max(YEAR_MS, "A time is at most a year");

const cue = z.union([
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

const timing = {
  /** When it begins, since the start of the run, whatever the agents or the steps before it are doing. */
  atMs: milliseconds.optional(),
  /** Waits for this, instead of for the agents to settle. */
  on: cue.optional(),
  /** How long after `on`, or else after the step before. */
  afterMs: milliseconds.optional(),
};

const action = z
  .union([
    z.strictObject({ say: z.string(), ...timing }),
    z.strictObject({ press: z.string().regex(/^[0-9*#A-D]+$/, "Keys are 0-9, *, # and A-D"), ...timing }),
    z.strictObject({ hangUp: z.literal(true), ...timing }),
    z.strictObject({ stop: z.literal(true), ...timing }),
  ])
  .refine(({ atMs, on, afterMs }) => atMs === undefined || (on ?? afterMs) === undefined, {
    message: "A step has atMs, or on and afterMs, but not both",
  });

export type Cue = z.output<typeof cue>;
export type Action = z.output<typeof action>;

interface Branch<Pattern> {
  /** Looked for in what the agents have said since the caller last spoke. */
  ifHeard: Pattern;
  steps: readonly Step<Pattern>[];
  otherwise?: readonly Step<Pattern>[];
}

export type Step<Pattern = z.output<typeof textPattern>> = string | Action | { silenceMs: number } | Branch<Pattern>;
export type StepInput = Step<z.input<typeof textPattern>>;

export const stepsSchema: z.ZodType<readonly Step[], readonly StepInput[]> = z
  .array(
    z.union([
      z.string(),
      action,
      z.strictObject({ silenceMs: milliseconds }),
      z.strictObject({
        ifHeard: textPattern,
        steps: z.lazy(() => stepsSchema),
        otherwise: z.lazy(() => stepsSchema).optional(),
      }),
    ]),
  )
  .max(MAX_STEPS, "A script has at most 100,000 steps");
