import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "../support/project.ts";

test.for([
  [{}, '"offbook"'],
  [{ dependencies: { "@livekit/agents": "1" } }, '"@livekit/agents"'],
  [{ devDependencies: { "@openai/agents": "0" } }, '"@openai/agents"'],
])("in a project with %j, init writes a scenario that passes and can fail", async ([manifest, imported]) => {
  const { offbook, folder, write } = project({ "package.json": JSON.stringify(manifest) });
  const read = (file) => readFileSync(join(folder, file), "utf8");
  expect((await offbook(["init"])).code).toBe(0);
  expect(read("scenarios/desk.ts")).toContain(imported);
  expect(await offbook(["run"])).toMatchObject({ code: 0, stdout: expect.stringContaining("1 of 1 passed") });

  const scenario = read("scenarios/desk.scenario.ts");
  write("scenarios/desk.scenario.ts", scenario.replace("latency: {", 'neverReaches: "billing", latency: {'));
  expect((await offbook(["run"])).code).toBe(1);
  write("scenarios/desk.scenario.ts", scenario.replace("latency: {", 'neverCalls: "lookup_ordr", latency: {'));
  expect(await offbook(["run"])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('Did you mean "lookup_order"?'),
  });
});

test("for each client and framework, init writes an app that imports it and passes", async () => {
  const cases = [
    [["openai"], '"openai"'],
    [["@anthropic-ai/sdk"], '"@anthropic-ai/sdk"'],
    [["@google/genai"], '"@google/genai"'],
    [["ai"], '"@ai-sdk/openai"', "npm install @ai-sdk/openai && "],
    [["ai", "@ai-sdk/google", "openai"], 'google("gemini'],
    [["ai", "openai"], '"openai"'],
    [["@langchain/langgraph", "@langchain/openai", "openai"], '"@langchain/langgraph"'],
    [["@mastra/core", "ai", "@ai-sdk/openai"], '"@mastra/core/agent"'],
  ];
  const all = project();
  symlinkSync(join(ROOT, "node_modules"), join(all.folder, "node_modules"));
  for (const [index, [names, imported, install = ""]] of cases.entries()) {
    const dependencies = Object.fromEntries(names.map((name) => [name, "*"]));
    const { offbook, folder } = project({ "package.json": JSON.stringify({ dependencies }) });
    expect((await offbook(["init"])).stdout).toContain(`Next: ${install}npx offbook run`);
    const [app, scenario] = ["desk.ts", "desk.scenario.ts"].map((file) =>
      readFileSync(join(folder, "scenarios", file), "utf8"),
    );
    expect(app).toContain(imported);
    expect(app).not.toContain('"offbook');
    all.write(`${index}/desk.ts`, app);
    all.write(`${index}/desk.scenario.ts`, scenario.replace("asks about", `${index} asks about`));
  }
  expect(await all.offbook(["run", "--trials", "2", "--workers", "1"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("16 of 16 passed"),
    stderr: "",
  });
});

test("init overwrites nothing", async () => {
  const mine = { "scenarios/desk.ts": "// mine", "offbook.config.json": "{}" };
  const { offbook, folder } = project(mine);
  expect((await offbook(["init"])).stdout).toContain("Kept     scenarios/desk.ts");
  for (const [file, text] of Object.entries(mine)) expect(readFileSync(join(folder, file), "utf8")).toBe(text);
  expect(readdirSync(join(folder, "scenarios"))).toEqual(["desk.ts"]);
});

test.for(readdirSync(join(ROOT, "runner/cli/commands")).map((file) => file.replace(".ts", "")))(
  "%s --help has an example",
  async (name) => {
    const { code, stdout } = await project().offbook([name, "--help"]);
    expect(stdout).toMatch(new RegExp(`Example:\\n.*offbook ${name}\\b`));
    expect(code).toBe(0);
  },
);
