/** Answers the model requests of a perturbed run: with a departure, an aligned step, or what a tape lacks. */
import type { Middleware, ModelInvocation } from "../../engine/host/middleware.ts";
import type { ModelResponse } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { Departure } from "../../engine/scenario/perturbation.ts";
import { copyAsJson } from "../../engine/trace/json.ts";
import { runOutsideWorld } from "../../engine/world/world.ts";
import { STOP_MARKER } from "../callers/reply.ts";
import { deliverAfterLatency } from "../models/playback.ts";
import { loadPrivateFaker } from "../private-faker.ts";
import { isTapedModelCall } from "../tapes/model-call.ts";
import type { PerturbedRunRecorder } from "./probe.ts";
import { ScriptAligner, type UnperturbedRun } from "./script-aligner.ts";
import { TaskExitAttempt } from "./task-exit-attempt.ts";

type Next = (call: ModelInvocation) => Promise<ModelResponse>;

export function modelPerturbationStep(
  departures: readonly Departure[],
  unperturbed: UnperturbedRun | undefined,
  probe: PerturbedRunRecorder,
  scope: Scope,
): NonNullable<Middleware["model"]> {
  const aligner = unperturbed && new ScriptAligner(unperturbed.steps, probe, scope);

  async function depart(departure: Departure, call: ModelInvocation, next: Next): Promise<ModelResponse> {
    const { request } = call;
    const { answers, skips = [] } = departure;
    const seq = scope.trace.events.length;
    if (departure.triesEveryTool) {
      probe.exitAttempt = new TaskExitAttempt(scope, await scope.clock.io(() => runOutsideWorld(loadPrivateFaker)));
      probe.fire(departure, seq);
      return answer(call, next);
    }
    const response = answers === undefined ? undefined : responseOf(answers);
    // A request that is cancelled meanwhile has taken no other choice.
    if (response) await deliverAfterLatency({ response, latencyMs: aligner?.latencyOf(request.agent) }, request, scope);
    if (aligner?.skip(request.agent, skips) || response) probe.fire(departure, seq);
    return response ?? answer(call, next);
  }

  function answer(call: ModelInvocation, next: Next): Promise<ModelResponse> {
    const { model, request, by } = call;
    const response = by === "agent" ? probe.exitAttempt?.respond(request) : undefined;
    if (response) {
      probe.noteFallbackAnswer(request, scope);
      return deliverAfterLatency({ response, latencyMs: aligner?.latencyOf(request.agent) }, request, scope);
    }
    if (!unperturbed || !aligner || by === "judge") return next(call);
    if (unperturbed.missedTape && !model.scripted) return next(call);
    if (request.tapeKey) {
      // The simulated caller goes on with what it said before, and then leaves.
      const text = unperturbed.callerLines[probe.lines.length] ?? STOP_MARKER;
      return next({ ...call, onTapeMiss: () => deliverAfterLatency({ response: { text } }, request, scope) });
    }
    const isAligned = model.scripted ? by === "agent" : isTapedModelCall(call);
    return isAligned ? aligner.respond(request, (onTapeMiss) => next({ ...call, onTapeMiss })) : next(call);
  }

  return async (call, next) => {
    if (call.by !== "agent") return answer(call, next);
    const position = probe.modelCalls.findLast(({ request }) => request === call.request);
    const departure = departures.find(({ model, nth = 1 }) => model === position?.name && nth === position.nth);
    const response = await (departure ? depart(departure, call, next) : answer(call, next));
    // Even a function was not written for a conversation in which it made another choice.
    if (probe.hasDeparted && response.text) probe.unreliableSpeech.add(response.text);
    return response;
  };
}

function responseOf(answers: NonNullable<Departure["answers"]>): ModelResponse {
  if (typeof answers === "string") return { text: answers, finishReason: "stop", scripted: true };
  const calls = answers.map(({ call, input }) => ({ name: call, input: copyAsJson(input) ?? {} }));
  return { calls, finishReason: "tool-calls", scripted: true };
}
