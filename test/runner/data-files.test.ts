import fc from "fast-check";
import { expect, test } from "vitest";
import { InputError } from "../../engine/input/errors.ts";
import { loadSuite } from "../../runner/load/load-suite.ts";
import { project } from "../support/project.ts";

const desk = `
  import { agent, tool } from "offbook";
  export const fake = () => "ok";
  const billing = agent({ name: "billing", instructions: "" });
  export const desk = agent({ name: "desk", instructions: "Help.", tools: {
    check_pin: tool({ description: "", run: (input) => input }),
    transfer: tool({ description: "", run: (_, ctx) => ctx.handoff(billing) }),
  } });`;

const clean = `name: pin
agent: ./desk.ts#desk
caller:
  - "yes"
  - "0412"
  - "1.50"
model:
  desk:
    - "true"
    - { call: check_pin, input: { pin: "0412", tries: 2 } }
    - "42"
    - "null"
expect:
  says: "42"
`;

test("a file as people save and type it means what the clean one does", async () => {
  const forms = {
    clean,
    bare: clean.replaceAll('"', ""),
    windows: `\ufeff${clean.replaceAll("\n", "\r\n")}`,
    roomy: `# A comment\n---\n\n${clean.replaceAll("\n", "  # why\n\n")}\n---\n`,
  };
  const { offbook, query, write } = project({ "desk.ts": desk });
  for (const text of Object.values(forms)) {
    write("a.scenario.yaml", text);
    expect(await offbook(["run", "--in-process"])).toMatchObject({ code: 0 });
  }
  expect(query("SELECT count(*) AS runs FROM runs GROUP BY digest")).toEqual([{ runs: 4 }]);
  expect(query("SELECT text FROM messages WHERE run_id = 2 ORDER BY seq").map(({ text }) => text)).toEqual([
    "yes",
    "true",
    "0412",
    "42",
    "1.50",
    "null",
  ]);
  expect(query("SELECT input FROM tool_calls WHERE run_id = 2")).toEqual([{ input: '{"pin":"0412","tries":2}' }]);
});

const changed = (from, to) => clean.replace(from, to);
const expecting = (line) => changed('says: "42"', line);

test.concurrent.for([
  [changed("expect:", "expects:"), /:13: .*at expects: There is no such key\. Did you mean "expect"\?/],
  [expecting("stacks: [desk]"), /:14: .*Did you mean "stack"\?/],
  [expecting("calls:\n    - name: check_pin\n      inptu: {}"), /:16: .*Did you mean "input"\?/],
  [expecting("latency: { maxMs: soon }"), /:14: .*expect\.latency\.maxMs.*number/],
  [changed('"1.50"', "{ hangup: true }"), /:6: .*Did you mean "hangUp"\?/],
  [changed('"1.50"', "{ say: hi, atMS: 5 }"), /:6: .*Did you mean "atMs"\?/],
  [changed('"1.50"', "My number is: 5"), /:6: .*put them in quotes/],
  [changed('"1.50"', "It is order #1234"), /:6: YAML would drop "#1234"/],
  [changed('"1.50"', "It is order #A1001"), /:6: YAML would drop "#A1001"/],
  [`// exported\n${clean}`, /:1: This is neither "key: value"/],
  [changed("  desk:", "  latency: 5\n  desk:"), /:8: .*Did you mean "latencyMs"\?/],
  [changed("#desk", "#dsk"), /:2: .*no export named dsk\. Did you mean "desk"\?/],
  [changed("./desk.ts", "./nowhere.ts"), /:2: There is no module at \.\/nowhere\.ts/],
  [changed("agent: ./desk.ts#desk\n", ""), /:1: .*at agent: /],
  [`${clean}name: again\n`, /:15: Map keys must be unique/],
  [changed('  - "yes"', '\t- "yes"'), /:4: Tabs are not allowed/],
  ["# nothing yet\n", /: It holds no scenario/],
  [`state: ${"[".repeat(100_000)}`, /:1: It is nested more than 64 deep/],
  ["state: &a [*a]", /:1: /],
  ["#".repeat(6e6), /: It is 6\.0 MB, and the limit is 5 MB/],
  [Buffer.from(`\ufeff${clean}`, "utf16le"), /: It is not UTF-8 text/],
])("mistake %# gives file, line and cause, with exit 2 and no stack", async ([text, message], { onTestFinished }) => {
  const { code, stderr } = await project({ "desk.ts": desk, "a.scenario.yaml": text }, onTestFinished).offbook([
    "run",
    "--in-process",
  ]);
  expect(stderr).toMatch(new RegExp(`^a\\.scenario\\.yaml${message.source}[^\\n]*\\n$`));
  expect(code).toBe(2);
});

test("no file makes the reader crash", async () => {
  const { folder, write } = project({ "desk.ts": desk });
  const marks = fc.constantFrom(
    ..."\n\t :-#&*!|>[]{},?'\"%@`0",
    "<<: ",
    "&a ",
    "*a",
    "---\n",
    "__proto__: ",
    "variants: ",
    "\0",
  );
  const edit = fc.tuple(fc.nat(clean.length), fc.nat(6), fc.oneof(marks, fc.string({ maxLength: 3 })));
  const mangled = fc
    .array(edit, { maxLength: 4 })
    .map((edits) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), clean));
  const keys = ["name", "agent", "caller", "model", "expect", "variants", "state", "tools", "check", "agents", "voice"];
  const retyped = fc
    .dictionary(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 3 }))
    .map((data) => JSON.stringify({ name: "x", agent: "./desk.ts#desk", caller: [], model: {}, ...data }));
  const outcomes = new Set();
  const property = fc.asyncProperty(fc.oneof(mangled, retyped), async (text) => {
    write("a.scenario.yaml", text);
    const error = await loadSuite([folder]).then(
      () => undefined,
      (thrown) => thrown,
    );
    outcomes.add(error === undefined);
    // Only a mistake that the reader understood has a line.
    if (error)
      expect([error instanceof InputError, error.message]).toEqual([
        true,
        expect.stringMatching(/\.yaml(:\d+: |: It holds no)/),
      ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
  expect(outcomes).toEqual(new Set([true, false]));
});
