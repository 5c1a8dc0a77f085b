/** A batch whose scenarios differ in their variants, prices and sources of time, as those of a whole project do. */
import { expect, test } from "vitest";
import { openReport, section, texts } from "../browser.ts";
import { reports, sharedReport } from "../reported.ts";
import { openEveryFold, unreadableNumbers } from "./readable.ts";

const { file, read } = sharedReport(
  `(() => {
    const measured = { open: () => ({ respond: () => new Promise((done) => setTimeout(done, 50, { text: "Hi", measured: true })) }) };
    const clerk = agent({ name: "clerk", instructions: "Look it up." });
    const ask = tool({ description: "", run: async (_, ctx) => { await ctx.say(await ctx.spawn(clerk, "Is it in?")); ctx.end(); } });
    return [
      chat("measured", { model: measured, minPassRate: 1, variants: { a: {}, b: {} } }),
      chat("spoken", {
        voice: true,
        caller: script([{ say: ["A table for", { pauseMs: 2000 }, "four"] }]),
        model: scriptedModel(() => "How many are you, and when will you come?", { latencyMs: 100 }),
        variants: { c: {}, d: {} },
      }),
      chat("half priced", {
        agent: agent({ name: "menu", instructions: "Pass it on.", tools: { ask } }),
        model: scriptedModel({ menu: [call("ask")] }, { latencyMs: 100 }),
        models: { clerk: scriptedModel({ clerk: ["It is in."] }, { latencyMs: 100, like: "openai/gpt-4.1" }) },
      }),
      chat("excused", { model: measured, minPassRate: 0, check: () => false }),
    ];
  })()`,
  ...reports("r.md"),
);

test("the headline counts the failed runs that a floor excuses", async (context) => {
  const headline = "All 4 scenarios passed, with 1 failed run within a floor";
  expect(await (await openReport(context, file)).textContent("h1")).toBe(headline);
  expect(read("r.md")).toContain(headline);
});

test("measured times are kept apart from modelled ones, and each figure says which it has", async (context) => {
  expect(read("r.md")).toContain("(partly measured)");
  const page = await openReport(context, file);
  expect(await texts(page, ".tile .origin")).toEqual(["partly measured"]);
  expect(await texts(page, ".comparisons .origin")).toEqual(["measured", "modelled"]);
  expect(await texts(section(page, "Voice"), ".origin")).toEqual(["modelled"]);
  expect(await texts(page, "figure:has-text('Turns by latency') .series li")).toEqual(
    expect.arrayContaining(["a, measured", "c, modelled"]),
  );
  await page.locator("tr:has-text('measured') .score").first().click();
  await page.waitForSelector(".timeline");
  expect(await texts(page, ".facts .origin")).toEqual(["measured"]);
});

test("scenarios with different variants each name their own, and have no empty columns", async (context) => {
  const page = await openReport(context, file);
  expect(await texts(page, ".grid thead th")).toEqual(["Scenario", "Trials"]);
  expect(await texts(page, ".grid .tag")).toEqual(["a", "b", "c", "d", "default", "default"]);
});

test("neither a floor of 100% nor the length of a phrase is a number that needs a pointer", async (context) => {
  const page = await openReport(context, file);
  await openEveryFold(page);
  expect(await unreadableNumbers(page)).toEqual([]);
  await page.locator("tr:has-text('spoken') .score").first().click();
  expect(await page.textContent("li.caller")).toContain("phrases of 1,200 ms and 400 ms");
  expect(await unreadableNumbers(page)).toEqual([]);
});

test("no figure but a count of none leads to an empty list", async (context) => {
  const page = await openReport(context, file);
  const headings = await page.$$eval("main a[href*='runs=']", async (links) => {
    const found = {};
    for (const hash of new Set(links.filter(({ text }) => !text.startsWith("0 ")).map((link) => link.hash))) {
      location.hash = hash;
      await new Promise((shown) => addEventListener("hashchange", shown, { once: true }));
      found[hash] = document.querySelector("h1").textContent;
    }
    return found;
  });
  expect(headings["#runs=all&agent=clerk&by=cost"]).toBe("1 run that reached clerk");
  expect(Object.entries(headings).filter(([, heading]) => heading.startsWith("0 "))).toEqual([]);
});

test("a sub-agent's answer that a tool reads out takes a model call under every pattern", async (context) => {
  const page = await openReport(context, file);
  expect(await texts(page, ".patterns td:nth-child(2)")).toEqual(["2.0", "1.0", "2.0", "2.0", "2.0"]);
});
