import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { ROOT } from "../../support/project.ts";
import { goTo, openReport, PHONE } from "../browser.ts";
import { reports, SHOWCASE, sharedReport } from "../reported.ts";
import { openEveryFold, seriousViolations, unreadableNumbers } from "./readable.ts";

const FILES = [SHOWCASE, join(ROOT, "test/reports/html/runs.scenario.ts")];
const { file, offbook, query, write, path } = sharedReport(...FILES, "--trials", "1");
beforeAll(async () => {
  // A second batch gives the overview a trend.
  await offbook(["run", ...FILES, "--in-process", "--trials", "2", ...reports(file)]);
  write(
    "fragile.scenario.ts",
    `import { scenario } from "offbook";
    import assert from "node:assert";
    import runs from ${JSON.stringify(FILES[1])};
    export default scenario({
      ...runs.find(({ name }) => name === "slow"),
      always: (run) => assert(!run.toolCalls.some(({ error }) => error), "A tool failed"),
    });`,
  );
  await offbook(["explore", "fragile.scenario.ts", "--in-process", "--runs", "30", "--no-model-choices"]);
  await offbook(["report", "--out", "explore.html"]);
});

const runOf = (scenario, variant = "%") =>
  query(
    `SELECT min(id) AS id FROM runs WHERE batch = 2 AND scenario LIKE '${scenario}%' AND variant LIKE '${variant}'`,
  )[0].id;
const pairOf = (scenario) => `#run=${runOf(scenario, "a")}&beside=${runOf(scenario, "b")}`;

test.for([
  ["light", 1280],
  ["dark", 390],
])(
  "in the %s theme at %i px, axe-core finds nothing serious, and no number needs a pointer",
  async ([colorScheme, width], context) => {
    const options = { colorScheme, viewport: { width, height: 800 } };
    const expectReadable = async (page, sign) => {
      await page.waitForSelector(sign, { state: "attached" });
      await openEveryFold(page);
      expect([...(await seriousViolations(page)), ...(await unreadableNumbers(page))], sign).toEqual([]);
    };
    const page = await openReport(context, file, options);
    await expectReadable(page, ".batches");
    for (const [hash, sign] of [
      ["#runs=all&by=latency", "table.runs"],
      [`#run=${runOf("moves house", "small")}`, ".blamed"],
      [`#run=${runOf("perturbed")}`, ".mark.perturbed"],
      [pairOf("prompts"), ".pair"],
      [pairOf("result"), ".divergence"],
    ]) {
      await goTo(page, hash);
      await expectReadable(page, sign);
    }
    await expectReadable(await openReport(context, path("explore.html"), options), "h2:text('Findings')");
  },
);

test("those checks can fail", async (context) => {
  const page = await openReport(context, file, { hash: "#runs=fail", viewport: PHONE });
  await page.evaluate(() => {
    document.querySelector("h1").style.color = "#eee";
    document.querySelector("h1").title = "7 ms";
    document.querySelector("main a").tabIndex = -1;
    for (const name of document.querySelectorAll("th"))
      Object.assign(name.style, { position: "static", minWidth: "380px" });
  });
  const problems = [...(await seriousViolations(page)), ...(await unreadableNumbers(page))].join("\n");
  for (const kind of ["color-contrast", "only in a title", "takes no focus", "never on screen with its name"])
    expect(problems).toContain(kind);
});

test.for(["chromium", "firefox"])("in %s, a reader gets from the overview to each view", async (browser, context) => {
  const page = await openReport(context, file, { browser });
  const isDrawn = (canvas) => canvas.getContext("2d").getImageData(0, 0, 200, 200).data.some(Boolean);
  const canvases = await page.locator("canvas").all();
  expect(canvases.length).toBeGreaterThan(4);
  for (const canvas of canvases) expect(await canvas.evaluate(isDrawn)).toBe(true);

  await page.getByLabel(/^delegate \d+ from address to identity/).click();
  await page.locator("table.runs tr:has(.fail) a", { hasText: "moves house" }).first().click();
  await page.getByText("Show where").first().click();
  expect(await page.textContent("li:focus")).toContain("save_address");
  await page.locator(".bar.model").last().click();
  await page.keyboard.press("Enter");
  expect(await page.textContent("li:focus dl")).toContain("You are the billing desk");

  await page.getByText("Compare with…").click();
  await page.locator(".menu a", { hasText: "large" }).first().click();
  expect(await page.textContent(".divergence + .pair")).toContain("12 Mill Lane, LS1 4AB. Is that right?");

  await page.setViewportSize(PHONE);
  expect(await unreadableNumbers(page)).toEqual([]);
  await page.keyboard.press("Escape");
  await page.waitForSelector(".grid");
  await openEveryFold(page);
  expect(await unreadableNumbers(page)).toEqual([]);
});
