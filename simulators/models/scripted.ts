import { z } from "zod";
import type { ModelRequest, Responder } from "../../engine/host/model.ts";
import type { Model, Scope } from "../../engine/host/scope.ts";
import { messageOf } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { snapshot } from "../../engine/trace/json.ts";
import { likeSchema, metered } from "../usage/meter.ts";
import { type Latency, latencySchema } from "./latency.ts";
import { deliver, type PreparedResponse, playback } from "./playback.ts";

const callSchema = z.strictObject({ call: z.string(), input: z.unknown().optional() });

/** Text, a call, several of these in one response, or a provider's error. */
export const modelStepSchema = z.union([
  z.string(),
  callSchema,
  z.array(z.union([z.string(), callSchema])),
  z.strictObject({ error: z.string() }),
]);
const modelScriptsSchema = z.record(z.string(), z.array(modelStepSchema));
export const scriptedOptionsSchema = z.strictObject({
  latencyMs: latencySchema.optional(),
  /** Counts tokens and cost as this model would, such as "openai/gpt-4.1". */
  like: likeSchema.optional(),
});

export type CallStep = z.output<typeof callSchema>;
export type ModelStep = string | CallStep | readonly (string | CallStep)[] | { error: string };
export type ModelFunction = (request: ModelRequest) => ModelStep | Promise<ModelStep>;

export function call(name: string, input?: unknown): CallStep {
  return { call: name, input };
}

/** A model that follows a list of steps for each agent, or asks a function. */
export function scriptedModel(
  steps: Readonly<Record<string, readonly ModelStep[]>> | ModelFunction,
  options: z.input<typeof scriptedOptionsSchema> = {},
): Model {
  const { latencyMs = 0, like } = parseInput(scriptedOptionsSchema, options, "A scripted model's options");
  if (typeof steps === "function")
    return { open: (scope) => metered(asking(steps, scope, latencyMs), like, scope.clock) };
  const entries = Object.entries(parseInput(modelScriptsSchema, steps, "A model's script"));
  const scripts = new Map(entries.map(([agent, script]) => [agent, script.map(prepare)]));
  return {
    scripted: [...scripts.keys()],
    open: (scope) => metered(playback(scripts, scope, latencyMs), like, scope.clock),
  };
}

function asking(choose: ModelFunction, scope: Scope, latency: Latency): Responder {
  return {
    async respond(request) {
      let prepared: PreparedResponse;
      try {
        prepared = prepare(parseInput(modelStepSchema, await choose(request), "its step"));
      } catch (error) {
        // An assertion in the function must fail the run, not look like a provider's error and be retried.
        return scope.abort(
          "script.function-threw",
          `The model's function threw for ${request.agent}: ${messageOf(error)}`,
        );
      }
      return deliver(prepared, request, scope, latency);
    },
  };
}

function prepare(step: z.output<typeof modelStepSchema>): PreparedResponse {
  if (typeof step === "object" && "error" in step) return { response: {}, error: step.error };
  const parts = [step].flat();
  const words = parts.filter((part) => typeof part === "string");
  const calls = parts.flatMap((part) =>
    typeof part === "string" ? [] : [{ name: part.call, input: snapshot(part.input) ?? {} }],
  );
  return { response: { text: words.length > 0 ? words.join(" ") : undefined, calls } };
}
