/** The one mechanism behind `faultyModel`, `faultyTool`, `voice.faults` and `perturb`: chosen calls are made late, or made to fail. */

import type { Middleware, ModelInvocation, SpeechService } from "../../engine/host/middleware.ts";
import type { ModelResponse } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { Speculation } from "../../engine/host/speculation.ts";
import { ClassifiedToolError, LostResultError } from "../../engine/host/tool-error.ts";
import { CutStreamError } from "../../engine/host/wire.ts";
import type { TextPart } from "../../engine/trace/events.ts";
import { isAgentNamed } from "../../engine/trace/shared-id.ts";
import { sleep } from "../../engine/world/clock.ts";
import { type Latency, sampleLatencyMs } from "../models/latency.ts";
import { createUnusedStepCallback, deliverAfterLatency, type PreparedResponse } from "../models/playback.ts";

export interface Fault {
  target: "model" | "tool" | SpeechService;
  /** Only this agent's calls, and only those of this tool. */
  agent?: string;
  tool?: string;
  /** Whether it applies to the nth call that matches, counting from 1. */
  on?(nth: number): boolean;
  /** The chance that it applies. */
  rate?: number;
  delayMs?: Latency;
  error?: string;
  /** The model or tool does its work before the error. */
  afterRunning?: boolean;
  /** `speculation` is that of the model request which it strikes. */
  onApply?(speculation?: Speculation): void;
}

export interface FaultMiddleware extends Required<Pick<Middleware, "model" | "tool" | "speech">> {
  /** By fault, the calls so far that it could have applied to. */
  readonly counts: readonly number[];
}

interface CutOffScriptStep extends PreparedResponse {
  /** That of the request which took the step. If it is discarded, the script has the step back. */
  speculation: Speculation | undefined;
}

/** The middleware that applies `faults` in one run. */
export function createFaultMiddleware(faults: readonly Fault[], scope: Scope): FaultMiddleware {
  const counts = faults.map(() => 0);
  /** By agent: steps of a script that a fault cut off, which the script would not give a second time. */
  const lost = new Map<string, CutOffScriptStep[]>();
  const keep = (agent: string, step: CutOffScriptStep): void =>
    void lost.set(agent, [...(lost.get(agent) ?? []), step]);
  const takeLost = (agent: string): CutOffScriptStep | undefined => {
    const [step, ...rest] = lost.get(agent)?.filter(({ speculation }) => speculation?.outcome !== "discarded") ?? [];
    lost.set(agent, rest);
    return step;
  };

  /** `name` is the tool's, or for a model the agent's. Each name draws from a random stream of its own. */
  const faultsFor = (target: Fault["target"], agent: string, name: string, speculation?: Speculation): Fault[] =>
    faults.filter((fault, index) => {
      if (fault.target !== target || !isAgentNamed(agent, fault.agent ?? agent) || (fault.tool ?? name) !== name)
        return false;
      counts[index] = (counts[index] ?? 0) + 1;
      const applies =
        (fault.on?.(counts[index]) ?? true) &&
        scope.random(`fault ${index} of ${target} ${name}`)() < (fault.rate ?? 1);
      if (applies) fault.onApply?.(speculation);
      return applies;
    });
  const delaysOf = (applied: Fault[], stream: string): number[] =>
    applied.flatMap(({ delayMs }) =>
      delayMs === undefined ? [] : sampleLatencyMs(delayMs, () => scope.random(stream)),
    );

  async function faultyModelCall(
    call: ModelInvocation,
    applied: Fault[],
    ask: () => Promise<ModelResponse>,
  ): Promise<ModelResponse> {
    const { model, request } = call;
    const stallMs = delaysOf(applied, `stall of ${request.agent}`).reduce((a, b) => a + b, 0);
    if (stallMs > 0) await deliverAfterLatency({ response: {}, latencyMs: stallMs }, request, scope);
    const failures = applied.filter(({ error }) => error !== undefined);
    for (const { error, afterRunning } of failures) if (!afterRunning) throw new Error(error);
    const askedAtMs = scope.clock.nowMs;
    const response = await ask();
    if (failures[0]) {
      const { agent, speculation } = request;
      if (model.scripted) keep(agent, { response, latencyMs: scope.clock.nowMs - askedAtMs, speculation });
      throw new CutStreamError(failures[0].error);
    }
    if (stallMs === 0) return response;
    const firstTokenMs = response.firstTokenMs === undefined ? undefined : response.firstTokenMs + stallMs;
    const parts = response.parts?.map(([afterMs, length]): TextPart => [afterMs + stallMs, length]);
    return { ...response, firstTokenMs, parts, measured: undefined };
  }

  async function faultyToolCall(name: string, applied: Fault[], run: () => unknown): Promise<unknown> {
    for (const delayMs of delaysOf(applied, `delay of ${name}`)) await sleep(scope.clock, delayMs);
    const failure = applied.find(({ error }) => error !== undefined);
    if (failure?.error === undefined) return run();
    if (failure.afterRunning) throw new LostResultError(failure.error, await run());
    throw new ClassifiedToolError("injected", failure.error);
  }

  return {
    counts,
    model(call, next) {
      const { request } = call;
      const ask = (): Promise<ModelResponse> => {
        const again = takeLost(request.agent);
        if (!again) return next(call);
        return deliverAfterLatency(
          again,
          request,
          scope,
          createUnusedStepCallback(request, scope, () => keep(request.agent, again)),
        );
      };
      const applied = faultsFor("model", request.agent, request.agent, request.speculation);
      return applied.length === 0 ? ask() : faultyModelCall(call, applied, ask);
    },
    speech(service, next) {
      const applied = faultsFor(service, "", service);
      const { lateMs, error } = next(service);
      return {
        lateMs: delaysOf(applied, `delay of ${service}`).reduce((a, b) => a + b, lateMs),
        error: applied.find((fault) => fault.error !== undefined)?.error ?? error,
      };
    },
    tool(call, next) {
      const applied = faultsFor("tool", call.agent, call.name);
      return applied.length === 0 ? next(call) : faultyToolCall(call.name, applied, () => next(call));
    },
  };
}
