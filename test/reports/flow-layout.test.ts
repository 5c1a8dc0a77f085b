import fc from "fast-check";
import { expect, test } from "vitest";
import { layOutGraph } from "../../reports/html/page/flow-layout.ts";

const size = (width, height) => fc.record({ width: fc.integer(width), height: fc.integer(height) });
const graphs = fc
  .array(size({ min: 40, max: 280 }, { min: 24, max: 320 }), { minLength: 1, maxLength: 9 })
  .chain((sizes) => {
    const box = fc.nat(sizes.length - 1);
    const label = size({ min: 50, max: 120 }, { min: 18, max: 18 });
    const arrows = fc.array(fc.record({ from: box, to: box, label, isReturn: fc.boolean() }), {
      maxLength: 18,
      size: "max",
    });
    return fc.record({ sizes: fc.constant(sizes), arrows });
  });

const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 - 0.01 && Math.abs(a.y - b.y) < (a.height + b.height) / 2 - 0.01;
const isOnSide = ({ x, y }, box) =>
  Math.abs(Math.abs(x - box.x) - box.width / 2) < 0.01 && Math.abs(y - box.y) < box.height / 2;
const spans = (points) =>
  points.slice(1).map((b, index) => {
    const a = points[index];
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, width: Math.abs(a.x - b.x), height: Math.abs(a.y - b.y) };
  });

test("each arrow joins its two boxes, shares no point with another, and crosses no box and no other's label", () => {
  const property = fc.property(graphs, ({ sizes, arrows }) => {
    const { boxes, arrows: placed, width, height } = layOutGraph(sizes, arrows);
    expect(placed).toHaveLength(arrows.length);
    const rectangles = [...boxes, ...placed.map(({ label }) => label)];
    expect(rectangles.filter((a) => rectangles.some((b) => a !== b && overlap(a, b)))).toEqual([]);
    for (const [index, { points, label }] of placed.entries()) {
      const touched = (point) => boxes.flatMap((box, at) => (isOnSide(point, box) ? at : []));
      expect([touched(points[0]), touched(points.at(-1))]).toEqual([[arrows[index].from], [arrows[index].to]]);
      const crossed = rectangles.filter((each) => each !== label && spans(points).some((span) => overlap(span, each)));
      expect(crossed).toEqual([]);
      expect(points.filter(({ x, y }) => !(x >= 0 && x <= width && y >= 0 && y <= height))).toEqual([]);
    }
    const owners = placed.flatMap(({ points }) => [...new Set(points.map(({ x, y }) => `${x} ${y}`))]);
    expect(new Set(owners).size).toBe(owners.length);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
