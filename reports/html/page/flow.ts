/** The graph of the agents and transitions that the batch exercised, with the tools that it did not. */
import type { AgentCoverage, TransitionCoverage } from "../../coverage/coverage.ts";
import { countWithNoun, formatCount, toSingleLine, truncateText } from "../../text.ts";
import { agentColour } from "./colours.ts";
import { type DomChild, el, svgElement } from "./dom.ts";
import { ARROW_END_SPACING_PX, COLUMN_GAP_PX, drawArrows } from "./flow-arrows.ts";
import { type AgentBox, layOutAgentBoxes } from "./flow-layout.ts";
import { titledSection } from "./parts.ts";
import { pageData } from "./report-data.ts";

const BOX_HEADER_HEIGHT_PX = 30;
const LINE_HEIGHT_PX = 18;
const GRAPH_MARGIN_PX = 4;
const MAX_TOOLS_PER_BOX = 16;
const MAX_NAME_CHARS = 32;
const LETTER_WIDTH_PX = 6.8;
/** Beside a name: the margins, and its count. */
const COUNT_COLUMN_WIDTH_PX = 72;

export function flowCoverageSection(): DomChild {
  const { agents } = pageData.coverage;
  if (agents.length === 0) return undefined;
  // Every delegation has its return, which would double the arrows and say nothing.
  const transitions = pageData.coverage.transitions.filter(({ kind }) => kind !== "return");
  const unused = agents.flatMap(({ name, tools }) =>
    tools.filter(({ calls }) => calls === 0).map((tool) => `${name}.${tool.name}`),
  );
  return titledSection(
    "Flow coverage",
    "The agents, transitions and tools that these runs exercised, and how often.",
    el(
      "div",
      "card padded flows",
      layOutAgentBoxes(agents, transitions, (agent) => agentBoxHeight(agent, transitions)).map((boxes) =>
        drawFlowGraph(boxes, transitions),
      ),
    ),
    unused.length > 0 &&
      el(
        "p",
        "unused",
        `${countWithNoun(unused.length, "tool")} never called: `,
        unused.map((name) => el("code", {}, name)),
      ),
  );
}

/** Room for its tools, and for the arrows that meet it. */
function agentBoxHeight({ name, tools }: AgentCoverage, transitions: readonly TransitionCoverage[]): number {
  const ports = transitions.filter(({ from, to }) => from !== null && (from === name || to === name)).length;
  return Math.max(
    BOX_HEADER_HEIGHT_PX + (tools.length && Math.min(tools.length, MAX_TOOLS_PER_BOX + 1) * LINE_HEIGHT_PX + 10),
    ports * ARROW_END_SPACING_PX + 10,
  );
}

function drawFlowGraph(boxes: readonly AgentBox[], transitions: readonly TransitionCoverage[]): HTMLElement {
  const byName = new Map<string | null, AgentBox>(boxes.map((box) => [box.agent.name, box]));
  const edges = transitions.flatMap((transition) => {
    const [from, to] = [byName.get(transition.from), byName.get(transition.to)];
    return from && to ? [{ transition, from, to }] : [];
  });
  const names = boxes.flatMap(({ agent }) => [agent, ...agent.tools].map(({ name }) => name.length));
  const boxWidth =
    COUNT_COLUMN_WIDTH_PX + Math.ceil(LETTER_WIDTH_PX * Math.min(MAX_NAME_CHARS, Math.max(16, ...names)));
  const leftOf = ({ column }: AgentBox): number => column * (boxWidth + COLUMN_GAP_PX);
  const loops = edges.some(({ from, to }) => from.column === to.column);
  const width = Math.max(...boxes.map(leftOf)) + boxWidth + (loops ? COLUMN_GAP_PX : 0) + 2 * GRAPH_MARGIN_PX;
  const height = Math.max(...boxes.map(({ top, height }) => top + height)) + 2 * GRAPH_MARGIN_PX;
  const picture = {
    width,
    height,
    viewBox: `${-GRAPH_MARGIN_PX} ${-GRAPH_MARGIN_PX} ${width} ${height}`,
    role: "img",
    "aria-label": "Flow graph",
  };
  return el(
    "div",
    "scrolls",
    svgElement(
      "svg",
      picture,
      drawArrows(edges, boxWidth),
      boxes.map((box) => drawAgentBox(box, leftOf(box), boxWidth)),
    ),
  );
}

function drawAgentBox(box: AgentBox, left: number, width: number): SVGElement {
  const { name, entries, tools } = box.agent;
  const line = (className: string, y: number, text: string, figure: string): SVGElement =>
    svgElement(
      "g",
      className,
      svgElement("title", {}, text),
      svgElement("text", { x: 10, y }, truncateText(toSingleLine(text), MAX_NAME_CHARS)),
      svgElement("text", { x: width - 10, y, class: "figure" }, figure),
    );
  const listed = tools.toSorted((a, b) => Number(a.calls > 0) - Number(b.calls > 0)).slice(0, MAX_TOOLS_PER_BOX);
  const y = (index: number): number => BOX_HEADER_HEIGHT_PX + (index + 1) * LINE_HEIGHT_PX;
  return svgElement(
    "g",
    { class: "node", transform: `translate(${left} ${box.top})`, "--colour": agentColour(name) },
    svgElement("rect", { width, height: box.height, rx: 6 }),
    svgElement("rect", { class: "head", width, height: BOX_HEADER_HEIGHT_PX, rx: 6 }),
    line("name", 20, name, formatCount(entries)),
    listed.map(({ name, calls }, index) =>
      line(calls > 0 ? "tool" : "tool never", y(index), name, calls > 0 ? formatCount(calls) : "never"),
    ),
    tools.length > listed.length && line("tool", y(listed.length), `${tools.length - listed.length} more`, ""),
  );
}
