/** A scenario's `perturb`, and explore's, as middleware. */

import type { Middleware } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { addedDelayMsOf, type CallFault, isDeparture, type Perturbation } from "../../engine/scenario/perturbation.ts";
import { Cancelled } from "../../engine/world/cancellation.ts";
import { createFaultMiddleware, type Fault } from "./inject.ts";
import { callerPerturbationMiddleware } from "./perturb-caller.ts";
import { modelPerturbationStep } from "./perturb-model.ts";
import type { PerturbedRunRecorder } from "./probe.ts";
import type { UnperturbedRun } from "./script-aligner.ts";

/** It is in the message of every injected error, which is how one is told from the agents' own after they rethrow it. */
export const INJECTED_FAULT_MARKER = "(an injected fault)";

/** How much longer than its unperturbed run and its own delays a conversation may take before the caller gives up. */
const CALLER_GIVE_UP_MARGIN_MS = 600_000;

/** `unperturbed` is the trace of the same run without `perturbations`. `probe` gets what the new trace will not show. */
export function perturbMiddleware(
  perturbations: readonly Perturbation[],
  unperturbed: UnperturbedRun | undefined,
  probe: PerturbedRunRecorder,
  scope: Scope,
): Middleware[] {
  const { events } = scope.trace;
  probe.unperturbedSpeech = unperturbed?.speech ?? "";
  const faults = perturbations.flatMap((each) =>
    "lateMs" in each || "fails" in each ? faultOf(each, () => probe.fire(each, events.length)) : [],
  );
  const injected = createFaultMiddleware(faults, scope);
  const answer = modelPerturbationStep(perturbations.filter(isDeparture), unperturbed, probe, scope);
  const waitsMs = perturbations.map(addedDelayMsOf);
  const patienceMs = unperturbed && waitsMs.reduce((a, b) => a + b, unperturbed.virtualMs + CALLER_GIVE_UP_MARGIN_MS);
  const calls: Middleware = {
    model: (call, next) => (call.by === "agent" ? injected.model(call, () => answer(call, next)) : answer(call, next)),
    speech: injected.speech,
    tool(call, next) {
      const seq = events.length;
      return injected.tool(call, () => {
        // No runtime starts a tool once the conversation is over, so a delayed one must not start then either.
        if (events.slice(seq).some(({ type }) => type === "ending")) throw new Cancelled("the conversation is over");
        return next(call);
      });
    },
  };
  return [probe.middleware(scope), calls, callerPerturbationMiddleware(perturbations, probe, patienceMs, scope)];
}

function faultOf(perturbation: CallFault, onApply: () => void): Fault {
  const { nth: first = 1 } = perturbation;
  const fails = "fails" in perturbation ? perturbation.fails : undefined;
  const on = (nth: number): boolean => (fails === "fromThenOn" ? nth >= first : nth === first);
  const fault = { on, onApply, delayMs: "lateMs" in perturbation ? perturbation.lateMs : undefined };
  if ("speech" in perturbation)
    return {
      ...fault,
      target: perturbation.speech,
      error: fails && `503 Service Unavailable ${INJECTED_FAULT_MARKER}`,
    };
  if ("model" in perturbation) {
    return {
      ...fault,
      target: "model",
      agent: perturbation.model,
      error: fails && `503 Service Unavailable ${INJECTED_FAULT_MARKER}`,
    };
  }
  const afterRunning = fails === "afterRunning";
  const error =
    fails && `${perturbation.tool} ${afterRunning ? "timed out" : "is unavailable"} ${INJECTED_FAULT_MARKER}`;
  return { ...fault, target: "tool", tool: perturbation.tool, error, afterRunning };
}
