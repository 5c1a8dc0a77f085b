/** Draws a graph whose boxes and labels are ordinary elements, over a picture of its arrows. */
import type { TransitionKind } from "../../../engine/trace/events.ts";
import { el, svgElement } from "./dom.ts";
import { layOutGraph, type PlacedArrow, type Point, type Rectangle, type Size } from "./flow-layout.ts";

export interface FlowBox extends Size {
  element: HTMLElement;
}

export interface FlowArrow {
  kind: TransitionKind;
  from: FlowBox;
  to: FlowBox;
  label: FlowBox;
}

const ARROWHEAD_LENGTH_PX = 7;

export function flowGraph(agents: readonly FlowBox[], arrows: readonly FlowArrow[]): HTMLElement {
  // dagre breaks a cycle by a search from the first box, so those at which conversations start come first.
  const starts = arrows.filter(({ kind }) => kind === "start").map(({ from }) => from);
  const boxes = [...new Set([...starts, ...agents, ...arrows.flatMap(({ from, to }) => [from, to])])];
  const placed = layOutGraph(
    boxes,
    arrows.map(({ kind, from, to, label: { width, height } }) => ({
      from: boxes.indexOf(from),
      to: boxes.indexOf(to),
      label: { width, height },
      isReturn: kind === "return",
    })),
  );
  return el(
    "div",
    { class: "flow", "--width": placed.width, "--height": placed.height },
    boxes.map(({ element }, index) => positionedElement("box", element, placed.boxes[index] as Rectangle)),
    arrows.map(({ kind, label }, index) => {
      const arrow = placed.arrows[index] as PlacedArrow;
      return [positionedElement("label", label.element, arrow.label), drawArrow(kind, arrow.points)];
    }),
  );
}

function positionedElement(className: string, element: HTMLElement, { x, y, width, height }: Rectangle): HTMLElement {
  const place = { "--left": x - width / 2, "--top": y - height / 2, "--width": width, "--height": height };
  return el("div", { class: className, ...place }, element);
}

function drawArrow(kind: TransitionKind, points: readonly Point[]): SVGElement {
  const [last, tip] = points.slice(-2) as [Point, Point];
  const back = Math.sign(last.x - tip.x) * ARROWHEAD_LENGTH_PX;
  const line = points.with(-1, { x: tip.x + back, y: tip.y }).map(({ x, y }, index) => {
    const previous = points[index - 1];
    if (!previous) return `M${x} ${y}`;
    const middle = (previous.x + x) / 2;
    return `C${middle} ${previous.y} ${middle} ${y} ${x} ${y}`;
  });
  return svgElement(
    "svg",
    { class: `edge ${kind}`, "aria-hidden": "true" },
    svgElement("path", { d: line.join("") }),
    svgElement("path", { class: "tip", d: `M${tip.x} ${tip.y}l${back} -4v8z` }),
  );
}
