import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

const shop = (refund = "") => `
import { setTimeout as sleep } from "node:timers/promises";
import { agent, tool } from "offbook";
export const shop = agent({ name: "shop", instructions: "", tools: { hold: tool({ description: "", run: async (_, { state, signal }) => {
  console.error("holding");
  state.held++;
  ${refund}
  await sleep(200 + Math.random() * 100, undefined, { signal });
  state.held = state.owed = 0;
} }) } });`;
const scenarios = `
import assert from "node:assert";
import { call, scenario, script, scriptedModel } from "offbook";
import { shop } from "./shop.ts";
const always = [
  ({ state }) => assert.ok(state.held === 0, \`\${state.held} still held\`),
  ({ state }) => !state.owed,
];
const base = { agent: shop, state: () => ({ held: 0 }), caller: script(["Hi"]), always };
export default [
  scenario({ ...base, name: "holds", model: scriptedModel({ shop: [call("hold"), "Done."] }, { latencyMs: 50 }) }),
  scenario({ ...base, name: "holds twice", model: scriptedModel({ shop: [call("hold"), call("hold"), "Done."] }) }),
  scenario({ ...base, name: "talks", model: scriptedModel({ shop: ["Hello."] }) }),
];`;
const EXPLORE = ["explore", "--runs", "90", "--no-model-choices", "--workers", "1"];

test("an accepted cause passes under other seeds and edits, a bug behind it fails, and run shares the file", async () => {
  const { offbook, write, folder } = project({ "shop.ts": shop(), "a.scenario.ts": scenarios });
  const file = () => JSON.parse(readFileSync(join(folder, "offbook.baseline.json"), "utf8"));
  expect(await offbook([...EXPLORE, "--baseline"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no baseline"),
  });
  const first = await offbook([...EXPLORE, "--update-baseline", "--json"]);
  expect(first.code).toBe(0);
  expect(first.stderr).not.toContain("holding");
  expect(JSON.parse(first.stdout).findings).toMatchObject([
    { seenIn: [{ scenario: "holds" }, { scenario: "holds twice" }] },
  ]);
  const findings = [{ ...file().findings[0], reason: "A job frees it." }];
  write("offbook.baseline.json", JSON.stringify({ ...file(), findings }));
  expect((await offbook(["run", "--update-baseline"])).code).toBe(0);
  const both = file();
  expect(both).toMatchObject({ offbookBaseline: 2, findings, scenarios: { length: 3 } });

  write("offbook.config.json", '{ "baseline": "offbook.baseline.json" }');
  write("a.scenario.ts", `// Moved.\n\n${scenarios.replace("=== 0, ", "=== 0,\n    ")}`);
  expect(await offbook([...EXPLORE, "--seed", "5"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Accepted .*2 scenarios: A job frees it/),
  });
  expect(await offbook([...EXPLORE, "--update-baseline", "-t", "talks"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`Not seen ${findings[0].signature}`),
  });
  expect(file()).toEqual(both);

  write("shop.ts", shop("state.owed = 1;"));
  const behind = await offbook([...EXPLORE, "--json", "--save"]);
  expect(behind.code).toBe(1);
  expect(JSON.parse(behind.stdout)).toMatchObject({
    findings: [{ failure: { rule: "function 2" } }],
    accepted: [{ signature: findings[0].signature }],
    saved: { length: 1 },
  });
  expect((await offbook(["run", "--no-baseline"])).code).toBe(1);
});

test("a search that could judge little does not pass, whatever the baseline", async () => {
  const { offbook } = project({
    "a.scenario.ts": `
import { agent, scenario, script, scriptedModel } from "offbook";
const model = scriptedModel(() => "Hello.", { latencyMs: 100 });
const caller = script(["Hi", "More", { hangUp: true, on: ({ type, atMs }) => type === "speech" && atMs === 200 }]);
export default scenario({ name: "rigid", agent: agent({ name: "a", instructions: "" }), caller, model });`,
  });
  expect(await offbook([...EXPLORE, "--update-baseline"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^INCONCLUSIVE {2}rigid.*could not be judged/s),
  });
});
