import { expect, test } from "vitest";
import { openReport, texts } from "../browser.ts";
import { sharedReport } from "../reported.ts";

const { file, query } = sharedReport(`(() => {
  const must = (holds, message) => { if (!holds) throw new Error(message); };
  const towns = ["Leeds", "York", "Hull", "Bath", "Ely"];
  const tools = { book: tool({ description: "", run: () => "ok" }), wait: tool({ description: "", run: () => new Promise(() => {}) }) };
  const desk = agent({ name: "desk", instructions: "Help.", tools });
  const task = (n) => chat("task " + n, {
    agent: desk,
    caller: script(["Ticket T" + n + " to " + towns[n % 5]]),
    ...(n > 35 ? { model: scriptedModel({ desk: [call("wait")] }) }
      : n > 20 ? { expect: { calls: ["book"] } }
      : { check: () => must(false, "The seat " + "ABCDE"[n % 5] + " of ticket T" + n + " was not kept for this caller") }),
  });
  const address = { line1: "4 Quay Street", line2: "", town: "Hull", county: "", postcode: "HU1 1AA", phone: "", email: "" };
  return [
    ...Array.from({ length: 40 }, (_, index) => task(40 - index)),
    chat("same helper", { check: () => must(false, "Nobody said goodbye") }),
    chat("two ways", { trials: 14, check: () => must(false, Math.random() < 0.7 ? "wrong greeting" : "charged twice") }),
    chat("with effects", { expect: { says: "refund", latency: { maxMs: 50 } } }),
    chat("deep", { check: () => assert.deepStrictEqual({ a: address, b: address }, { a: { ...address, town: "Ely" }, b: { ...address, town: "Bath" } }) }),
    chat("has a floor", { trials: 30, minPassRate: 0.5, check: () => must(Math.random() > 0.15, "read out a card number") }),
  ];
})()`);

const filtered = (context, filter) => openReport(context, file, { hash: `#${new URLSearchParams({ filter })}` });

test("forty scenarios that fail read as their three causes, and each leads to its runs", async (context) => {
  const page = await filtered(context, "task");
  expect(await texts(page, "article h3")).toEqual([20, 15, 5].map((count) => `fail${count} scenarios fail alike`));
  expect(await page.locator("article").last().textContent()).toContain("It stopped in the tool wait.");

  await page.getByText("And 11 more").click();
  await expect.poll(() => page.locator("article").nth(1).locator("li").count()).toBe(14);
  await page.getByRole("link", { name: "15 runs" }).click();
  await page.waitForSelector(".runs");
  expect(await texts(page, ".runs th a")).toEqual(Array.from({ length: 15 }, (_, index) => `task ${35 - index}`));
  expect(await texts(page, ".runs thead th")).toEqual(["Run", "Verdict", "Mean turn", "Reason"]);
});

test("other messages from one helper, and from one scenario's trials, are other causes", async (context) => {
  const page = await openReport(context, file, { hash: "#shown-failures=20" });
  expect(await page.textContent("section:has(article) header")).toContain("9 causes");
  const [{ runs }] = query("SELECT count(*) AS runs FROM runs WHERE reason = 'charged twice'");
  expect(await page.textContent("article:has-text('charged twice')")).toContain(`check.failed in ${runs} runs`);
  expect(await page.textContent("article")).toContain("As in task 20 in 1 of 1 trial · suite");
});

test("the filter puts the exact name first, takes quotes, and finds any reason of any trial", async (context) => {
  const page = await openReport(context, file);
  const rowsFor = async (filter) => {
    await page.fill("input[type=search]", filter);
    return texts(page, ".grid tbody th");
  };
  expect((await rowsFor("Task 1")).slice(0, 3)).toEqual(["task 1", "task 19", "task 18"]);
  expect(await rowsFor('"task 1"')).toEqual(["task 1"]);
  expect(await rowsFor('"twice charged"')).toEqual([]);
  expect(await rowsFor("( [ \\")).toEqual([]);
  for (const reason of ["wrong greeting", "charged twice"]) {
    expect(await rowsFor(reason)).toEqual(["two ways"]);
    expect(await texts(page, "article .reason")).toEqual([reason]);
  }
  expect(await rowsFor("over its budget")).toEqual(["with effects"]);
  await page.getByText("1 other reason").click();
  await page.getByText("over its budget").waitFor();
});

test("a long reason opens on its card", async (context) => {
  const page = await filtered(context, "deep");
  await page.getByText("The whole reason").press("Enter");
  const reason = page.locator("details .reason p");
  expect(await reason.textContent()).toMatch(/'Ely'.*'Bath'/s);
  expect(await reason.evaluate((text) => text.scrollHeight - text.clientHeight)).toBe(0);
});

test("a case that meets its floor shows the floor, and the keyboard opens each failed trial of many", async (context) => {
  const failed = query("SELECT id, trial FROM runs WHERE scenario = 'has a floor' AND verdict = 'fail' ORDER BY trial");
  const page = await filtered(context, "floor");
  expect(await page.textContent("article")).toMatch(/within floor.*read out a card number.*the floor is 50%/);
  expect(await page.textContent(".case")).toContain("floor 50%");
  expect(await page.locator(".squares a").count()).toBe(failed.length);

  await page.getByLabel("All 30 trials").focus();
  for (const _ of failed) await page.keyboard.press("Tab");
  expect(await page.getAttribute(":focus", "aria-label")).toBe(`Trial ${failed.at(-1).trial}: fail`);
  await page.keyboard.press("Enter");
  await page.waitForSelector(".timeline");
  expect(page.url()).toContain(`#run=${failed.at(-1).id}`);
});
