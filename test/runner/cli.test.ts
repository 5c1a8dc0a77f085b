import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "../support/project.ts";

const movingHouse = readFileSync(join(ROOT, "test/support/moving-house.scenario.ts"), "utf8");
const desk = 'import { agent } from "offbook"; export const desk = agent({ name: "desk", instructions: "Help." });';

test("the examples pass, and the real model's replays to the digests of its recording and ends the comparison", async () => {
  const { offbook, query } = project();
  const { code, stdout } = await offbook(["run", join(ROOT, "scenarios/examples")]);
  expect(stdout).toMatch(/^Runs +\d+ of \d+ passed, 2 failed, 0 errors/m);
  const replayed = query(
    "SELECT scenario || ' (' || variant || ')' AS name, digest FROM runs WHERE file LIKE '%real-model%'",
  );
  expect(Object.fromEntries(replayed.map(({ name, digest }) => [name, digest]))).toEqual(
    JSON.parse(readFileSync(join(ROOT, "test/fixtures/real-model-digests.json"), "utf8")),
  );
  expect((await offbook(["compare"])).stdout.match(/^.* against .*$/gm).at(-1)).toBe("one rule against all rules");
  expect(stdout).toMatch(
    /^Variants subagent .*\n +handoff .*\n( +minDelay .*\n)+ +all rules .*\n +one rule .*\n +Means/m,
  );
  const sweep = [...stdout.matchAll(/first word ([\d,]+) ms +cut-ins ([\d.]+)%/g)];
  const [waits, cutIns] = [1, 2].map((at) => sweep.map((row) => Number(row[at].replace(",", ""))));
  expect(new Set(waits).size).toBe(4);
  expect(waits).toEqual(waits.toSorted((a, b) => a - b));
  expect(cutIns).toEqual([...new Set(cutIns)].toSorted((a, b) => b - a));
  expect(code).toBe(0);
});

test("the summary gives counts, pass^k and latency, and says when trials did not vary", async () => {
  const { stdout } = await project({ "a.scenario.ts": movingHouse }).offbook(["run", "--trials", "3"]);
  expect(stdout).toContain("3 of 3 passed, 0 failed, 0 errors");
  expect(stdout).toContain("pass^1 1.000  pass^2 1.000  pass^3 1.000");
  expect(stdout).toContain("p50 800 ms  p95 800 ms  max 800 ms");
  expect(stdout).toContain("The trials of 1 scenario did not vary");
  expect(stdout).not.toContain("\r");
});

test("a failure shows what differed, the turn where it did, and how to replay it", async () => {
  const broken = movingHouse
    .replace(/call\("save_address", .*\)/, 'call("save_address", { line1: "12 Mill Lane" }), "Sorry?"')
    .replace(', "Why was I charged twice?"', "");
  const { code, stdout } = await project({ "a.scenario.ts": broken }).offbook(["run"]);
  expect(code).toBe(1);
  expect(stdout).toContain(`FAIL  moves house, then asks about a bill   a.scenario.ts

  The script calls save_address with arguments that its schema refuses: postcode is required
`);
  expect(stdout).toContain(`
  The stack differs at transition 3.
    expected  support
    received  support > address
`);
  expect(stdout).toContain(`      …  7 earlier lines
   1.2s  caller   Yes
   1.6s  address  save_address({"line1":"12 Mill Lane"})
                  error: postcode is required
   2.0s  address  Sorry?
      …  4 later lines

  offbook replay 1`);
});

test("show prints a run with its stack, and replay names the first event that differs", async () => {
  const { offbook, write } = project({ "a.scenario.ts": movingHouse });
  await offbook(["run"]);
  expect((await offbook(["show"])).stdout).toMatch(/\[support > address\] {2}delegate[\s\S]*billing {2}Billing here/);
  expect(JSON.parse((await offbook(["show", "1", "--json"])).stdout).transitions).toHaveLength(5);
  expect(await offbook(["replay", "1"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Identical to run 1"),
  });
  write("a.scenario.ts", movingHouse.replace("That is saved.", "All done."));
  const { code, stdout } = await offbook(["replay", "1"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/differs from run 1 at event \d+\.\n.*That is saved\..*\n.*All done\./);
});

test("a YAML scenario has the same keys, and its expectations can fail", async () => {
  const yaml =
    "name: hi\nagent: ./desk.ts#desk\ncaller: [Hi]\nmodel: { desk: [Hello], latencyMs: 50 }\nexpect: { says: Bye }\n";
  const { offbook, query } = project({ "desk.ts": desk, "a.scenario.yaml": yaml });
  expect((await offbook(["run"])).code).toBe(1);
  expect(query("SELECT reason, virtual_ms FROM runs")).toEqual([
    { reason: 'The agents never said it. (expected "Bye", received "Hello")', virtual_ms: 50 },
  ]);
});

test("escape sequences in a transcript reach the terminal as text", async () => {
  const json = { name: "\u001b[2J", agent: "./desk.ts#desk", caller: ["\u001b]0;x\u0007"], model: {} };
  const { stdout } = await project({ "desk.ts": desk, "a.scenario.json": JSON.stringify(json) }).offbook(["run"]);
  expect(stdout).toContain("\\u001b]0;x\\u0007");
  expect(stdout).not.toContain("\u001b");
});

test.for([
  [["run"], {}, /No scenario found/],
  [["run", "nowhere"], {}, /no file or folder at nowhere/],
  [["run", "--trials", "0"], {}, /whole number from 1/],
  [["run"], { "a.scenario.ts": "export default {" }, /a\.scenario\.ts/],
  [["run"], { "a.scenario.ts": movingHouse, "b.scenario.ts": movingHouse }, /Two scenarios are named/],
  [["show"], {}, /no database/],
  [["frobnicate"], {}, /unknown command/],
])("offbook %j exits 2 with a reason", async ([args, files, reason]) => {
  expect(await project(files).offbook(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(reason) });
});

test("Offbook's own files are no part of a suite, so a batch resumes with or without a worker", async () => {
  const { offbook } = project();
  const args = ["run", join(ROOT, "test/support/moving-house.scenario.ts")];
  await offbook(args);
  expect(await offbook([...args, "--resume", "--in-process"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("batch 1"),
  });
});
