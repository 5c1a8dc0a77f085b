/** The graph of the agents and transitions that the batch exercised, with the tools that it did not. */
import type { AgentCoverage, TransitionCoverage } from "../../coverage/coverage.ts";
import { clip, count, oneLine, plural } from "../../text.ts";
import { agentColour } from "./colours.ts";
import { type Child, el, svg } from "./dom.ts";
import { arrows, COLUMN_GAP, PORT_SPACING } from "./flow-arrows.ts";
import { type Box, layOut } from "./flow-layout.ts";
import { section } from "./parts.ts";
import { data } from "./report-data.ts";

const BOX_HEADER_HEIGHT = 30;
const LINE_HEIGHT = 18;
const MARGIN = 4;
const MOST_TOOLS = 16;
const LONGEST_NAME = 32;
const LETTER_WIDTH = 6.8;
/** Beside a name: the margins, and its count. */
const FIGURE_WIDTH = 72;

export function flowSection(): Child {
  const { agents } = data.coverage;
  if (agents.length === 0) return undefined;
  // Every delegation has its return, which would double the arrows and say nothing.
  const transitions = data.coverage.transitions.filter(({ kind }) => kind !== "return");
  const unused = agents.flatMap(({ name, tools }) =>
    tools.filter(({ calls }) => calls === 0).map((tool) => `${name}.${tool.name}`),
  );
  return section(
    "Flow coverage",
    "The agents, transitions and tools that these runs exercised, and how often.",
    el(
      "div",
      "card padded flows",
      layOut(agents, transitions, (agent) => heightOf(agent, transitions)).map((boxes) => graph(boxes, transitions)),
    ),
    unused.length > 0 &&
      el(
        "p",
        "unused",
        `${plural(unused.length, "tool")} never called: `,
        unused.map((name) => el("code", {}, name)),
      ),
  );
}

/** Room for its tools, and for the arrows that meet it. */
function heightOf({ name, tools }: AgentCoverage, transitions: readonly TransitionCoverage[]): number {
  const ports = transitions.filter(({ from, to }) => from !== null && (from === name || to === name)).length;
  return Math.max(
    BOX_HEADER_HEIGHT + (tools.length && Math.min(tools.length, MOST_TOOLS + 1) * LINE_HEIGHT + 10),
    ports * PORT_SPACING + 10,
  );
}

function graph(boxes: readonly Box[], transitions: readonly TransitionCoverage[]): HTMLElement {
  const byName = new Map<string | null, Box>(boxes.map((box) => [box.agent.name, box]));
  const edges = transitions.flatMap((transition) => {
    const [from, to] = [byName.get(transition.from), byName.get(transition.to)];
    return from && to ? [{ transition, from, to }] : [];
  });
  const names = boxes.flatMap(({ agent }) => [agent, ...agent.tools].map(({ name }) => name.length));
  const boxWidth = FIGURE_WIDTH + Math.ceil(LETTER_WIDTH * Math.min(LONGEST_NAME, Math.max(16, ...names)));
  const leftOf = ({ column }: Box): number => column * (boxWidth + COLUMN_GAP);
  const loops = edges.some(({ from, to }) => from.column === to.column);
  const width = Math.max(...boxes.map(leftOf)) + boxWidth + (loops ? COLUMN_GAP : 0) + 2 * MARGIN;
  const height = Math.max(...boxes.map(({ top, height }) => top + height)) + 2 * MARGIN;
  const picture = {
    width,
    height,
    viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`,
    role: "img",
    "aria-label": "Flow graph",
  };
  return el(
    "div",
    "scrolls",
    svg(
      "svg",
      picture,
      arrows(edges, boxWidth),
      boxes.map((box) => node(box, leftOf(box), boxWidth)),
    ),
  );
}

function node(box: Box, left: number, width: number): SVGElement {
  const { name, entries, tools } = box.agent;
  const line = (className: string, y: number, text: string, figure: string): SVGElement =>
    svg(
      "g",
      className,
      svg("title", {}, text),
      svg("text", { x: 10, y }, clip(oneLine(text), LONGEST_NAME)),
      svg("text", { x: width - 10, y, class: "figure" }, figure),
    );
  const listed = tools.toSorted((a, b) => Number(a.calls > 0) - Number(b.calls > 0)).slice(0, MOST_TOOLS);
  const y = (index: number): number => BOX_HEADER_HEIGHT + (index + 1) * LINE_HEIGHT;
  return svg(
    "g",
    { class: "node", transform: `translate(${left} ${box.top})`, "--colour": agentColour(name) },
    svg("rect", { width, height: box.height, rx: 6 }),
    svg("rect", { class: "head", width, height: BOX_HEADER_HEIGHT, rx: 6 }),
    line("name", 20, name, count(entries)),
    listed.map(({ name, calls }, index) =>
      line(calls > 0 ? "tool" : "tool never", y(index), name, calls > 0 ? count(calls) : "never"),
    ),
    tools.length > listed.length && line("tool", y(listed.length), `${tools.length - listed.length} more`, ""),
  );
}
