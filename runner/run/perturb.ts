/** Makes chosen calls to tools and models late, or makes them fail. */

import type { Model, ModelRequest, ModelResponse, Responder } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { StandIns } from "../../engine/host/stand-in.ts";
import type { Perturbation } from "../../engine/scenario/perturbation.ts";
import { Cancelled } from "../../engine/world/cancellation.ts";
import { counter } from "../../simulators/faults/anchors.ts";
import { faultyTool, type ModelFault, type ToolFault, withFaults } from "../../simulators/faults/faulty.ts";
import type { Probe } from "./probe.ts";
import type { ScriptAligner } from "./script-aligner.ts";

/** It is in the message of every injected error, which is how one is told from the agents' own. */
export const INJECTED = "(an injected fault)";

type OnCall = Extract<Perturbation, { nth?: number }>;

/** Those of `aimed` that strike the call with that number. */
function strikes<Aimed extends OnCall>(aimed: readonly Aimed[], nth: number, probe: Probe, seq: number): Aimed[] {
  const struck = aimed.filter((perturbation) => {
    const first = perturbation.nth ?? 1;
    return "fails" in perturbation && perturbation.fails === "fromThenOn" ? nth >= first : nth === first;
  });
  for (const perturbation of struck) probe.fire(perturbation, seq);
  return struck;
}

function toolFault(perturbation: Extract<Perturbation, { tool: string }>): ToolFault {
  if ("lateMs" in perturbation) return { delayMs: perturbation.lateMs };
  const afterRunning = perturbation.fails === "afterRunning";
  return { error: `${perturbation.tool} ${afterRunning ? "timed out" : "is unavailable"} ${INJECTED}`, afterRunning };
}

function modelFault(perturbation: Extract<Perturbation, { model: string }>): ModelFault {
  return "lateMs" in perturbation ? { stallMs: perturbation.lateMs } : { error: `503 Service Unavailable ${INJECTED}` };
}

export function perturbTools(
  own: StandIns | undefined,
  perturbations: readonly Perturbation[],
  probe: Probe,
): StandIns {
  const count = counter();
  const onTools = perturbations.filter((perturbation) => "tool" in perturbation);
  return {
    ...own,
    "*"(input, call) {
      const { name, agent, scope } = call;
      const { events } = scope.trace;
      const [nth, seq] = [count(name), events.length];
      probe.toolCalls.push({ name, agent, nth, seq, atMs: scope.clock.nowMs });
      const aimed = onTools.filter(({ tool }) => tool === name);
      const struck = strikes(aimed, nth, probe, seq);
      const run = (): unknown => (own?.["*"] ? own["*"](input, call) : call.proceed());
      if (struck.length === 0) return run();
      const proceed = (): unknown => {
        // No runtime starts a tool once the conversation is over, so no tool need be ready for that.
        if (events.slice(seq).some(({ type }) => type === "ending")) throw new Cancelled("the conversation is over");
        return run();
      };
      return faultyTool(struck.map(toolFault))(input, { ...call, proceed });
    },
  };
}

/** Makes the wrapper of every responder in one run. A script's leftovers mean nothing here, so it drops them. */
export function perturbModels(
  perturbations: readonly Perturbation[],
  probe: Probe,
  prompter: ScriptAligner | undefined,
): (model: Model, responder: Responder, scope: Scope) => Responder {
  const count = counter();
  const onModels = perturbations.filter((perturbation) => "model" in perturbation);
  const seen = new WeakSet<ModelRequest>();
  return (model, responder, scope) => ({
    respond(request: ModelRequest): Promise<ModelResponse> {
      const { agent } = request;
      const { events } = scope.trace;
      const last = events.at(-1);
      // A simulated caller's requests and a judge's are not in the trace, and a model may pass one on to another.
      if (last?.type !== "model_request" || last.agent !== agent || seen.has(request))
        return responder.respond(request);
      seen.add(request);
      const nth = count(agent);
      probe.modelCalls.push({ name: agent, nth, seq: events.length, atMs: scope.clock.nowMs });
      if (model.scripted) probe.scripted.add(agent);
      const aimed = onModels.filter((perturbation) => perturbation.model === agent);
      const struck = strikes(aimed, nth, probe, events.length);
      const inner =
        model.scripted && prompter ? { respond: () => prompter.respond(request, responder, scope) } : responder;
      return (struck.length === 0 ? inner : withFaults(inner, struck.map(modelFault), scope, false)).respond(request);
    },
  });
}
