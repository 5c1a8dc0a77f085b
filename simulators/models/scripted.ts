import { z } from "zod";
import type { ModelRequest, Responder } from "../../engine/host/model.ts";
import type { Model, Scope } from "../../engine/host/scope.ts";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { copyAsJson } from "../../engine/trace/json.ts";
import { pricingModelNameSchema, withEstimatedUsage } from "../usage/meter.ts";
import { latencySchema } from "./latency.ts";
import { createResponsePacer } from "./pace.ts";
import { createPlaybackResponder, deliverAfterLatency, type PreparedResponse, type ResponsePacer } from "./playback.ts";

const callStepSchema = z.strictObject({ call: z.string(), input: z.unknown().optional() });
/** How long the response that it is listed in takes. */
const stepLatencySchema = z.strictObject({ latencyMs: z.number().nonnegative() });

/** Text, a call, several of these in one response, or a provider's error. */
export const modelStepSchema = z.union([
  z.string(),
  callStepSchema,
  z.array(z.union([z.string(), callStepSchema, stepLatencySchema])),
  z.strictObject({ error: z.string() }),
]);
const modelScriptsSchema = z.record(z.string(), z.array(modelStepSchema));
export const scriptedOptionsSchema = z.strictObject({
  latencyMs: latencySchema.optional(),
  /** Makes the answer stream. `latencyMs` is then the time to the first token. */
  tokensPerSecond: z.number().positive().optional(),
  /** Counts tokens and cost as this model would, such as "openai/gpt-4.1". */
  like: pricingModelNameSchema.optional(),
});

export type CallStep = z.output<typeof callStepSchema>;
export type ModelStep = string | CallStep | readonly (string | CallStep | { latencyMs: number })[] | { error: string };
export type ModelFunction = (request: ModelRequest) => ModelStep | Promise<ModelStep>;

export function call(name: string, input?: unknown): CallStep {
  return { call: name, input };
}

/** A model that follows a list of steps for each agent, or asks a function. */
export function scriptedModel(
  steps: Readonly<Record<string, readonly ModelStep[]>> | ModelFunction,
  options: z.input<typeof scriptedOptionsSchema> = {},
): Model {
  const parsed = parseInput(scriptedOptionsSchema, options, "A scripted model's options");
  if (typeof steps === "function")
    return {
      open: (scope) =>
        withEstimatedUsage(
          functionResponder(steps, scope, createResponsePacer(parsed, scope)),
          parsed.like,
          scope.clock,
        ),
    };
  const entries = Object.entries(parseInput(modelScriptsSchema, steps, "A model's script"));
  const scripts = new Map(entries.map(([agent, script]) => [agent, script.map(toPreparedResponse)]));
  return {
    scripted: [...scripts.keys()],
    calledTools: new Set(
      [...scripts.values()].flat().flatMap(({ response }) => response.calls?.map(({ name }) => name) ?? []),
    ),
    open: (scope) =>
      withEstimatedUsage(
        createPlaybackResponder(scripts, scope, createResponsePacer(parsed, scope)),
        parsed.like,
        scope.clock,
      ),
  };
}

function functionResponder(choose: ModelFunction, scope: Scope, pace: ResponsePacer): Responder {
  return {
    async respond(request) {
      let prepared: PreparedResponse;
      try {
        prepared = toPreparedResponse(parseInput(modelStepSchema, await choose(request), "its step"));
      } catch (error) {
        // An assertion in the function must fail the run, not look like a provider's error and be retried.
        return scope.abort(
          "script.function-threw",
          `The model's function threw for ${request.agent}: ${errorMessageOf(error)}`,
        );
      }
      return deliverAfterLatency(pace(prepared, request.agent), request, scope);
    },
  };
}

function toPreparedResponse(step: z.output<typeof modelStepSchema>): PreparedResponse {
  if (typeof step === "object" && "error" in step) return { response: {}, error: step.error };
  const parts = [step].flat();
  const words = parts.filter((part) => typeof part === "string");
  const calls = parts.flatMap((part) =>
    typeof part === "object" && "call" in part ? [{ name: part.call, input: copyAsJson(part.input) ?? {} }] : [],
  );
  const latencyMs = parts.find((part) => typeof part === "object" && "latencyMs" in part)?.latencyMs;
  const finishReason = calls.length > 0 ? "tool-calls" : "stop";
  return {
    response: { text: words.length > 0 ? words.join(" ") : undefined, calls, finishReason, scripted: true },
    latencyMs,
  };
}
