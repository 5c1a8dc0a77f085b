/** Routes the arrows of a flow graph. Each has a port of its own at both ends, so that no two share a line or a label. */
import type { TransitionCoverage } from "../../coverage/coverage.ts";
import { count, plural } from "../../text.ts";
import { svg } from "./dom.ts";
import type { Box } from "./flow-layout.ts";

export interface Edge {
  transition: TransitionCoverage;
  from: Box;
  to: Box;
}

export const COLUMN_GAP = 128;
export const PORT_SPACING = 17;
const FIRST_PORT_OFFSET = 15;
/** The part of a gutter in which arrows turn. The rest is for their labels. */
const ARROW_TURN_WIDTH = 44;

type CaseResult = "left" | "right";

export function arrows(edges: readonly Edge[], boxWidth: number): SVGElement[] {
  const used = { left: new Map<Box, number>(), right: new Map<Box, number>() };
  const takePort = (box: Box, side: CaseResult): { x: number; y: number; index: number; outward: number } => {
    const index = used[side].get(box) ?? 0;
    used[side].set(box, index + 1);
    const x = box.column * (boxWidth + COLUMN_GAP) + (side === "right" ? boxWidth : 0);
    return { x, y: box.top + FIRST_PORT_OFFSET + index * PORT_SPACING, index, outward: side === "right" ? 1 : -1 };
  };
  const spans = edges.map((edge) => {
    const [near, far] = [edge.from, edge.to].sort((a, b) => a.column - b.column || a.top - b.top) as [Box, Box];
    return { ...edge, near, far };
  });
  return spans
    .sort((a, b) => a.far.top - b.far.top)
    .map(({ transition: { kind, count: times }, from, to, near, far }) => {
      const start = takePort(near, "right");
      const end = takePort(far, far.column > near.column ? "left" : "right");
      const tip = to === far ? end : start;
      // Lower ports turn sooner, which keeps the arrows of one agent from crossing.
      const turn = start.x + Math.max(12, ARROW_TURN_WIDTH - start.index * 6);
      const label = end.outward < 0 ? { x: end.x - 12, y: end.y - 4, "text-anchor": "end" } : { x: turn + 5, y: end.y };
      return svg(
        "g",
        `edge ${kind}`,
        svg("title", {}, `${from.agent.name} to ${to.agent.name}: ${plural(times, kind)}`),
        svg("path", { d: `M${start.x} ${start.y}H${turn}V${end.y}H${end.x}` }),
        svg("path", { class: "tip", d: `M${tip.x} ${tip.y}l${tip.outward * 7} -4v8z` }),
        svg("text", label, `${kind} ${count(times)}`),
      );
    });
}
