/** The parts of the page that need more than one plain batch. Every name in them is markup, which must stay text. */
import { expect, test } from "vitest";
import { openReport, section } from "../browser.ts";
import { suite } from "../reported.ts";

const MARKUP = "</script><img src=x onerror=alert(1)>&runs=pass#\u202e";
const SPELT = "</script><img src=x onerror=alert(1)>&runs=pass#\\u202e";

test("a trend has this batch's cases up to this batch, and the patterns have the command's estimates", async (context) => {
  const { offbook, path } = suite(`((text) => [...(process.env.OTHER ? [chat("since removed")] : []), chat(text, {
    agent: agent({ name: "desk", instructions: "Help.", tools: { pass_on: tool({ description: "", run: (_, { handoff }) => handoff(agent({ name: text, instructions: "Bill." })) }) } }),
    model: scriptedModel({ desk: [call("pass_on")], [text]: ["Hi"] }, { latencyMs: 100, like: "openai/gpt-4.1" }),
    variants: { [text]: {} },
    scores: { [text]: () => ({ score: process.env.BROKEN ? 0 : 1, pass: !process.env.BROKEN, reason: text }) },
  })])(${JSON.stringify(MARKUP)})`);
  for (const env of [{ OTHER: "1" }, { BROKEN: "1" }, {}])
    await offbook(["run", "--in-process", "--label", MARKUP], env);
  await offbook(["report", "--batch", "2", "--out", "r.html"]);
  const page = await openReport(context, path("r.html"));

  const trend = section(page, "Over batches");
  expect(await trend.locator(".batches tbody th").allTextContents()).toEqual([`2: ${SPELT}this one`, `1: ${SPELT}`]);
  expect(await trend.locator(".batches td:nth-child(2)").allTextContents()).toEqual(["0 of 1 (0%)", "1 of 1 (100%)"]);
  expect(await trend.locator(".marks li").allTextContents()).toEqual([
    `broke in batch 2: ${SPELT} 0 of 1 passed, after 1 of 1 in batch 1`,
  ]);
  expect(await trend.locator("tbody").last().textContent()).toBe(`${SPELT}0%100%`);

  const [{ estimates }] = JSON.parse((await offbook(["patterns", "--batch", "2", "--json"])).stdout).flows;
  const patterns = section(page, "The four patterns");
  expect(await patterns.locator("h3").textContent()).toContain(`desk with ${SPELT}`);
  for (const [pattern, { costUsd }] of Object.entries(estimates)) {
    const row = await patterns.locator("tr", { hasText: `${pattern}estimate` }).textContent();
    expect(row).toContain(`$${Number(costUsd.toPrecision(3))}`);
  }

  for (const title of ["What failed", "Scores", "Tokens and cost"])
    expect(await section(page, title).textContent(), title).toContain(SPELT);
  expect(await page.locator("img").count()).toBe(0);
  for (const link of [
    trend.locator(".marks a"),
    section(page, "Scores").getByText("0%"),
    patterns.getByText("as it ran"),
  ]) {
    await link.click();
    expect(await page.textContent(".runs th a")).toBe(SPELT);
    expect(await page.textContent(".runs .words")).toContain(SPELT);
    expect(await page.locator("img").count()).toBe(0);
    await page.goBack();
  }
});

test("a batch of explore shows its findings, and no rates", async (context) => {
  const { offbook, path, query } = suite(`[chat("sound"), chat(${JSON.stringify(MARKUP)}, {
    agent: agent({ name: "desk", instructions: "Help.", tools: { book: tool({ description: "", run: () => "ok" }) } }),
    model: scriptedModel({ desk: [call("book"), "Booked"] }, { latencyMs: 100 }),
    always: (run) => assert(!run.toolCalls.some(({ error }) => error), "A booking failed"),
  })]`);
  const { stdout } = await offbook(["explore", "--in-process", "--runs", "60", "--no-model-choices"]);
  await offbook(["report", "--out", "r.html"]);
  const page = await openReport(context, path("r.html"));
  const [count] = /\d+ findings?/.exec(stdout);
  expect(await page.textContent("h1")).toBe(`${count} in 1 of 2 scenarios`);
  const cards = await section(page, "Findings").locator("article").allTextContents();
  expect(cards).toHaveLength(Number.parseInt(count, 10));
  expect(cards[0]).toContain(`${SPELT}, when `);
  expect(cards[0]).toMatch(/A booking failed.*offbook replay \d+/);
  expect(await page.locator(".tile, canvas, img").count()).toBe(0);
  const [{ id }] = query("SELECT id FROM runs WHERE verdict = 'pass' AND scenario <> 'sound'");
  expect(await page.getByText("Beside a run that passed").first().getAttribute("href")).toMatch(
    RegExp(`beside=${id}$`),
  );
});
