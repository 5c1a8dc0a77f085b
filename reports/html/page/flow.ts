/** The agents and transitions that the batch exercised, with the tools that it did not. */
import type { AgentCoverage, TransitionCoverage } from "../../coverage/coverage.ts";
import { countWithNoun, formatCount } from "../../text.ts";
import { agentColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { type FlowArrow, type FlowBox, flowGraph } from "./flow-graph.ts";
import { pageData } from "./report-data.ts";
import { runsHref } from "./run-query.ts";
import { titledSection } from "./widgets.ts";

/** These agree with flow.css. */
const BOX_HEADER_HEIGHT_PX = 32;
const TOOL_HEIGHT_PX = 24;
const LABEL_HEIGHT_PX = 24;
const START_END_MARKER_SIZE_PX = 14;
const LETTER_WIDTH_PX = 7;
/** Beside a name: the margins, and its count. */
const COUNT_COLUMN_WIDTH_PX = 68;
const MAX_NAME_CHARS = 32;
/** More could not be followed by eye. */
const MAX_ARROWS_DRAWN = 60;

export function flowCoverageSection(): DomChild {
  const { agents, transitions, totals } = pageData.coverage;
  if (agents.length === 0) return undefined;
  const unused = agents.flatMap(({ name, tools }) =>
    tools.filter(({ calls }) => calls === 0).map((tool) => `${name}.${tool.name}`),
  );
  return titledSection(
    "Flow coverage",
    `${totals}. An arrow is a transition, and each figure says how often. Returns forced by a hang-up or Stop are not counted.`,
    el("div", "card padded flows", connectedSubgraphs(agents, transitions).map(subgraphView)),
    unused.length > 0 &&
      el(
        "p",
        "unused",
        `${countWithNoun(unused.length, "tool")} never called: `,
        unused.map((name) => el("code", {}, name)),
      ),
  );
}

interface FlowSubgraph {
  agents: AgentCoverage[];
  transitions: TransitionCoverage[];
}

/** A transition is left out if the report had no room for one of its agents. */
function connectedSubgraphs(
  agents: readonly AgentCoverage[],
  transitions: readonly TransitionCoverage[],
): FlowSubgraph[] {
  const names = new Set([null, ...agents.map(({ name }) => name)]);
  const known = transitions.filter(({ from, to }) => names.has(from) && names.has(to));
  const joined = new Map<string | null, string>();
  const rootOf = (name: string | null): string | null => (joined.has(name) ? rootOf(joined.get(name) ?? null) : name);
  for (const { from, to } of known) {
    const [tail, tip] = [rootOf(from), rootOf(to)];
    if (tail !== null && tip !== null && tail !== tip) joined.set(tip, tail);
  }
  const byRoot = Map.groupBy(known, ({ from, to }) => rootOf(from ?? to));
  return [...Map.groupBy(agents, ({ name }) => rootOf(name))].map(([root, own]) => ({
    agents: own,
    transitions: byRoot.get(root) ?? [],
  }));
}

function subgraphView({ agents, transitions }: FlowSubgraph): HTMLElement {
  if (transitions.length > MAX_ARROWS_DRAWN) {
    return el(
      "div",
      "flow-list",
      el("p", "muted", `These ${transitions.length} transitions are too many to draw.`),
      el("div", {}, agents.map(agentCard)),
      el(
        "ul",
        {},
        transitions.map((each) => el("li", {}, transitionLink(each, describeTransition(each)))),
      ),
    );
  }
  const boxesByAgent = new Map<string | null, FlowBox>(agents.map((agent) => [agent.name, agentBox(agent)]));
  const arrows = transitions.map((transition): FlowArrow => {
    const { kind, from, to, count } = transition;
    const text = `${kind} ${formatCount(count)}`;
    return {
      kind,
      from: boxesByAgent.get(from) ?? startOrEndMarker("first"),
      to: boxesByAgent.get(to) ?? startOrEndMarker("last"),
      label: {
        element: transitionLink(transition, text),
        width: text.length * LETTER_WIDTH_PX,
        height: LABEL_HEIGHT_PX,
      },
    };
  });
  return el("div", "scrolls", flowGraph([...boxesByAgent.values()], arrows));
}

function describeTransition({ kind, from, to, count }: TransitionCoverage): string {
  const ends = [from !== null && `from ${from}`, to !== null && `to ${to}`].filter(Boolean);
  return `${kind} ${formatCount(count)} ${ends.join(" ")}`;
}

function transitionLink(transition: TransitionCoverage, text: string): HTMLElement {
  const { kind, from, to } = transition;
  const label = describeTransition(transition);
  const href = runsHref({ move: kind, from: from ?? undefined, to: to ?? undefined });
  return el("a", { href, title: label, "aria-label": label }, text);
}

/** Where a conversation starts or ends. */
const startOrEndMarker = (which: "first" | "last"): FlowBox => ({
  element: el("i", `terminal ${which}`),
  width: START_END_MARKER_SIZE_PX,
  height: START_END_MARKER_SIZE_PX,
});

function agentBox(agent: AgentCoverage): FlowBox {
  const letters = [agent, ...agent.tools].map(({ name }) => name.length);
  return {
    element: agentCard(agent),
    width: COUNT_COLUMN_WIDTH_PX + LETTER_WIDTH_PX * Math.min(MAX_NAME_CHARS, Math.max(...letters)),
    height: BOX_HEADER_HEIGHT_PX + agent.tools.length * TOOL_HEIGHT_PX,
  };
}

function agentCard({ name, entries, tools }: AgentCoverage): HTMLElement {
  const line = (className: string, text: string, figure: string, href?: string): HTMLElement =>
    el(href ? "a" : "div", { class: className, href, title: text }, middleClippedName(text), el("small", {}, figure));
  return el(
    "div",
    { class: "node", "--colour": agentColour(name) },
    line("name", name, formatCount(entries), runsHref({ agent: name })),
    tools.map((tool) =>
      tool.calls > 0
        ? line("tool", tool.name, formatCount(tool.calls), runsHref({ agent: name, tool: tool.name }))
        : line("tool never", tool.name, "never"),
    ),
  );
}

/** Long names often differ only at the end, so the middle is what gets clipped. */
function middleClippedName(name: string): HTMLElement {
  const letters = [...name];
  const cut = letters.length > MAX_NAME_CHARS ? -MAX_NAME_CHARS / 4 : letters.length;
  const pieces = [letters.slice(0, cut), letters.slice(cut)];
  return el(
    "span",
    { dir: "auto" },
    pieces.map((piece) => el("span", {}, piece.join(""))),
  );
}
