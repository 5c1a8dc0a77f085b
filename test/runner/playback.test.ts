import { agent, call, judge, playback, run, script, scriptedModel, simulatedCaller, start, task, tool } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { converse, dialogue, does } from "../support/conversation.ts";
import { provider } from "../support/live.ts";
import { project } from "../support/project.ts";
import { savedJson, savedRun } from "../support/saved-run.ts";

const address = task({
  name: "address",
  instructions: "Ask for it.",
  result: z.string(),
  tools: { save: does((ctx) => ctx.complete("saved")) },
});
const verify = does((ctx) => Object.assign(ctx.state, { verified: true }));
const desk = (tools = {}, name = "desk") =>
  agent({ name, instructions: "Help.", tools: { verify, move: does((ctx) => ctx.delegate(address)), ...tools } });

const record = async (caller = ["I am Sam", { press: "1" }, "Mill Lane"]) =>
  savedRun(
    await converse({
      agent: desk(),
      caller,
      model: { desk: [call("verify"), "Thanks, Sam.", call("move")], address: ["Where to?", "Pardon?"] },
    }),
  );

const SAVES = { address: [call("save")], desk: ["Moved."] };
const resume = (file, rest = {}) =>
  converse({ agent: desk(), from: playback({ file, turns: 2 }), caller: ["Mill Lane"], model: SAVES, ...rest });

test("the new caller and model find the stack and the state that the played turns left", async () => {
  const result = await resume(await record(), {
    expect: { afterTurn: { 3: { stack: ["desk"], state: { verified: true } } } },
    always: ({ toolCalls }) => toolCalls.length === 3,
    check: ({ toolCalls, messages }) => toolCalls.length === 1 && messages.length === 2,
    scores: { turnCount: ({ turns }) => turns.length },
  });
  expect([result.reason, dialogue(result).slice(1, 4)]).toEqual([
    null,
    ["desk: Thanks, Sam.", "caller: [keypad: 1]", "address: Where to?"],
  ]);
  expect(result.turns.map(({ latencyMs }) => latencyMs)).toEqual([null, null, 200]);
  expect(result.scores).toContainEqual({ name: "turnCount", value: 1 });
});

test("the played turns meet no expectation, and break none", async () => {
  const file = await record();
  for (const expected of [{ calls: "verify" }, { says: "Thanks" }, { reaches: "address" }])
    expect((await resume(file, { expect: expected })).verdict).toBe("fail");
  expect((await resume(file, { expect: { neverCalls: "verify", neverSays: "Thanks" } })).reason).toBeNull();
  expect(() => resume(file, { expect: { afterTurn: { 1: { says: "Thanks" } } } })).toThrow("The first new turn is 3");
  const model = scriptedModel(() => JSON.stringify({ evidence: ["Thanks, Sam"], reason: "It did.", verdict: "pass" }));
  expect((await resume(file, { check: judge({ criteria: "It thanks the caller.", model }) })).verdict).toBe("error");
});

test("only the new turn reaches a provider, for each prompt and trial, and it is shown the played history", async () => {
  const server = await provider(() => "Which number?");
  const setup = {
    name: "test",
    agent: desk(),
    from: playback({ file: await record(), turns: 2 }),
    caller: script(["Mill Lane"]),
    model: server.model,
    variants: { old: {}, new: { instructions: { desk: "Be quick.", address: "Be brief." } } },
  };
  const tapeDir = project().folder;
  for (const key of [{ variant: "old" }, { variant: "new" }, { variant: "new", trial: 2 }]) {
    const recorded = await run(setup, { ...key, tapeDir, tapes: "record" });
    expect(await run(setup, { ...key, tapeDir })).toMatchObject({ reason: null, digest: recorded.digest });
  }
  const sent = server.requests.map(({ messages }) => messages.map(({ content }) => content).join(" "));
  expect(sent).toEqual(["Ask for it", "Be brief", "Be brief"].map((prompt) => expect.stringContaining(prompt)));
  expect(sent[2]).toMatch(/I am Sam.*Thanks, Sam.*Where to.*Mill Lane/s);
});

const other = agent({ name: "other", instructions: "" });

test.for([
  ["in turn 1. front asked its model, but the recording has desk ask", desk({}, "front")],
  ["in turn 1. The recording calls verify, but desk has no such tool", agent({ name: "desk", instructions: "" })],
  ["in turn 1. other asked its model", desk({ verify: does((ctx) => ctx.handoff(other)) })],
  ["in turn 1. The conversation ended", desk({ verify: does((ctx) => ctx.end()) })],
  ["in turn 2. desk asked its model, but the recording has address ask", desk({ move: does(() => "ok") })],
  [
    "verify failed, which it did not in the recording: No.",
    desk({ verify: does(() => Promise.reject(new Error("No."))) }),
  ],
  [
    "before turn 1. desk asked its model, but the recording has no further answer",
    agent({ name: "desk", instructions: "", onEnter: (ctx) => ctx.reply() }),
  ],
])("it does not pass if the code has changed: %s", async ([problem, changed]) => {
  const { verdict, failures } = await resume(await record(), { agent: changed, caller: [], model: {} });
  expect([verdict, failures]).toMatchObject([
    "error",
    [{ code: "bench.playback-diverged", message: expect.stringContaining(problem) }],
  ]);
});

