/** Places the boxes of a graph in columns, with dagre, and routes its arrows. It needs nothing of a browser. */
import { Graph, layout } from "@dagrejs/dagre";

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its centre. */
export type Rectangle = Point & Size;

export interface Arrow {
  /** The index of a box. */
  from: number;
  to: number;
  label: Size;
  /** It answers an arrow that goes the other way, so it should point left. */
  isReturn: boolean;
}

export interface PlacedArrow {
  /** From its tail to its tip. Between two points it stays within the rectangle that they span. */
  points: Point[];
  label: Rectangle;
}

export interface GraphLayout extends Size {
  boxes: Rectangle[];
  arrows: PlacedArrow[];
}

const ARROW_END_SPACING_PX = 12;
/** Between a column of boxes and one of labels. Arrows change height only here, where there is nothing to cross. */
const GUTTER_PX = 34;
const DAGRE_SPACING_PX = { ranksep: 2 * GUTTER_PX, nodesep: 20, edgesep: 10, marginx: 4, marginy: 4 };

/** The boxes come back as wide as their column, and tall enough for the arrows that meet them. */
export function layOutGraph(sizes: readonly Size[], arrows: readonly Arrow[]): GraphLayout {
  const graph = new Graph({ multigraph: true }).setGraph({ rankdir: "LR", ...DAGRE_SPACING_PX });
  for (const [box, { width, height }] of sizes.entries()) {
    const ends = arrows.flatMap(({ from, to }) => [from, to]).filter((end) => end === box).length;
    graph.setNode(`${box}`, { width, height: Math.max(height, ends * ARROW_END_SPACING_PX) });
  }
  const edges = arrows.map(({ from, to, label, isReturn }, index) => {
    const name = `arrow ${index}`;
    const edge =
      from === to ? { v: `${from}`, w: name } : { v: `${isReturn ? to : from}`, w: `${isReturn ? from : to}` };
    // dagre draws a loop across its neighbours, so a loop is laid out as an arrow to an empty box.
    if (from === to) graph.setNode(name, { width: 1, height: 1 });
    graph.setEdge({ ...edge, name }, { ...label, labelpos: "c" });
    return { ...edge, name };
  });
  layout(graph);

  const rectangleOf = ({ x, y, width, height }: Rectangle): Rectangle => ({ x, y, width, height });
  const boxes = sizes.map((_, box) => rectangleOf(graph.node(`${box}`)));
  const labels = edges.map((edge) => rectangleOf(graph.edge(edge)));
  const columnWidthAt = (x: number): number =>
    Math.max(0, ...[...boxes, ...labels].filter((each) => Math.abs(each.x - x) < 1).map(({ width }) => width));
  for (const box of boxes) box.width = columnWidthAt(box.x);

  const routes = arrows.map(({ from, to, isReturn }, index) => {
    const label = labels[index] as Rectangle;
    // dagre's own first and last points can be on top of a box, from where the line would cross the box above.
    const via: Point[] = graph.edge(edges[index] as (typeof edges)[number]).points.slice(1, -1);
    if (isReturn) via.reverse();
    const points =
      from === to ? selfLoopPoints(label, columnWidthAt) : pointsAcrossColumns(via, boxes[from], columnWidthAt);
    return { points, label };
  });
  attachArrowsToBoxes(routes, arrows, boxes);
  const { width, height } = graph.graph();
  return { width, height, boxes, arrows: routes };
}

type ColumnWidthAt = (x: number) => number;

function pointsAcrossColumns(via: readonly Point[], start: Point | undefined, widthAt: ColumnWidthAt): Point[] {
  const direction = Math.sign((via[0]?.x ?? 0) - (start?.x ?? 0));
  return via.flatMap(({ x, y }) => [-0.5, 0.5].map((side) => ({ x: x + side * direction * widthAt(x), y })));
}

function selfLoopPoints({ x, y, width, height }: Rectangle, widthAt: ColumnWidthAt): Point[] {
  const [left, right, top, bottom] = [x - widthAt(x) / 2, x + width / 2, y - height / 2, y + height / 2];
  return [
    { x: left, y: top },
    { x: right, y: top },
    { x: right, y: bottom },
    { x: left, y: bottom },
  ];
}

/** Gives each arrow a point of its own on the side of each of its boxes, in the order that keeps them from crossing. */
function attachArrowsToBoxes(
  routes: readonly PlacedArrow[],
  arrows: readonly Arrow[],
  boxes: readonly Rectangle[],
): void {
  const ends = routes.flatMap(({ points }, index) => {
    const { from, to } = arrows[index] as Arrow;
    return [
      { box: from, next: points[0] as Point, attach: (point: Point) => points.unshift(point) },
      { box: to, next: points.at(-1) as Point, attach: (point: Point) => points.push(point) },
    ];
  });
  for (const [index, { x, y, width }] of boxes.entries()) {
    for (const side of [-1, 1]) {
      const own = ends.filter(({ box, next }) => box === index && Math.sign(next.x - x) === side);
      for (const [order, { attach }] of own.sort((a, b) => a.next.y - b.next.y).entries())
        attach({ x: x + (side * width) / 2, y: y + (order - (own.length - 1) / 2) * ARROW_END_SPACING_PX });
    }
  }
}
