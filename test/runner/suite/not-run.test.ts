import { readFileSync } from "node:fs";
import { join } from "node:path";
import { agent, call, run, script, scriptedModel, tool } from "offbook";
import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

const PRELUDE = `import { agent, call, scenario, script, scriptedModel, skipFile, tool } from "offbook";
  const greets = (name, more) => scenario({
    name, agent: agent({ name: "desk", instructions: "" }), caller: script(["Hi"]), model: scriptedModel({ desk: ["Hello"] }), ...more,
  });\n`;

const suite = (files) =>
  project(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [name, /\.ts$/.test(name) ? PRELUDE + text : text])),
  );

test("each forgotten export and near-miss name is refused, and nothing that only looks like one", async () => {
  const { offbook } = suite({
    "a.scenario.ts": `import shared from "./shared.scenarios.ts";
      export const listed = greets("listed"), base = greets("base"), lent = greets("lent"), tested = greets("tested"), limit = 3;
      export const lone = greets("lone"), namesake = greets("listed"), several = [listed, greets("second")];
      export default [listed, scenario({ ...scenario({ ...base, name: "middle" }), name: "derived" }), ...shared];`,
    "b.scenario.ts": 'import { lent } from "./a.scenario.ts"; export default { ...lent, name: "borrowed" };',
    "shared.scenarios.ts": 'export default [greets("shared")];',
    "unit.scenarios.ts": 'export default [greets("unit")];',
    "test/a.test.ts": 'import { tested } from "../a.scenario.ts"; import unit from "../unit.scenarios.js";',
    "whole.scenario.ts": 'export const taken = greets("taken"); export default greets("whole");',
    "test/b.test.ts": 'import * as whole from "../whole.scenario.ts";',
    "spare.scenario.yaml.bak": "agent: ./desk.ts#desk",
    "short.scenario.yam": "agent: ./desk.ts#desk",
    "two.scenario.v2.ts": 'export default [greets("two")];',
    "make-scenario.ts": "export default greets;",
    "fixtures.scenarios.json": '[{ "caller": "Ann" }]',
    "plural.scenarios.ts": 'export default greets("plural");',
    "deep/slip.senario.ts": 'export default greets("slip");',
    "camelScenario.ts": 'export default [greets("camel")];',
    "dash-scenario.ts": 'export default [greets("dash")];',
    "order.scenarios.yaml": "name: order\nagent: ./desk.ts#desk",
    "remote.scenarios.yaml": "name: remote\nagent:\n  url: http://127.0.0.1:1",
  });
  const refused = async (...paths) => {
    const { code, stderr } = await offbook(["run", "--in-process", ...paths]);
    return [
      code,
      ...[...stderr.matchAll(/exported as (\w+)|^(\S+) looks like/gm)].map((match) => match[1] ?? match[2]),
    ];
  };
  const exports = ["lone", "namesake", "several"];
  const names = [
    "camelScenario.ts",
    "dash-scenario.ts",
    join("deep", "slip.senario.ts"),
    "order.scenarios.yaml",
    "plural.scenarios.ts",
    "remote.scenarios.yaml",
    "short.scenario.yam",
    "two.scenario.v2.ts",
  ];
  expect(await refused()).toEqual([2, ...exports, ...names]);
  expect(await refused("a.scenario.ts")).toEqual([2, ...exports]);
});

test("a file that exports an empty list is refused", async () => {
  const { offbook } = suite({ "a.scenario.ts": 'export default greets("a");', "b.scenario.ts": "export default [];" });
  expect(await offbook(["run", "--in-process"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/b\.scenario\.ts: It exports an empty list/),
  });
});

test("a key that the tool's schema lacks exits 2, as other refusals do", async () => {
  const { offbook } = suite({
    "a.scenario.ts": `import { z } from "zod";
      const pay = tool({ description: "", input: z.object({ id: z.string() }), run: () => "Paid" });
      const desk = agent({ name: "desk", instructions: "", tools: { pay } });
      export default greets("a", { agent: desk, expect: { neverCalls: { name: "pay", input: { ID: "7" } } } });`,
  });
  expect((await offbook(["run", "--in-process"])).code).toBe(2);
});

test("a skipped file shows in the summary and in every report", async () => {
  const { offbook, folder } = suite({
    "a.scenario.ts": 'export default greets("a");',
    "b.scenario.ts": 'skipFile("No <key>");',
  });
  const { code, stdout } = await offbook(["run", ...["xml", "md", "html"].flatMap((end) => ["--report", `r.${end}`])]);
  const read = (end) => readFileSync(join(folder, `r.${end}`), "utf8");
  expect([code, stdout]).toEqual([0, expect.stringContaining("Skipped  b.scenario.ts: No <key>")]);
  expect(read("xml")).toMatch(/<testsuites[^>]* tests="2"[^>]* skipped="1"[\s\S]*<skipped message="No &lt;key&gt;"/);
  expect(read("md")).toMatch(/with 1 file skipped[\s\S]*Skipped b\.scenario\.ts: No &lt;key&gt;/);
  expect(read("html")).toContain("Skipped b.scenario.ts: No ");
  const later = JSON.parse((await offbook(["report", "--json"])).stdout);
  expect(later.skipped).toEqual([{ file: "b.scenario.ts", reason: "No <key>" }]);
});

test("process.exit(0) in a tool is no pass under --in-process", async () => {
  const { offbook } = suite({
    "a.scenario.ts": `const quit = tool({ description: "", run: () => process.exit(0) });
      export default greets("a", { agent: agent({ name: "desk", instructions: "", tools: { quit } }), model: scriptedModel({ desk: [call("quit"), "Bye"] }) });`,
  });
  expect(await offbook(["run", "--in-process"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("process.exit(0)"),
  });
});

test("nor under run(), where it ends only that run", async () => {
  const quit = tool({ description: "", run: () => process.exit(0) });
  const result = await run({
    name: "exits",
    agent: agent({ name: "desk", instructions: "", tools: { quit } }),
    caller: script(["Hi"]),
    model: scriptedModel({ desk: [call("quit"), "Bye"] }),
  });
  expect(result).toMatchObject({ verdict: "fail", reason: expect.stringContaining("process.exit(0) was called") });
});
