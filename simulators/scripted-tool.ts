/** A stand-in that gives a list of results, one for each call. */
import { z } from "zod";
import type { Scope } from "../engine/host/scope.ts";
import type { StandIn } from "../engine/host/stand-in.ts";
import { parseInput } from "../engine/input/parse-input.ts";
import { sleep } from "../engine/world/clock.ts";

export const toolResultsSchema = z.array(
  z
    .strictObject({
      output: z.unknown().optional(),
      error: z.string().optional(),
      durationMs: z.number().nonnegative().optional(),
    })
    .refine(
      ({ output, error }) => output === undefined || error === undefined,
      "Give an output or an error, not both.",
    ),
);

export function scriptedTool(given: z.input<typeof toolResultsSchema>): StandIn {
  const results = parseInput(toolResultsSchema, given, "A tool's results");
  const callCounts = new WeakMap<Scope, number>();
  return async (_input, { scope, name }) => {
    const index = callCounts.get(scope) ?? 0;
    callCounts.set(scope, index + 1);
    const result = results[index];
    if (!result) return scope.abort("script.ran-out", `The stand-in for ${name} has no result for call ${index + 1}.`);
    if (result.durationMs) await sleep(scope.clock, result.durationMs);
    if (result.error !== undefined) throw new Error(result.error);
    return structuredClone(result.output);
  };
}
