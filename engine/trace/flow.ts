import type { TraceEvent, TransitionKind } from "./events.ts";

/** The transitions and tools that one run covered. It is stored with every run, so it uses tuples to stay small. */
export interface FlowCoverage {
  /** Each transition up to the end of the conversation, without the unwinding after it. */
  moves: [kind: TransitionKind, from: string | null, to: string | null][];
  /** By agent: the tools that it had, and how often it called each. */
  tools: [agent: string, calls: [tool: string, count: number][]][];
}

export function flowCoverageOf(events: readonly TraceEvent[]): FlowCoverage {
  const moves: FlowCoverage["moves"] = [];
  const tools = new Map<string, Map<string, number>>();
  const listsTools = new Set<string>();
  const toolsOf = (agent: string): Map<string, number> => {
    if (!tools.has(agent)) tools.set(agent, new Map());
    return tools.get(agent) as Map<string, number>;
  };
  let ended = false;
  let wasCutShort = false;
  for (const event of events) {
    if (event.type === "ending") [ended, wasCutShort] = [true, event.reason !== "finished"];
    // An app that is cut short before its first request has shown none of its agents.
    else if (event.type === "stack_uncertain" && wasCutShort && !events.some(({ type }) => type === "model_request"))
      moves.length = 0;
    else if (event.type === "transition" && !ended) moves.push([event.kind, event.from, event.to]);
    else if (event.type === "model_request" && event.tools) {
      const counts = toolsOf(event.agent);
      if (event.tools.length > 0) listsTools.add(event.agent);
      for (const name of event.tools) counts.set(name, counts.get(name) ?? 0);
    } else if (event.type === "tool_call") {
      const counts = toolsOf(event.agent);
      const count = counts.get(event.name);
      // A name that the model made up is no tool. An HTTP agent lists no tools, so every call counts.
      if (count !== undefined || !listsTools.has(event.agent)) counts.set(event.name, (count ?? 0) + 1);
    }
  }
  return { moves, tools: Array.from(tools, ([agent, counts]) => [agent, [...counts]]) };
}