test("a turn that the recorded caller cut short is played without its answer", async () => {
  const file = await record(["Hello", { say: "I am Sam", afterMs: 10 }]);
  const result = await resume(file, { caller: ["Bye"], model: { desk: ["Bye."] } });
  expect([result.reason, dialogue(result)[2]]).toEqual([null, "desk: Thanks, Sam."]);
  const silent = await resume(file, { caller: ["Bye"], model: { desk: [""] } });
  expect(silent.reason).toMatch("Caller turn 3 was never answered.");
});

test("a recorded call is given the id that a tool draws in this trial", async () => {
  const add = does((ctx) => Object.assign(ctx.state, { id: crypto.randomUUID() }));
  const remove = tool({
    description: "",
    input: z.object({ id: z.string() }),
    run: ({ id }, ctx) => id === ctx.state.id,
  });
  const shop = desk({ add, remove });
  const model = ({ messages }) =>
    [call("add"), null, call("remove", JSON.parse(messages[2]?.text ?? "{}")), null, "Removed."][messages.length - 1];
  const source = await converse({ agent: shop, caller: ["Add it and remove it"], model });
  const from = playback({ file: savedRun(source) });
  const { toolCalls } = await converse({ agent: shop, from, caller: [], model: {}, options: { trial: 2 } });
  expect(toolCalls[1].input).not.toEqual(source.toolCalls[1].input);
  expect(toolCalls[1].output).toBe(true);
});

const LOG = [
  { role: "user", content: "I am Sam" },
  { role: "assistant", tool_calls: [{ id: "1", type: "function", function: { name: "verify", arguments: "{}" } }] },
  { role: "tool", tool_call_id: "1", content: "ok" },
  { role: "assistant", content: "Thanks, Sam." },
];

test("a log is played for start(), and for a simulated caller, who remembers it", async () => {
  const setup = { name: "test", agent: desk(), from: playback({ file: savedJson(LOG) }) };
  const open = await start({ ...setup, model: scriptedModel({}) });
  expect([open.state, open.greeting.messages]).toEqual([{ verified: true }, []]);
  expect((await open.end()).reason).toBeNull();
  const seen = [];
  const model = scriptedModel(({ messages }) =>
    seen.push(messages.map(({ text }) => text)) > 1 ? "###STOP###" : "Bye",
  );
  await run({ ...setup, caller: simulatedCaller({ goal: "Leave.", model }), model: scriptedModel({ desk: ["Bye."] }) });
  expect(seen[0].slice(-2)).toEqual(["I am Sam", "Thanks, Sam."]);
});

test("a source that cannot give those turns is refused", () => {
  expect(() => playback({ file: savedJson(LOG), turns: 2 })).toThrow("has 1 turn, so 2 cannot be played");
  expect(() => playback({ file: savedJson([LOG, LOG]) })).toThrow("holds 2 conversations");
  expect(() => playback({ file: "missing.json" })).toThrow(/no file at .*test.runner.missing.json/);
});

test("in YAML, it plays a stored run by its id, or from the file that show printed", async () => {
  const yaml = (name, rest) => `name: ${name}\nagent: ../desk.ts\n${rest}\n`;
  const resumed = (from) => `from: ${from}\ncaller: [Three]\nmodel: { desk: [New] }\nexpect: { shown: Old }\ntrials: 3`;
  const { offbook, write, query } = project({
    "desk.ts": 'import { agent } from "offbook"; export default agent({ name: "desk", instructions: "" });',
    "old/a.scenario.yaml": yaml("old", "caller: [One, Two]\nmodel: { desk: [Old, Wrong] }"),
    "new/a.scenario.yaml": [
      yaml("by id", resumed("{ run: 1, turns: 1 }")),
      yaml("by file", resumed("{ file: incident.json, turns: 1 }")),
    ].join("---\n"),
  });
  await offbook(["run", "old"]);
  const shown = (await offbook(["show", "1", "--json"])).stdout;
  write("new/incident.json", shown);
  expect(await offbook(["run", "new"])).toMatchObject({ code: 0, stdout: expect.stringContaining("6 passed") });
  write("new/incident.json", shown.replaceAll("Old", "Older"));
  await offbook(["run", "new", "--in-process"]);
  expect(query("SELECT DISTINCT fingerprint FROM batches")).toHaveLength(3);
  const explored = await offbook(["explore", "new", "-t", "by file", "--runs", "60"]);
  expect(explored).toMatchObject({ code: 0, stdout: expect.not.stringContaining("not explored") });
});
