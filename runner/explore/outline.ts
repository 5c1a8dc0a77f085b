/** What the search reads of a run. It is plain JSON, so it can come from another worker, and holds no framework's session. */
import { hash } from "node:crypto";
import { inspect } from "node:util";
import type { ApiRequest } from "../../engine/formats/api.ts";
import { type ModelResponse, toolDefinitionsOf } from "../../engine/host/model.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import type { ToolDefinition, TraceEvent } from "../../engine/trace/events.ts";
import { firstSeqAfterPlayback } from "../../engine/trace/views.ts";
import { callableToolsOf } from "../../simulators/faults/fallback-answer.ts";
import type { CallPosition, ModelCallPosition, PerturbedRunRecorder } from "../../simulators/faults/probe.ts";
import type { RunResultWithProbe } from "../run/perturbed.ts";

export interface RunOutline
  extends Pick<PerturbedRunRecorder, "steps" | "toolCalls" | "speechCalls" | "lines" | "faulted"> {
  hasPassed: boolean;
  events: readonly TraceEvent[];
  virtualMs: number;
  digest: string;
  /** The same for two runs whose events came in the same order, and which left the same state. */
  untimedDigest: string;
  /** For each perturbation that happened, the number of events before it. */
  firedSeqs: number[];
  modelCalls: CallPosition[];
  /** The agents whose model is a fixed script. */
  scriptedAgents: string[];
  /** The requests at which the model could have made another choice. */
  requests: AnsweredRequest[];
}

/** What a request let the model do, and what it did. */
export interface AnsweredRequest extends Pick<CallPosition, "name" | "nth" | "seq"> {
  tools: ToolDefinition[];
  mustCall: boolean;
  allowsParallelCalls: boolean;
  output: ApiRequest["output"];
  calls: NonNullable<ModelResponse["calls"]>;
  text: string;
}

export function outlineOf({ result, probe }: RunResultWithProbe): RunOutline {
  const { events, virtualMs, digest } = result;
  const { steps, toolCalls, speechCalls, lines, faulted } = probe;
  return {
    hasPassed: result.verdict === "pass",
    events,
    virtualMs,
    digest,
    untimedDigest: untimedDigestOf(result),
    steps,
    toolCalls,
    speechCalls,
    lines,
    faulted,
    firedSeqs: [...probe.fired.values()],
    modelCalls: probe.modelCalls.map(({ name, nth, seq, atMs }) => ({ name, nth, seq, atMs })),
    scriptedAgents: [...probe.scripted],
    // An attempt to leave a task has tried every call already.
    requests: probe.exitAttempt ? [] : answeredRequestsOf(probe.modelCalls, firstSeqAfterPlayback(events)),
  };
}

function answeredRequestsOf(positions: readonly ModelCallPosition[], firstSeq: number): AnsweredRequest[] {
  return positions.flatMap(({ name, nth, seq, request, response }) => {
    if (seq < firstSeq || !response || request.speculation?.outcome === "discarded") return [];
    const { tools, mustCall } = callableToolsOf(request);
    const { parallel_tool_calls, parallelToolCalls = parallel_tool_calls } = {
      ...request.wire?.request.settings,
      ...request.settings,
    };
    const { calls = [], text = "" } = response;
    const [allowsParallelCalls, output] = [parallelToolCalls !== false, request.wire?.request.output];
    return { name, nth, seq, tools: toolDefinitionsOf(tools), mustCall, allowsParallelCalls, output, calls, text };
  });
}

function untimedDigestOf(result: RunResult): string {
  // A state may hold a closed stream, whose own inspector throws.
  const state = inspect(result.state, { customInspect: false, depth: 8, maxArrayLength: null, maxStringLength: null });
  const events = result.eventsJson.replace(/"(atMs|firstTokenMs)":[\d.]+/g, "");
  return hash("md5", `${events} ${state}`);
}
