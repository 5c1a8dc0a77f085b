import { expect, test } from "vitest";
import { readJunit } from "../browser.ts";
import { reports, suite } from "../reported.ts";

const flaky = (minPassRate) => `chat("flaky", {
  trials: 20,
  minPassRate: ${minPassRate},
  model: scriptedModel(() => (Math.random() < 0.5 ? "Yes" : "No")),
  expect: { says: "Yes" },
})`;

async function junit(context, { offbook, read }, ...flags) {
  const { code } = await offbook(["run", "--in-process", ...flags, ...reports("r.xml", "r.md")]);
  return { code, markdown: read("r.md"), ...(await readJunit(context, read("r.xml"))) };
}

test("a failure and an error are told apart, each with its reason and its turn", async (context) => {
  const { code, totals, cases } = await junit(
    context,
    suite(`[
      chat("passes"),
      chat("fails", { expect: { says: "Goodbye" } }),
      chat("errs", { check: () => { throw new BenchError("No judge."); } }),
    ]`),
  );
  expect(code).toBe(1);
  expect(totals).toMatchObject({ tests: "3", failures: "1", errors: "1", skipped: "0", time: "0.300" });
  expect(cases).toMatchObject([
    { name: "passes", tag: "system-out" },
    { name: "fails", tag: "failure", message: expect.stringContaining("Goodbye") },
    { name: "errs", tag: "error", message: "No judge." },
  ]);
  expect(cases[1].text).toMatch(/caller +Hello[\s\S]*offbook replay \d/);
});

test.for([
  [0.1, 0, "✅"],
  [0.9, 1, "❌"],
])("under a floor of %s it agrees with the exit code", async ([floor, expected, mark], context) => {
  const { code, totals, cases, markdown } = await junit(context, suite(flaky(floor)));
  expect([code, Number(totals.failures)]).toEqual([expected, expected]);
  expect(cases[0].text).toMatch(/^1?\d of 20 trials passed, the floor is/);
  expect(markdown).toContain(mark);
});

test("a change from the baseline fails it, though every scenario passed", async (context) => {
  const scratch = suite(`chat("greets")`);
  expect(await junit(context, scratch, "--update-baseline")).toMatchObject({ code: 0, totals: { failures: "0" } });
  scratch.write("suite.scenario.ts", scratch.read("suite.scenario.ts").replace("latencyMs: 100", "latencyMs: 900"));
  const { code, totals, cases, markdown } = await junit(context, scratch, "--baseline");
  expect([code, totals.failures]).toEqual([1, "1"]);
  expect(cases[1]).toMatchObject({ name: "gate", text: expect.stringContaining("Latency rose") });
  expect(markdown).toMatch(/❌[\s\S]*Latency rose/);
});

test("a shard is not shown as the whole batch", async (context) => {
  const { totals, markdown } = await junit(context, suite(`[chat("one"), chat("two")]`), "--shard", "1/2");
  expect(totals).toMatchObject({ tests: "2", skipped: "1" });
  expect(markdown).toMatch(/incomplete[\s\S]*lacks 1 planned run/);
});
