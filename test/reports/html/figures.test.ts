import { expect, test } from "vitest";
import { openReport, PHONE, section, texts } from "../browser.ts";
import { sharedReport } from "../reported.ts";
import { openEveryFold, unreadableNumbers } from "./readable.ts";

const [OLD, NEW] = ["1", "2"].map((version) => `the model with the long system prompt, in version ${version}`);

// The new variant is much quicker in the two scenarios that it fails, and a little in the rest. The last has no price.
const { file, query, offbook } = sharedReport(`Array.from({ length: 8 }, (_, n) => {
  const model = (latencyMs, reply) => scriptedModel(
    ({ messages }) => (n === 5 && messages.at(-1).text === "Two" ? call("search") : reply),
    { latencyMs, like: n < 7 ? "openai/gpt-4.1" : undefined },
  );
  const search = tool({ description: "", run: () => new Promise((done) => setTimeout(done, 11_000, "ok")) });
  const ruling = ({ messages }) => JSON.stringify(JSON.stringify(messages).includes("Go away")
    ? { evidence: ["Go away"], reason: "It sends caller " + n + " away.", verdict: "fail" }
    : { evidence: ["Gladly"], reason: "It is warm.", verdict: "pass" });
  return chat("call " + n, {
    agent: agent({ name: n === 3 ? "warranty" : n === 7 ? "unpriced" : "desk", instructions: "Help. ".repeat(n === 3 ? 900 : 1), tools: { search } }),
    caller: script(n === 5 ? ["One", "Two", "Three"] : ["One"]),
    trials: 2,
    voice: n === 6 || undefined,
    model: model(500, "Gladly"),
    variants: { "${OLD}": {}, "${NEW}": { model: n < 2 ? model(50, "Go away") : model(490, "Gladly") } },
    check: judge({ criteria: "It is polite.", model: scriptedModel(ruling, { like: "openai/gpt-4.1" }) }),
    scores: { length: (run) => ({ score: run.messages.length, lowerIsBetter: true }) },
  });
})`);

async function listed(page, link) {
  await link.click();
  await page.waitForSelector(".runs");
  const rows = await texts(page, ".runs tbody tr");
  await page.goBack();
  await page.waitForSelector(".tiles");
  return rows;
}

test("a variant's gain is also given without the runs that it failed, and each row counts its scenarios", async (context) => {
  const page = await openReport(context, file);
  const cells = (metric) => texts(page, `.comparisons tr:has(th:text-is("${metric}")) td`);
  expect((await cells("latency")).at(-1)).toBe("8");
  expect((await cells("cost")).at(-1)).toBe("7");
  expect((await cells("latency"))[0]).toBe("better-11 ms in 6 scenarios without failed runs");
  expect(await section(page, "Variants").textContent()).toContain(`${NEW} failed 4 runs`);
  expect((await offbook(["compare"])).stdout).toContain("better, -11 ms in 6 scenarios without failed runs");
});

test("the cost says what it leaves out, and spend has the costliest agent first, with its total", async (context) => {
  const page = await openReport(context, file);
  expect(await page.locator(".tile").last().textContent()).toMatch(/^Agents' .*Leaves out the bench's judge: \$0\.0/);
  expect(await texts(page, ".spend .agent")).toEqual(["warranty", "desk", "unpriced", "judge"]);
  const [{ usd }] = query("SELECT sum(cost_usd) AS usd FROM model_calls WHERE agent = 'warranty'");
  expect(await page.textContent(".spend td")).toBe(`$${Number(usd.toPrecision(3))}`);
  expect((await texts(page, ".spend tbody th")).slice(1, 3)).toEqual([OLD, NEW]);
  expect(await listed(page, page.locator(".spend td a").first())).toEqual(
    Array(4).fill(expect.stringMatching(/^call 3/)),
  );
});

test("the slowest turn is a link to that turn", async (context) => {
  const page = await openReport(context, file);
  const slowest = query("SELECT run_id, turn FROM turns ORDER BY latency_ms DESC, run_id LIMIT 1")[0];
  expect(await page.getByRole("link", { name: "max 12.0 s" }).getAttribute("href")).toBe(
    `#run=${slowest.run_id}&turn=2`,
  );
});

test("a criterion is a rate for each variant, and leads to each run's reason, worst first", async (context) => {
  const page = await openReport(context, file);
  const row = section(page, "Scores").locator("tr", { hasText: "It is polite." });
  expect(await row.locator("td").allTextContents()).toEqual([
    "100%16 runs",
    "75%16 runs",
    expect.stringMatching(/^fail in run \d+: It sends caller 0 away/),
  ]);
  const rows = await listed(page, row.getByText("75%"));
  expect(rows.map((text) => /sends caller (\d) away|warm/.exec(text)[1])).toEqual([
    ..."0011",
    ...Array(12).fill(undefined),
  ]);
  expect((await listed(page, section(page, "Scores").locator("tr:has-text('length') a").first()))[0]).toMatch(
    /^call 5/,
  );
  expect(await page.textContent("section:has(article) header")).toContain("1 cause");
});

test("the voice figures lead to the runs that have a voice", async (context) => {
  const page = await openReport(context, file);
  const rows = await listed(page, section(page, "Voice").locator("td a").first());
  expect(rows).toEqual(Array(2).fill(expect.stringContaining(`call 6${OLD}`)));
});

test("the charts' numbers have units and whole names, and the keyboard reaches them and their runs", async (context) => {
  const page = await openReport(context, file);
  const [passK, latency, breakdown] = await section(page, "Reliability and latency").locator("figure").all();
  for (const figure of [passK, latency]) {
    expect(await figure.locator(".series li").allTextContents()).toEqual([OLD, NEW]);
    await figure.getByText("The numbers").press("Enter");
    await figure.locator("table").waitFor();
  }
  expect(await passK.locator("td").allTextContents()).toEqual(["100%", "100%", "75%", "75%"]);
  const last = latency.locator("tbody tr").last();
  expect(await last.textContent()).toMatch(/^\d+\.0 s to \d+\.0 s2 turns\d turns?$/);
  expect(await listed(page, last.locator("a").first())).toEqual(
    Array(2).fill(expect.stringContaining("12.0 s, turn 2")),
  );

  const [{ ms }] = query(`SELECT avg(latency_ms) AS ms FROM turns JOIN runs ON id = run_id WHERE variant = '${OLD}'`);
  expect(await breakdown.textContent()).toContain(`${OLD}: ${Math.round(ms).toLocaleString("en-US")} ms over 20 turns`);
  expect(await breakdown.textContent()).toContain("Each turn counts once here. In the tables each scenario does");
});

test("on a phone, every figure of a table can be on screen with its row's name", async (context) => {
  const page = await openReport(context, file, { viewport: PHONE });
  await openEveryFold(page);
  expect(await unreadableNumbers(page)).toEqual([]);
});
