import { expect, test } from "vitest";
import { openReport } from "../browser.ts";
import { sharedReport } from "../reported.ts";

/** `route` has the agents that a call is handed through, in order. */
const ROUTE = `(name, route, rest) => {
  const agents = Object.fromEntries(route.map((each) => [each, agent({ name: each, instructions: "Help.", tools: {
    pass: tool({ description: "", run: (_, ctx) => ctx.handoff(agents[route[++ctx.state.at]]) }),
    idle: tool({ description: "", run: () => "" }),
  } })]));
  const steps = Object.fromEntries(route.map((each) => [each, []]));
  route.forEach((each, at) => steps[each].push(at < route.length - 1 ? call("pass") : "Done"));
  return chat(name, { agent: agents[route[0]], state: () => ({ at: 0 }), model: scriptedModel(steps, { latencyMs: 100 }), ...rest });
}`;
const MARKUP = "<img src=x onerror=alert(1)> & a name that is too long for its box 2";
const report = sharedReport(`((route) => [
  route("round trip", ["a", "b", "c", "a"]),
  route("short cut", ["a", "c"], { trials: 2 }),
  route("odd names", ["constructor", "${MARKUP}"]),
  route("twelve ways", ["z"], { variants: Object.fromEntries(Array.from({ length: 12 }, (_, n) => ["v" + n, {}])) }),
  ...Array.from({ length: 9 }, (_, n) => route("mesh " + n, Array.from({ length: 8 }, (_, to) => ["m" + n, "n" + to]).flat())),
])(${ROUTE})`);

/** For each arrow, the boxes that its drawn ends touch, and its label. */
function drawnArrows(edges) {
  return edges.map((edge) => {
    const boxAt = (path, length) => {
      const { x, y } = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
      const box = [...edge.parentElement.querySelectorAll(".box")].find((each) => {
        const { left, right, top, bottom } = each.getBoundingClientRect();
        return x > left - 1 && x < right + 1 && y > top && y < bottom;
      });
      return box.querySelector(".name > span")?.textContent ?? "•";
    };
    const [line, tip] = edge.children;
    return `${boxAt(line, 0)} > ${boxAt(tip, 0)}: ${edge.previousElementSibling.textContent}`;
  });
}

test("there is one arrow for each transition that a run made, and the totals are the terminal's", async (context) => {
  const page = await openReport(context, report.file);
  const arrows = await page.$$eval(".edge", drawnArrows);
  expect(arrows.sort()).toEqual(
    [
      "• > a: start 3",
      "a > b: handoff 1",
      "b > c: handoff 1",
      "c > a: handoff 1",
      "a > c: handoff 2",
      "• > constructor: start 1",
      `constructor > ${MARKUP}: handoff 1`,
      "• > z: start 12",
    ].sort(),
  );
  const totals = /Coverage (.*)/.exec(report.printed)[1];
  expect(await page.textContent("section:has(.flows) header")).toContain(totals);
  expect(totals).toContain(` ${arrows.length + (await page.locator(".flow-list li").count())} transitions`);
  expect(await page.textContent(".flow-list")).toContain("too many to draw");
});

test("an arrow, an agent and a tool each lead to their runs", async (context) => {
  const page = await openReport(context, report.file);
  const scenariosBehind = async (link) => {
    await link.click();
    await page.waitForSelector("table.runs");
    const names = await page.locator("table.runs tbody th a").allTextContents();
    await page.keyboard.press("Escape");
    return names;
  };
  const box = (name) => page.locator(".node", { has: page.getByTitle(name, { exact: true }) });
  expect(await scenariosBehind(page.getByLabel("handoff 2 from a to c"))).toEqual(["short cut", "short cut"]);
  expect(await scenariosBehind(box(MARKUP).locator(".name"))).toEqual(["odd names"]);
  expect(await scenariosBehind(box("c").getByTitle("pass"))).toEqual(["round trip"]);
});

test.for(["light", "dark"])(
  "in the %s theme, twelve variants have colours that can be told apart",
  async (theme, context) => {
    const page = await openReport(context, report.file, { hash: `#theme=${theme}` });
    const colours = await page
      .locator(".series")
      .first()
      .locator("li")
      .evaluateAll((items) =>
        items.map((item) => {
          item.style.color = "oklab(from var(--colour) l a b)";
          return getComputedStyle(item)
            .color.match(/-?[\d.]+(e-\d+)?/g)
            .map(Number);
        }),
      );
    expect(colours.length).toBeGreaterThanOrEqual(12);
    const distances = colours.flatMap((a, at) =>
      colours.slice(0, at).map((b) => Math.hypot(...a.map((part, i) => part - b[i]))),
    );
    // In Oklab, about 0.02 is the least difference that can be seen.
    expect(Math.min(...distances)).toBeGreaterThan(0.05);
  },
);
