/** Faults that a scenario puts on one model, one tool or a speech service: on chosen calls, or by seeded chance. */
import { z } from "zod";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Model, Scope } from "../../engine/host/scope.ts";
import type { Speculation } from "../../engine/host/speculation.ts";
import type { StandIn } from "../../engine/host/stand-in.ts";
import type { SpeechFault } from "../../engine/host/voice.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { latencySchema } from "../models/latency.ts";
import { createFaultMiddleware, type Fault, type FaultMiddleware } from "./inject.ts";

const callNumberSchema = z.int().min(1);

/** A fault with none of these applies to every call. */
const faultConditionSchema = z.strictObject({
  /** Only this agent's calls. */
  agent: z.string().optional(),
  /** Only the calls with these numbers, counted from 1 in each run. A retry is a call too. */
  on: z.union([callNumberSchema, z.array(callNumberSchema).min(1)]).optional(),
  /** The chance that it applies to a call. */
  rate: z.number().min(0).max(1).optional(),
});

const modelFaultSchema = z.union([
  /** The provider refuses at once. */
  faultConditionSchema.extend({ error: z.string() }),
  /** The provider is silent for this long before it begins. */
  faultConditionSchema.extend({ stallMs: latencySchema }),
  /** The model takes its time, and then the stream breaks off. */
  faultConditionSchema.extend({ cut: z.literal(true) }),
]);

const toolFaultSchema = z.union([
  /** With `afterRunning` the tool does its work first, as when a reply is lost on the way back. */
  faultConditionSchema.extend({ error: z.string(), afterRunning: z.boolean().optional() }),
  faultConditionSchema.extend({ delayMs: latencySchema }),
]);

export type ModelFault = z.output<typeof modelFaultSchema>;
export type ToolFault = z.output<typeof toolFaultSchema>;

const CUT_STREAM_MESSAGE = "The stream ended before the response was complete.";

type UserFaultSpec = ModelFault | ToolFault | (SpeechFault & { agent?: never });

function toInjectableFault(target: Fault["target"], { on, ...given }: UserFaultSpec): Fault {
  const fault = { ...given, target, on: on === undefined ? undefined : (nth: number) => [on].flat().includes(nth) };
  if ("cut" in given) return { ...fault, error: CUT_STREAM_MESSAGE, afterRunning: true };
  return "stallMs" in given ? { ...fault, delayMs: given.stallMs } : fault;
}

/** Applies `given` in one run, and has the run fail for each fault that is due and does not strike. */
function activateFaultsForRun(
  target: Fault["target"],
  subject: string,
  given: readonly UserFaultSpec[],
  scope: Scope,
): FaultMiddleware {
  /** By fault, for each call that it struck, the speculation of that call. */
  const strikes = given.map((): (Speculation | undefined)[] => []);
  const injected = createFaultMiddleware(
    given.map((each, index) => ({
      ...toInjectableFault(target, each),
      onApply: (speculation) => strikes[index]?.push(speculation),
    })),
    scope,
  );
  scope.missedFaults.push(() =>
    given.flatMap(({ on = 1, rate = 1, agent }, index) => {
      const made = injected.counts[index] ?? 0;
      const missed = [on].flat().find((nth) => nth > made);
      if (rate < 1) return [];
      const whose = `${subject}${agent === undefined ? "" : ` by ${agent}`}`;
      if (missed === undefined) {
        if (!strikes[index]?.every((speculation) => speculation?.outcome === "discarded")) return [];
        return `A fault struck only speculative calls to ${whose}, which were thrown away. Put it on a later call.`;
      }
      return `A fault was due on call ${missed} to ${whose}, but there ${made === 1 ? "was 1 call" : `were ${made} calls`}.`;
    }),
  );
  return injected;
}

const targetedAgentNames = (faults: readonly UserFaultSpec[]): string[] => faults.flatMap(({ agent }) => agent ?? []);

/** `model`, with a provider's failures. No fault uses up a step of a script. */
export function faultyModel(model: Model, given: ModelFault | readonly ModelFault[]): Model {
  const faults = parseInput(z.array(modelFaultSchema), [given].flat(), "A model's faults");
  const { scripted, calledTools, samples, settings, targets = [] } = model;
  return {
    scripted,
    calledTools,
    samples,
    settings,
    targets: [...targets, ...targetedAgentNames(faults).filter((name) => name !== "caller" && name !== "judge")],
    open(scope) {
      const [inner, injected] = [scope.responder(model), activateFaultsForRun("model", "the model", faults, scope)];
      return { respond: (request) => injected.model({ model, request, by: "model" }, () => inner.respond(request)) };
    },
  };
}

/** A scenario's `voice.faults`, in one run. */
export function speechFaultMiddleware(faults: readonly SpeechFault[], scope: Scope): Middleware[] {
  return [...new Set(faults.map(({ service }) => service))].map((service) => {
    const own = faults.filter((fault) => fault.service === service);
    return { speech: activateFaultsForRun(service, service, own, scope).speech };
  });
}

/** A stand-in for a scenario's `tools`: the real tool, but late or failing. */
export function faultyTool(given: ToolFault | readonly ToolFault[]): StandIn {
  const faults = parseInput(z.array(toolFaultSchema), [given].flat(), "A tool's faults");
  const byRun = new WeakMap<Scope, FaultMiddleware>();
  const open = (scope: Scope, name: string): FaultMiddleware => {
    const injected = byRun.get(scope) ?? activateFaultsForRun("tool", name === "*" ? "any tool" : name, faults, scope);
    byRun.set(scope, injected);
    return injected;
  };
  const standIn: StandIn = async (_, call) => open(call.scope, call.name).tool(call, call.proceed);
  return Object.assign(standIn, { targets: targetedAgentNames(faults), open });
}
