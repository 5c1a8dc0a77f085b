import { z } from "zod";
import { agentPatternsSchema } from "../../app/agent-names.ts";

const stringRecordSchema = z.record(z.string(), z.string());

/** An object is sent as JSON, as a dispatcher would send it. */
const metadataSchema = z.union([
  z.string(),
  z.record(z.string(), z.unknown()).transform((value) => JSON.stringify(value)),
]);

const dialledHumanSchema = z.union([
  z.enum(["busy", "declines", "no-answer"]),
  z.literal("answers").transform(() => ({ says: [] as string[], ringMs: 0 })),
  z.strictObject({ says: z.array(z.string().min(1)).default([]), ringMs: z.number().nonnegative().default(0) }),
]);

export const jobOptionsSchema = z.object({
  job: z.strictObject({ metadata: metadataSchema, agentName: z.string() }).partial().optional(),
  room: z
    .strictObject({ name: z.string().min(1), metadata: metadataSchema })
    .partial()
    .optional(),
  /** The caller. One with an attribute that begins with `sip.` is a SIP participant. */
  participant: z
    .strictObject({
      identity: z.string().min(1),
      name: z.string(),
      metadata: metadataSchema,
      attributes: stringRecordSchema,
      /** The caller is not in the room until the app dials a number into it. */
      outbound: z.boolean(),
    })
    .partial()
    .optional(),
  /** By the number that the app dials or transfers to, or "*" for any. */
  humans: z.record(z.string(), dialledHumanSchema).optional(),
  /** By a name for the trace, what is found in that agent's instructions and in no other's. */
  agents: agentPatternsSchema.optional(),
});

export type JobOptions = z.input<typeof jobOptionsSchema>;
export type JobSettings = z.output<typeof jobOptionsSchema>;
export type DialledHuman = z.output<typeof dialledHumanSchema>;
export type AnsweringHuman = Exclude<DialledHuman, string>;

export const JOB_OPTION_KEYS = Object.keys(jobOptionsSchema.shape);
