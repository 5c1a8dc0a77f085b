/** The schemas of the models that call a provider, for code and for YAML. */
import { z } from "zod";
import { pricingModelNameSchema } from "../usage/meter.ts";

const MAX_TIMEOUT_MS = 24 * 3_600_000;

/** What is sent with each request. It shapes the answer, so it is part of a tape's key. */
export const samplingSchema = z.object({
  temperature: z.number().nonnegative().optional(),
  topP: z.number().min(0).max(1).optional(),
  maxOutputTokens: z.int().positive().optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
});

export const liveOptionsSchema = z.strictObject({
  ...samplingSchema.shape,
  /** The model whose prices apply, such as "openai/gpt-4.1", where its own name does not say. */
  like: pricingModelNameSchema.optional(),
  /** Its calls cost nothing, as on a local server. */
  free: z.boolean().optional(),
  /** Requests in flight at once, at its provider. */
  concurrency: z.int().positive().optional(),
  requestsPerMinute: z.number().positive().optional(),
  /** For one attempt, from the request to the end of the stream. */
  timeoutMs: z.number().positive().max(MAX_TIMEOUT_MS).default(120_000),
  retries: z.int().nonnegative().default(5),
  /** No request is sent once all the live calls of the command, or of the process, have cost this much. */
  maxCostUsd: z.number().nonnegative().optional(),
});

export const endpointSchema = liveOptionsSchema.extend({
  baseURL: z
    .url({ protocol: /^https?$/, error: "Expected a URL such as http://localhost:11434/v1" })
    .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), "Give credentials as apiKey or headers, not in the URL"),
  model: z.string().min(1),
  apiKey: z.string().trim().optional(),
  /** The environment variable that holds the key, for a scenario file that cannot read one itself. */
  apiKeyEnv: z
    .string()
    .regex(/^[A-Z_][A-Z\d_]*$/, "Expected the name of an environment variable")
    .optional(),
  headers: z.record(z.string(), z.string()).optional(),
});

/** The app's own request has its sampling settings, and the app its retries. */
export const appModelOptionsSchema = liveOptionsSchema
  .pick({ like: true, free: true, concurrency: true, requestsPerMinute: true, maxCostUsd: true })
  // The vendors' clients wait for as long.
  .extend({ timeoutMs: z.number().positive().max(MAX_TIMEOUT_MS).default(600_000) });

export type AppModelOptions = z.input<typeof appModelOptionsSchema>;
export type AppModelSettings = z.output<typeof appModelOptionsSchema>;
export type LiveOptions = z.input<typeof liveOptionsSchema>;
export type Endpoint = z.input<typeof endpointSchema>;
