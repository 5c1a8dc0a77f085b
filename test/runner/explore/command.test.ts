import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { project, ROOT } from "../../support/project.ts";

const seats = ({ release = "", work = "", keys = "" } = {}) => `
import { setTimeout as sleep } from "node:timers/promises";
import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
export const desk = agent({ name: "desk", instructions: "", tools: { reserve_seat: tool({ description: "", run: async (_, ctx) => {
  ${work}
  ctx.state.held++;
  try { await sleep(240, undefined, { signal: ctx.signal }); ctx.state.held = 0; } finally { ${release} }
} }) } });
export function always({ state }) { if (state.held > 0) throw new Error("A seat is still held."); }
export default scenario({
  name: "books",
  agent: desk,
  state: () => ({ held: 0 }),
  caller: script(["A seat"]),
  model: scriptedModel({ desk: [call("reserve_seat"), "Done."] }, { latencyMs: { minMs: 100, maxMs: 900 } }),
  expect: { says: "Done." },
  always,
  ${keys}
});`;
const FIXED = { release: "ctx.state.held = 0;" };
const EXPLORE = ["explore", "--runs", "80"];

test("a finding is told in plain words, and can be shown, replayed, saved and mended", async () => {
  const { offbook, write, query } = project({ "flows/seats.scenario.ts": seats() });
  const found = await offbook([...EXPLORE, "--save", "--seed", "7"]);
  expect(found.code).toBe(1);
  expect(found.stdout).toMatch(
    /FAIL {2}books, when the caller hangs up 120 ms into reserve_seat.*A seat is still held/s,
  );
  expect(found.stdout).toMatch(/\(hangs up\).*offbook replay 2\n.*Saved +flows\/seats\.\w+\.scenario\.yaml/s);
  expect((await offbook(["show"])).stdout).toContain("120 ms into reserve_seat");
  expect(JSON.parse((await offbook(["replay", "2", "--json"])).stdout)).toMatchObject({
    verdict: "fail",
    identical: true,
  });

  expect((await offbook(["run"])).code).toBe(1);
  const failed = query("SELECT digest FROM runs WHERE verdict = 'fail'");
  expect(failed).toEqual([failed[0], failed[0]]);
  write("flows/seats.scenario.ts", seats(FIXED));
  expect((await offbook(["run"])).stdout).toContain("2 of 2 passed");
  expect(await offbook(EXPLORE)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/0 findings in \d+ runs of 1 scenario/),
  });
});

test("a YAML scenario's variants are explored, and each finding is saved once", async () => {
  const { offbook, folder, write } = project({
    "seats.ts": seats(),
    "seats.scenario.yaml": `
name: books
agent: ./seats.ts#desk
always: ./seats.ts#always
state: { held: 0 }
caller: [A seat]
model: { desk: [{ call: reserve_seat }, Done.] }
variants: { typed: {}, spoken: { voice: true } }`,
  });
  const { findings } = JSON.parse((await offbook([...EXPLORE, "--save", "--json"])).stdout);
  expect(findings).toMatchObject([{ seenIn: [{ variant: "typed" }, { variant: "spoken" }] }]);
  await offbook([...EXPLORE, "--save"]);
  expect(readdirSync(folder).filter((name) => name.endsWith(".yaml"))).toHaveLength(2);
  expect((await offbook(["run"])).stdout).toContain("2 of 3 passed, 1 failed");

  write("loop.scenario.yaml", "{ name: loop, basedOn: { file: ./loop.scenario.yaml, scenario: loop } }");
  expect(await offbook(["run"])).toMatchObject({ code: 2, stderr: expect.stringContaining("itself uses basedOn") });
});

test("a scenario that is broken unperturbed is not passed, and a failing expect is only noted", async () => {
  const { offbook, write } = project({ "a.scenario.ts": seats({ keys: "always: () => false" }) });
  expect(await offbook(EXPLORE)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("does not pass unperturbed"),
  });
  write("a.scenario.ts", seats({ ...FIXED, keys: "check: () => false" }));
  expect(await offbook(EXPLORE)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Note .*check returned false/),
  });
});

test("a perturbation that makes a tool spin is named, and the findings before it are kept", async () => {
  const work = `if (ctx.history.filter(({ text }) => text === "A seat").length > 2) for (;;);`;
  const { offbook } = project({ "a.scenario.ts": seats({ work }) });
  const { code, stdout } = await offbook([
    "explore",
    "--no-model-choices",
    "--workers=2",
    "--timeout",
    "6",
    "--json",
    "--update-baseline",
  ]);
  expect(code).toBe(1);
  expect(JSON.parse(stdout).findings).toMatchObject([
    { failure: { message: "A seat is still held." } },
    { cause: expect.stringContaining("repeats"), failure: { message: expect.stringContaining("event loop busy") } },
  ]);
});

test("it never calls a provider, even for what is not on the tape", async () => {
  let requests = 0;
  const server = createServer((_, response) => {
    requests++;
    const chunk = { choices: [{ index: 0, delta: { content: "Hello." }, finish_reason: "stop" }] };
    response.setHeader("content-type", "text/event-stream").end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const { offbook } = project({
    "seats.ts": seats(),
    "a.scenario.yaml": `
name: greets
agent: ./seats.ts#desk
caller: [Hi]
model: { baseURL: "http://127.0.0.1:${server.address().port}/v1", model: local }`,
  });
  const recording = { OFFBOOK_TAPES: "record" };
  expect(await offbook(EXPLORE, recording)).toMatchObject({ code: 1, stdout: expect.stringContaining("No recording") });
  expect((await offbook(["run", "--record"])).code).toBe(0);
  const { code, stdout } = await offbook(EXPLORE, recording);
  expect({ code, requests }).toEqual({ code: 0, requests: 1 });
  expect(stdout).not.toContain("not explored");
});

test("nothing is found in the examples on the built-in agents", async () => {
  const examples = join(ROOT, "scenarios/examples");
  const files = readdirSync(examples).filter((name) => name.includes(".scenario."));
  const { code, stdout } = await project().offbook([
    "explore",
    "--runs",
    "150",
    ...files.map((name) => join(examples, name)),
  ]);
  expect(stdout).toContain("Explored 0 findings");
  expect(code).toBe(0);
});
