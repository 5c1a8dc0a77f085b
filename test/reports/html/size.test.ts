import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { openReport, texts } from "../browser.ts";
import { reports, suite } from "../reported.ts";

const LIMIT_BYTES = 15_000_000;

test("long traces are left out, failures last of all, and the page says which", async (context) => {
  // Each "<" takes six bytes in the page, and is in a trace twice.
  const { offbook, path, query } = suite(`Array.from({ length: 12 }, (_, n) => chat("talk " + n, {
    model: scriptedModel({ desk: [n + "<".repeat(n === 0 ? 1e6 : 1.5e5)] }),
    check: () => n < 11,
  }))`);
  await offbook(["run", "--in-process", ...reports("r.html")]);
  expect(statSync(path("r.html")).size).toBeLessThan(LIMIT_BYTES);

  const page = await openReport(context, path("r.html"));
  expect(await page.textContent(".caveats")).toContain("5 of 12 runs. It left out 7 that passed and 0 that did not");
  await page.getByText("The runs whose traces are not here").click();
  const listed = (await page.textContent("details .mono")).split(", ").flatMap((range) => {
    const [first, last = first] = range.split("–").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  const absent = query("SELECT id FROM runs WHERE substr(scenario, 6) + 0 NOT IN (1, 2, 3, 4, 11) ORDER BY id");
  expect(listed).toEqual(absent.map(({ id }) => id));

  await page.locator("tr:has-text('talk 0') .score").click();
  expect(await page.getByText("offbook show").textContent()).toMatch(/^offbook show \S+$/);
});

test("when one cause's failures would fill the file, a rare cause, a passing run and the slowest still have traces", async (context) => {
  const { offbook, path } = suite(`Array.from({ length: 60 }, (_, n) => chat("talk " + n, {
    model: scriptedModel({ desk: [n + "<".repeat(2e4)] }, { latencyMs: n === 58 ? 900 : 100 }),
    variants: n === 0 ? { default: {}, mended: { model: scriptedModel({ desk: ["Mended"] }) } } : undefined,
    check: (run) => assert(run.messages.at(-1).text === "Mended", n === 59 ? "Charged twice" : "No goodbye"),
  }))`);
  await offbook(["run", "--in-process", ...reports("r.html")]);
  const page = await openReport(context, path("r.html"));
  expect(await page.textContent(".caveats")).toMatch(/left out 0 that passed and \d\d that did not/);
  expect(await texts(page, "article nav a")).toEqual([
    "Open the timeline",
    "Beside a run that passed",
    "Open the timeline",
  ]);
  await page.getByText("max 900 ms").click();
  await page.waitForSelector(".timeline");
});

test("a batch with too many scenarios keeps those that failed, and its Markdown fits in a comment", async (context) => {
  const { offbook, path, read } = suite(`Array.from({ length: 1000 }, (_, n) =>
    chat(n + " " + "<&".repeat(1000), { check: () => n < 700, model: scriptedModel({ desk: ["Hi"] }, { latencyMs: n === 699 ? 900 : 100 }) }))`);
  await offbook(["run", "--in-process", ...reports("r.html", "r.md")]);
  expect(statSync(path("r.html")).size).toBeLessThan(LIMIT_BYTES);
  expect(read("r.md").length).toBeLessThan(65_536);
  expect(read("r.md")).toMatch(/…and 2\d\d more/);

  const page = await openReport(context, path("r.html"), { hash: "#filter=999" });
  expect(await page.textContent("h1")).toBe("300 of 1,000 scenarios did not pass");
  expect(await page.locator("article").count()).toBe(1);
  expect(await page.textContent(".caveats")).toMatch(/It lists \d+ of 1,000 scenarios/);
  expect(await page.textContent("article")).toContain("1 run or more");
  expect(await page.textContent("figure")).toMatch(/The last bars hold every turn of 1\d\d ms or more/);
  await page.getByText("max 900 ms").click();
  await page.waitForSelector(".timeline");
  expect(await page.textContent("h1")).toContain("699 <&");
});
