import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reports, suite } from "../reports/reported.ts";
import { project } from "../support/project.ts";

const TWO = `[chat("passes"), chat("fails", { expect: { says: "Goodbye" } })]`;

test("it reports on the latest batch or another, to a file or printed, and exits 0 whatever failed", async () => {
  const { offbook, read } = suite(TWO);
  await offbook(["run", "--in-process"]);
  await offbook(["run", "--in-process", "--trials", "3"]);

  expect(await offbook(["report"])).toMatchObject({ code: 0, stdout: "" });
  expect(read(".offbook/report.html")).toContain("<title>Offbook: batch 2</title>");
  expect((await offbook(["report", "--format", "markdown"])).stdout).toContain("**3 of 6 runs passed**");
  await offbook(["report", "--out", "new/folder/results", "--format", "junit"]);
  expect(read("new/folder/results")).toMatch(/^<\?xml/);

  expect(JSON.parse((await offbook(["report", "--batch", "1", "--json"])).stdout)).toMatchObject({
    version: 1,
    batch: { id: 1 },
    outcome: "fail",
    summary: { runs: 2, pass: 1 },
    cases: [{ scenario: "passes", outcome: "pass", latencyMs: 100, costUsd: null }, { outcome: "fail" }],
    runs: [{ verdict: "pass" }, { verdict: "fail", failures: [{ kind: "expectation" }] }],
  });
});

test("reports leave the JSON of `run` alone on the standard output", async () => {
  const { offbook, read } = suite(TWO);
  const { stdout } = await offbook(["run", "--json", ...reports("r.json")]);
  expect(JSON.parse(stdout)).toMatchObject(JSON.parse(read("r.json")).summary);
});

test("a mistake is named, and costs neither runs nor the database", async () => {
  const { offbook, path, query } = suite(TWO);
  const refusal = (text) => ({ code: 2, stderr: expect.stringContaining(text) });
  expect(await offbook(["run", "--in-process", ...reports("r.pdf")])).toMatchObject(refusal("must end in .html"));
  expect(existsSync(path(".offbook"))).toBe(false);

  expect(await offbook(["run", "--in-process", ...reports("suite.scenario.ts/r.html")])).toMatchObject(
    refusal("Cannot write"),
  );
  expect(await offbook(["report", "--out", "r.pdf"])).toMatchObject(refusal("--format"));
  expect(await offbook(["report", "--batch", "9"])).toMatchObject(refusal("no batch 9"));
  expect(await offbook(["report", "--out", ".offbook/runs.db", "--format", "html"])).toMatchObject(
    refusal("is a database"),
  );
  expect(query("SELECT id FROM runs")).toHaveLength(2);
});

test("a report replaces an earlier report, but never a JSON file of another kind", async () => {
  const mine = '{ "name": "my-package" }';
  const { offbook, folder } = project({
    "package.json": mine,
    "a.scenario.ts": `import { agent, scenario, script, scriptedModel } from "offbook";
      export default scenario({ name: "a", agent: agent({ name: "a", instructions: "" }), caller: script([]), model: scriptedModel({}) });`,
  });
  const refused = { code: 2, stderr: expect.stringContaining("is not a report") };
  const both = ["run", "--in-process", "--report", "r.json", "--report", "r.otlp.json"];
  expect(await offbook(["run", "--in-process", "--report", "package.json"])).toMatchObject({ ...refused, stdout: "" });
  expect([(await offbook(both)).code, (await offbook(both)).code]).toEqual([0, 0]);
  expect(await offbook(["report", "--out", "package.json"])).toMatchObject(refused);
  expect(
    await offbook(["run", "--in-process", "--update-baseline", "--report", "offbook.baseline.json"]),
  ).toMatchObject(refused);
  expect(readFileSync(join(folder, "package.json"), "utf8")).toBe(mine);
  expect((await offbook(["run", "--in-process", "--baseline"])).code).toBe(0);
});

test("runs that an error cut short do not lower the Markdown's cost of a run", async () => {
  const { offbook, query } = project({
    "a.scenario.ts": `import { agent, scenario, script, scriptedModel } from "offbook";
      const rest = { agent: agent({ name: "a", instructions: "" }), model: scriptedModel({ a: ["Hello"] }, { like: "openai/gpt-4.1" }) };
      export default [
        scenario({ name: "whole", caller: script(["Hi"]), ...rest }),
        scenario({ name: "broken", caller: { call() { throw new Error("broken"); } }, ...rest }),
      ];`,
  });
  await offbook(["run", "--in-process"]);
  const { stdout } = await offbook(["report", "--format", "markdown"]);
  const [{ cost }] = query("SELECT cost_usd AS cost FROM model_calls");
  expect(Number(/\$([\d.]+) \(estimated/.exec(stdout)[1]) / cost).toBeCloseTo(1, 1);
});
