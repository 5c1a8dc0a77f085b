/** What a run reached, without the words and the times, which differ in nearly every run. */
import { hash } from "node:crypto";
import { inspect } from "node:util";
import type { RunResult } from "../../engine/scenario/result.ts";
import type { ToolCalled, ToolReturned, TraceEvent } from "../../engine/trace/events.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import type { RunResultWithProbe } from "../run/perturbed.ts";

/** A set of transitions, offered tools and tool outcomes. */
export interface ReachedSet {
  /** The same for the same members in any order. */
  hash: number;
  size: number;
}

export interface RunReach {
  /** A hash of its sequence of transitions and tool results. */
  path: string;
  /** By the number of events so far. */
  reachedAt: ReachedSet[];
}

const MAX_OUTCOME_CHARS = 80;
/** A tool that echoes its input or draws an id would otherwise have a new outcome in every run. */
const MAX_OUTCOMES_PER_TOOL = 12;

/** Makes the function that reads the runs of one search. */
export function createReachReader(): (result: RunResult) => RunReach {
  const outcomesByTool = new Map<string, Set<string>>();

  function outcomeOf({ agent, name, input }: ToolCalled, { output, error, errorKind }: ToolReturned): string {
    const tool = `${agent} ${name}`;
    const echoed = new Set(wordsOf(jsonValueToText(input)));
    const words = wordsOf((error ?? jsonValueToText(output)).slice(0, MAX_OUTCOME_CHARS));
    const outcome = errorKind ?? words.filter((word) => !echoed.has(word)).join(" ");
    const known = outcomesByTool.get(tool) ?? new Set();
    if (known.size < MAX_OUTCOMES_PER_TOOL) outcomesByTool.set(tool, known.add(outcome));
    return `${tool} ${error === undefined} ${known.has(outcome) ? outcome : ""}`;
  }

  return ({ events }) => {
    const calls = new Map<number, ToolCalled>();
    const stepOf = (event: TraceEvent): string | undefined => {
      if (event.type === "tool_call") calls.set(event.id, event);
      if (event.type === "transition") return `${event.kind} ${event.from} ${event.to} ${event.error === undefined}`;
      const call = event.type === "tool_result" && calls.get(event.id);
      return call ? outcomeOf(call, event) : undefined;
    };
    const members = new Set<string>();
    let [path, reached] = ["", { hash: 0, size: 0 }];
    const reachedAt = [reached];
    for (const event of events) {
      const step = stepOf(event);
      if (step) path += `${step}\0`;
      const member = event.type === "model_request" && event.tools ? `${event.agent} ${event.tools}` : step;
      if (member && !members.has(member)) {
        const memberHash = Number.parseInt(hash("md5", member).slice(0, 10), 16);
        reached = { hash: reached.hash + memberHash, size: members.add(member).size };
      }
      reachedAt.push(reached);
    }
    return { path: hash("md5", path), reachedAt };
  };
}

const wordsOf = (text: string): string[] => text.match(/\p{L}+/gu) ?? [];

/** The same for two runs whose events and timers came in the same order, and which left the same state. */
export function untimedDigestOf({ result, probe }: RunResultWithProbe): string {
  const state = inspect(result.state, { depth: 8, maxArrayLength: null, maxStringLength: null });
  const events = result.eventsJson.replace(/"(atMs|firstTokenMs)":[\d.]+/g, "");
  return hash("md5", `${events} ${probe.steps.map(({ seq }) => seq)} ${state}`);
}
