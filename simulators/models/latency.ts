import { z } from "zod";
import type { Random } from "../../engine/world/random.ts";

const millisecondsSchema = z.number().nonnegative();

/** Fixed, uniform between two bounds, or log-normal with that median and 95th percentile. */
export const latencySchema = z.union([
  millisecondsSchema,
  z
    .strictObject({ minMs: millisecondsSchema, maxMs: millisecondsSchema })
    .refine(({ minMs, maxMs }) => minMs <= maxMs, "minMs is above maxMs"),
  z
    .strictObject({ p50Ms: z.number().positive(), p95Ms: millisecondsSchema })
    .refine(({ p50Ms, p95Ms }) => p50Ms <= p95Ms, "p50Ms is above p95Ms"),
]);

export type Latency = z.output<typeof latencySchema>;

/** The 95th percentile of the standard normal distribution. */
const Z_SCORE_95TH_PERCENTILE = 1.6448536269514722;

export function sampleLatencyMs(latency: Latency, random: () => Random): number {
  if (typeof latency === "number") return latency;
  const next = random();
  if ("minMs" in latency) return Math.round(latency.minMs + next() * (latency.maxMs - latency.minMs));
  // Box and Muller (1958).
  const normal = Math.sqrt(-2 * Math.log(1 - next())) * Math.cos(2 * Math.PI * next());
  return Math.round(latency.p50Ms * (latency.p95Ms / latency.p50Ms) ** (normal / Z_SCORE_95TH_PERCENTILE));
}
