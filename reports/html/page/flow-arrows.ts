/** Routes the arrows of a flow graph. Each has a port of its own at both ends, so that no two share a line or a label. */
import type { TransitionCoverage } from "../../coverage/coverage.ts";
import { countWithNoun, formatCount } from "../../text.ts";
import { svgElement } from "./dom.ts";
import type { AgentBox } from "./flow-layout.ts";

export interface TransitionEdge {
  transition: TransitionCoverage;
  from: AgentBox;
  to: AgentBox;
}

export const COLUMN_GAP_PX = 128;
export const ARROW_END_SPACING_PX = 17;
const FIRST_ARROW_END_OFFSET_PX = 15;
/** The part of a gutter in which arrows turn. The rest is for their labels. */
const ARROW_BEND_WIDTH_PX = 44;

type BoxSide = "left" | "right";

export function drawArrows(edges: readonly TransitionEdge[], boxWidth: number): SVGElement[] {
  const used = { left: new Map<AgentBox, number>(), right: new Map<AgentBox, number>() };
  const takePort = (box: AgentBox, side: BoxSide): { x: number; y: number; index: number; outward: number } => {
    const index = used[side].get(box) ?? 0;
    used[side].set(box, index + 1);
    const x = box.column * (boxWidth + COLUMN_GAP_PX) + (side === "right" ? boxWidth : 0);
    return {
      x,
      y: box.top + FIRST_ARROW_END_OFFSET_PX + index * ARROW_END_SPACING_PX,
      index,
      outward: side === "right" ? 1 : -1,
    };
  };
  const spans = edges.map((edge) => {
    const [near, far] = [edge.from, edge.to].sort((a, b) => a.column - b.column || a.top - b.top) as [
      AgentBox,
      AgentBox,
    ];
    return { ...edge, near, far };
  });
  return spans
    .sort((a, b) => a.far.top - b.far.top)
    .map(({ transition: { kind, count: times }, from, to, near, far }) => {
      const start = takePort(near, "right");
      const end = takePort(far, far.column > near.column ? "left" : "right");
      const tip = to === far ? end : start;
      // Lower ports turn sooner, which keeps the arrows of one agent from crossing.
      const turn = start.x + Math.max(12, ARROW_BEND_WIDTH_PX - start.index * 6);
      const label = end.outward < 0 ? { x: end.x - 12, y: end.y - 4, "text-anchor": "end" } : { x: turn + 5, y: end.y };
      return svgElement(
        "g",
        `edge ${kind}`,
        svgElement("title", {}, `${from.agent.name} to ${to.agent.name}: ${countWithNoun(times, kind)}`),
        svgElement("path", { d: `M${start.x} ${start.y}H${turn}V${end.y}H${end.x}` }),
        svgElement("path", { class: "tip", d: `M${tip.x} ${tip.y}l${tip.outward * 7} -4v8z` }),
        svgElement("text", label, `${kind} ${formatCount(times)}`),
      );
    });
}
