/** Places the agents of a flow from left to right, each beside the one from which control first reaches it. */
import type { AgentCoverage, TransitionCoverage } from "../../coverage/coverage.ts";

export interface AgentBox {
  agent: AgentCoverage;
  column: number;
  top: number;
  height: number;
}

const BOX_VERTICAL_GAP_PX = 16;

/** One list of boxes for each part of the graph that no transition joins to another. */
export function layOutAgentBoxes(
  agents: readonly AgentCoverage[],
  transitions: readonly TransitionCoverage[],
  heightOf: (agent: AgentCoverage) => number,
): AgentBox[][] {
  const byName = new Map(agents.map((agent) => [agent.name, agent]));
  const leaving = Map.groupBy(transitions, ({ from }) => from);
  const targets = (from: string | null): AgentCoverage[] =>
    (leaving.get(from) ?? []).flatMap(({ to }) => byName.get(to ?? "") ?? []);
  const claimed = new Set<AgentCoverage>();
  const claim = (agent: AgentCoverage): boolean => !claimed.has(agent) && Boolean(claimed.add(agent));

  /** Gives the bottom of the agent and all that hangs from it. */
  const place = (agent: AgentCoverage, column: number, top: number, boxes: AgentBox[]): number => {
    const height = heightOf(agent);
    boxes.push({ agent, column, top, height });
    let next = top;
    for (const child of targets(agent.name).filter(claim))
      next = place(child, column + 1, next, boxes) + BOX_VERTICAL_GAP_PX;
    return Math.max(top + height, next - BOX_VERTICAL_GAP_PX);
  };

  const reached = new Set(transitions.filter(({ from }) => from !== null).map(({ to }) => to));
  const starts = targets(null).toSorted((a, b) => Number(reached.has(a.name)) - Number(reached.has(b.name)));
  return connectedComponents(agents, transitions).map((island) => {
    const boxes: AgentBox[] = [];
    let top = 0;
    for (const root of [...starts.filter((agent) => island.includes(agent)), ...island]) {
      if (claim(root)) top = place(root, 0, top, boxes) + BOX_VERTICAL_GAP_PX;
    }
    return boxes;
  });
}

function connectedComponents(
  agents: readonly AgentCoverage[],
  transitions: readonly TransitionCoverage[],
): AgentCoverage[][] {
  const joined = new Map<string, string>();
  const rootOf = (name: string): string => (joined.has(name) ? rootOf(joined.get(name) as string) : name);
  for (const { from, to } of transitions) {
    if (from !== null && to !== null && rootOf(from) !== rootOf(to)) joined.set(rootOf(to), rootOf(from));
  }
  return [...Map.groupBy(agents, ({ name }) => rootOf(name)).values()];
}
