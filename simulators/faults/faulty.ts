/** Faults that a scenario puts on one model or one tool: on chosen calls, or by seeded chance. */
import { z } from "zod";
import type { Model, Scope } from "../../engine/host/scope.ts";
import type { StandIn } from "../../engine/host/stand-in.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { latencySchema } from "../models/latency.ts";
import { type Fault, injectFaults } from "./inject.ts";

const ordinal = z.int().min(1);

/** A fault with none of these applies to every call. */
const when = z.strictObject({
  /** Only this agent's calls. */
  agent: z.string().optional(),
  /** Only the calls with these numbers, counted from 1 in each run. A retry is a call too. */
  on: z.union([ordinal, z.array(ordinal).min(1)]).optional(),
  /** The chance that it applies to a call. */
  rate: z.number().min(0).max(1).optional(),
});

const modelFaultSchema = z.union([
  /** The provider refuses at once. */
  when.extend({ error: z.string() }),
  /** The provider is silent for this long before it begins. */
  when.extend({ stallMs: latencySchema }),
  /** The model takes its time, and then the stream breaks off. */
  when.extend({ cut: z.literal(true) }),
]);

const toolFaultSchema = z.union([
  /** With `afterRunning` the tool does its work first, as when a reply is lost on the way back. */
  when.extend({ error: z.string(), afterRunning: z.boolean().optional() }),
  when.extend({ delayMs: latencySchema }),
]);

export type ModelFault = z.output<typeof modelFaultSchema>;
export type ToolFault = z.output<typeof toolFaultSchema>;

const CUT_STREAM_MESSAGE = "The stream ended before the response was complete.";

function faultOf(target: Fault["target"], { on, ...given }: ModelFault | ToolFault): Fault {
  const fault = { ...given, target, on: on === undefined ? undefined : (nth: number) => [on].flat().includes(nth) };
  if ("cut" in given) return { ...fault, error: CUT_STREAM_MESSAGE, afterRunning: true };
  return "stallMs" in given ? { ...fault, delayMs: given.stallMs } : fault;
}

const targetsOf = (faults: readonly Fault[]): string[] => faults.flatMap(({ agent }) => agent ?? []);

/** `model`, with a provider's failures. No fault uses up a step of a script. */
export function faultyModel(model: Model, given: ModelFault | readonly ModelFault[]): Model {
  const faults = parseInput(z.array(modelFaultSchema), [given].flat(), "A model's faults").map((each) =>
    faultOf("model", each),
  );
  const { scripted, samples, settings, targets = [] } = model;
  return {
    scripted,
    samples,
    settings,
    targets: [...targets, ...targetsOf(faults).filter((name) => name !== "caller" && name !== "judge")],
    open(scope) {
      const [inner, injected] = [scope.responder(model), injectFaults(faults, scope)];
      return { respond: (request) => injected.model({ model, request, by: "model" }, () => inner.respond(request)) };
    },
  };
}

/** A stand-in for a scenario's `tools`: the real tool, but late or failing. */
export function faultyTool(given: ToolFault | readonly ToolFault[]): StandIn {
  const faults = parseInput(z.array(toolFaultSchema), [given].flat(), "A tool's faults").map((each) =>
    faultOf("tool", each),
  );
  const byRun = new WeakMap<Scope, ReturnType<typeof injectFaults>>();
  const standIn: StandIn = async (_, call) => {
    const injected = byRun.get(call.scope) ?? injectFaults(faults, call.scope);
    byRun.set(call.scope, injected);
    return injected.tool(call, call.proceed);
  };
  return Object.assign(standIn, { targets: targetsOf(faults) });
}
