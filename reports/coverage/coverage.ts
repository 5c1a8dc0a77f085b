import type { TransitionKind } from "../../engine/trace/events.ts";
import type { FlowCoverage } from "../../engine/trace/flow.ts";
import { countWithNoun } from "../text.ts";

export interface ToolCoverage {
  name: string;
  /** 0 for a tool that was offered and never called. */
  calls: number;
}

/** An agent, task, group or sub-agent. Those of one name are one, whichever scenario they are in. */
export interface AgentCoverage {
  name: string;
  /** How often control came to it, not counting returns. */
  entries: number;
  tools: ToolCoverage[];
}

export interface TransitionCoverage {
  kind: TransitionKind;
  /** Null for a `start`. */
  from: string | null;
  to: string | null;
  count: number;
}

/** A graph whose nodes are `agents` and whose edges are `transitions`. Each list is sorted by name. */
export interface Coverage {
  agents: AgentCoverage[];
  transitions: TransitionCoverage[];
  neverCalled: { agent: string; tool: string }[];
}

/** Sums flows up as they arrive, in memory that grows with the graph and not with the runs. */
export class CoverageTally {
  readonly #agents = new Map<string, { entries: number; calls: Map<string, number> }>();
  readonly #transitions = new Map<string, TransitionCoverage>();

  add({ moves, tools }: FlowCoverage): void {
    for (const move of moves) this.#addMove(move, 1);
    for (const [agent, counts] of tools) {
      const { calls } = this.#agent(agent);
      for (const [tool, count] of counts) calls.set(tool, (calls.get(tool) ?? 0) + count);
    }
  }

  addCoverage({ agents, transitions }: Coverage): void {
    for (const { kind, from, to, count } of transitions) this.#addMove([kind, from, to], count);
    this.add({
      moves: [],
      tools: agents.map(({ name, tools }) => [name, tools.map((tool) => [tool.name, tool.calls])]),
    });
  }

  coverage(): Coverage {
    const agents = entriesSortedByKey(this.#agents).map(([name, { entries, calls }]) => ({
      name,
      entries,
      tools: entriesSortedByKey(calls).map(([tool, count]) => ({ name: tool, calls: count })),
    }));
    return {
      agents,
      transitions: entriesSortedByKey(this.#transitions).map(([, transition]) => ({ ...transition })),
      neverCalled: agents.flatMap(({ name: agent, tools }) =>
        tools.filter(({ calls }) => calls === 0).map(({ name: tool }) => ({ agent, tool })),
      ),
    };
  }

  #addMove([kind, from, to]: FlowCoverage["moves"][number], count: number): void {
    const key = `${from ?? ""}\0${to ?? ""}\0${kind}`;
    const transition = this.#transitions.get(key);
    if (transition) transition.count += count;
    else this.#transitions.set(key, { kind, from, to, count });
    if (to !== null && kind !== "return") this.#agent(to).entries += count;
  }

  #agent(name: string): { entries: number; calls: Map<string, number> } {
    const agent = this.#agents.get(name) ?? { entries: 0, calls: new Map() };
    this.#agents.set(name, agent);
    return agent;
  }
}

export function coverageOfFlows(flows: readonly FlowCoverage[]): Coverage {
  const tally = new CoverageTally();
  for (const flow of flows) tally.add(flow);
  return tally.coverage();
}

export function mergeCoverage(parts: readonly Coverage[]): Coverage {
  const tally = new CoverageTally();
  for (const part of parts) tally.addCoverage(part);
  return tally.coverage();
}

export function describeCoverage({ agents, transitions, neverCalled }: Coverage): string {
  const tools = agents.reduce((total, agent) => total + agent.tools.length, 0);
  const counts = [countWithNoun(agents.length, "agent"), countWithNoun(transitions.length, "transition")];
  if (tools > 0) counts.push(`${tools - neverCalled.length} of ${countWithNoun(tools, "tool")} called`);
  return counts.join(", ");
}

/** The order in which workers finish must not show in a report. */
function entriesSortedByKey<Value>(byKey: ReadonlyMap<string, Value>): [string, Value][] {
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1));
}
