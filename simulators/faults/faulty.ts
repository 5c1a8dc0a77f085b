/** Makes models and tools misbehave: on chosen calls, or by seeded chance. */
import { z } from "zod";
import type { Model, ModelRequest, ModelResponse, Responder } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { StandIn } from "../../engine/host/stand-in.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { sleep } from "../../engine/world/clock.ts";
import { drawLatencyMs, latencySchema } from "../models/latency.ts";
import { deliver, type PreparedResponse } from "../models/playback.ts";

const ordinal = z.int().min(1);

/** A fault with none of these strikes every call. */
const when = z.strictObject({
  /** Only this agent's calls. */
  agent: z.string().optional(),
  /** Only the calls with these numbers, counted from 1 in each run. A retry is a call too. */
  on: z.union([ordinal, z.array(ordinal).min(1)]).optional(),
  /** The chance that it strikes a call. */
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

const CUT = "The stream ended before the response was complete.";

function targetsOf(faults: readonly z.output<typeof when>[]): string[] {
  return faults.flatMap(({ agent }) => agent ?? []);
}

/** Says which faults strike each call of one run. Each subject draws from its own stream. */
function striker<Fault extends z.output<typeof when>>(
  faults: readonly Fault[],
  scope: Scope,
): (agent: string, subject: string) => Fault[] {
  const seen = faults.map(() => 0);
  return (agent, subject) =>
    faults.filter(({ agent: target = agent, on, rate = 1 }, index) => {
      if (target !== agent) return false;
      const number = (seen[index] ?? 0) + 1;
      seen[index] = number;
      return [on ?? number].flat().includes(number) && scope.random(`fault ${index} of ${subject}`)() < rate;
    });
}

/** `model`, with a provider's troubles. No fault uses up a step of a script. */
export function faultyModel(model: Model, faults: ModelFault | readonly ModelFault[]): Model {
  const parsed = parseInput(z.array(modelFaultSchema), [faults].flat(), "A model's faults");
  const { scripted, samples, targets = [] } = model;
  return {
    scripted,
    samples,
    targets: [...targets, ...targetsOf(parsed).filter((name) => name !== "caller" && name !== "judge")],
    open: (scope) => withFaults(scope.responder(model), parsed, scope, scripted !== undefined),
  };
}

/** `isScript` says that the responder would not give a lost answer a second time. */
export function withFaults(
  inner: Responder,
  faults: readonly ModelFault[],
  scope: Scope,
  isScript: boolean,
): Responder {
  const strike = striker(faults, scope);
  const lost = new Map<string, PreparedResponse[]>();
  const keep = (agent: string, answer: PreparedResponse): void =>
    void lost.set(agent, [...(lost.get(agent) ?? []), answer]);

  const ask = (request: ModelRequest): Promise<ModelResponse> => {
    const again = lost.get(request.agent)?.shift();
    return again ? deliver(again, request, scope, 0, () => keep(request.agent, again)) : inner.respond(request);
  };

  return {
    async respond(request) {
      const { agent } = request;
      const struck = strike(agent, `model ${agent}`);
      let stallMs = 0;
      for (const fault of struck) {
        if ("stallMs" in fault) stallMs += drawLatencyMs(fault.stallMs, () => scope.random(`stall of ${agent}`));
      }
      if (stallMs > 0) await deliver({ response: {} }, request, scope, stallMs);
      for (const fault of struck) if ("error" in fault) throw new Error(fault.error);

      const askedAtMs = scope.clock.nowMs;
      const response = await ask(request);
      if (struck.some((fault) => "cut" in fault)) {
        if (isScript) keep(agent, { response, latencyMs: scope.clock.nowMs - askedAtMs });
        throw new Error(CUT);
      }
      if (stallMs === 0) return response;
      const firstTokenMs = response.firstTokenMs === undefined ? undefined : response.firstTokenMs + stallMs;
      return { ...response, firstTokenMs, measured: undefined };
    },
  };
}

/** A stand-in for a scenario's `tools`: the real tool, but late or failing. */
export function faultyTool(faults: ToolFault | readonly ToolFault[]): StandIn {
  const parsed = parseInput(z.array(toolFaultSchema), [faults].flat(), "A tool's faults");
  const strikers = new WeakMap<Scope, ReturnType<typeof striker<ToolFault>>>();
  const standIn: StandIn = async (_, { agent, name, scope, proceed }) => {
    const strike = strikers.get(scope) ?? striker(parsed, scope);
    strikers.set(scope, strike);
    const struck = strike(agent, `tool ${name}`);
    for (const fault of struck) {
      if (!("delayMs" in fault)) continue;
      const delayMs = drawLatencyMs(fault.delayMs, () => scope.random(`delay of ${name}`));
      await sleep(scope.clock, delayMs);
    }
    const failure = struck.find((fault) => "error" in fault);
    if (!failure) return proceed();
    if (failure.afterRunning) await proceed();
    throw new Error(failure.error);
  };
  return Object.assign(standIn, { targets: targetsOf(parsed) });
}
