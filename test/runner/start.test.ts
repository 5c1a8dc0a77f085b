import { agent, call, judge, run, scenario, script, scriptedModel, start } from "offbook";
import { livekitApp } from "offbook/livekit";
import { expect, test } from "vitest";
import { does, sleep } from "../support/conversation.ts";
import { provider } from "../support/live.ts";
import { project } from "../support/project.ts";

const desk = (steps, work = () => "ok", { onEnter, ...rest } = {}) => ({
  name: "test",
  agent: agent({ name: "a", instructions: "", tools: { work: does(work) }, onEnter }),
  model: scriptedModel({ a: steps }, { latencyMs: 100 }),
  ...rest,
});
const WORKS = [call("work"), "Done."];

test("a step gives only its own turn, beside the greeting and the live state", async () => {
  const work = (ctx) => ++ctx.state.count;
  const open = await start(
    desk(["Go on.", ...WORKS], work, { onEnter: (ctx) => ctx.say("Hello."), state: () => ({ count: 0 }) }),
  );
  expect(open.greeting).toMatchObject({ messages: [{ text: "Hello." }], transitions: [{ kind: "start" }] });
  await open.say("One");
  open.state.count = 5;
  expect(await open.say("Two")).toEqual({
    messages: [expect.objectContaining({ role: "assistant", text: "Done." })],
    toolCalls: [expect.objectContaining({ name: "work", output: 6 })],
    transitions: [],
    latencyMs: 200,
  });
  expect(await open.end()).toMatchObject({ verdict: "pass", state: { count: 6 } });
});

test("time stands still between steps, while the test's own clock and other runs go on", async () => {
  const remind = (ctx) => void setTimeout(() => Object.assign(ctx.state, { reminded: true }), 150);
  const setup = scenario(desk(WORKS, remind));
  const [first, second] = await Promise.all([start(setup), start(setup)]);
  await first.say("Hi");
  const beforeMs = Date.now();
  await Promise.all([second.say("Hi"), sleep(80)]);
  const scripted = await run({ ...setup, caller: script(["Hi"]) });
  expect([Date.now() - beforeMs >= 70, first.state.reminded]).toEqual([true, undefined]);
  await first.wait(50);
  expect([first.state.reminded, (await first.end()).verdict]).toEqual([true, "pass"]);
  expect((await second.end()).digest).toBe(scripted.digest);
});

test.for([false, true])("a LiveKit app has the digest of the same script, with voice %s", async (voice) => {
  const model = scriptedModel({ desk: ["Hi.", "Bye."] });
  const setup = { name: "test", agent: livekitApp("../fixtures/livekit-app/main.ts"), model, voice };
  const scripted = await run({ ...setup, caller: script(["Hello", "Thanks"]) });
  const open = await start(setup);
  open.greeting.expect({ says: "Call 1" });
  await open.say("Hello");
  await open.say("Thanks");
  expect(await open.end()).toMatchObject({ reason: null, digest: scripted.digest });
});

test("it replays the tape of a script, and a miss rejects the step", async () => {
  const [{ model }, tapeDir] = [await provider(() => "Taped."), project().folder];
  const setup = desk([], undefined, { model });
  const recorded = await run({ ...setup, caller: script(["One"]) }, { tapeDir, tapes: "record" });
  const open = await start(setup, { tapeDir });
  await open.say("One");
  expect((await open.end()).digest).toBe(recorded.digest);
  await expect((await start(setup, { tapeDir })).say("Other")).rejects.toThrow(/OFFBOOK_TAPES=record/);
});

test.for([
  ["script.ran-out", [call("work")]],
  ["agent.bad-call", [call("wrok"), "Done."]],
  ["agent.tool-bug", WORKS, (ctx) => ctx.state.order.id],
  ["crash.rejection", WORKS, () => void Promise.reject(new Error("Lost."))],
  ["stuck.promise", WORKS, () => new Promise(() => {})],
])("a step rejects for %s, and the run fails", async ([code, steps, work]) => {
  const open = await start(desk(steps, work));
  await expect(open.say("Hi")).rejects.toMatchObject({
    message: expect.stringMatching(/^FAIL {2}test/),
    failures: [{ code }],
  });
  expect((await open.end()).failures[0].code).toBe(code);
});

test("a failure that the scenario expects rejects no step", async () => {
  const open = await start(
    desk(WORKS, (ctx) => ctx.state.order.id, { expect: { calls: { name: "work", error: true } } }),
  );
  await open.say("Hi");
  expect((await open.end()).reason).toBeNull();
});

test("steps may not overlap, or follow the end", async () => {
  const open = await start(desk([call("work")], (ctx) => ctx.end()));
  const saying = open.say("Bye");
  await expect(open.press("1")).rejects.toThrow("press() was called before say() had finished");
  await expect(open.end()).rejects.toThrow("end() was called before say() had finished");
  expect([(await saying).toolCalls.length, open.hasEnded]).toEqual([1, true]);
  await expect(open.say("Hello?")).rejects.toThrow("say() was called after the call had ended. The agent ended it.");
  expect((await open.end()).verdict).toBe("pass");
});

test("only start() takes a scenario without a caller, and it takes no other", async () => {
  await expect(run(desk([]))).rejects.toThrow(/"test" has no caller.*start\(\)/);
  await expect(start({ ...desk([]), caller: script([]) })).rejects.toThrow(/has a caller/);
  await expect(start({ ...desk([]), state: () => JSON.parse("{") })).rejects.toThrow(/state threw/);
  const { offbook } = project({ "a.scenario.yaml": "name: a\nagent: { url: 'http://127.0.0.1:1' }" });
  expect(await offbook(["run"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/a.scenario.yaml.*no caller/),
  });
});

test("a turn's expectation is not met by another turn, and one that could never fail is refused", async () => {
  const open = await start(desk([...WORKS, "Bye."]));
  const [first, second] = [await open.say("One"), await open.say("Two")];
  first.expect({ calls: "work", neverSays: "Bye", latency: { maxMs: 200 } });
  second.expect({ calls: [], stack: "a", latency: { maxMs: 100 } });
  for (const [turn, expectation, problem] of [
    [second, { calls: "work" }, "work was never called"],
    [second, { says: "Done" }, "never said it"],
    [first, { says: "Bye" }, "never said it"],
    [second, { neverCalls: "wrok" }, 'Did you mean "work"'],
    [second, {}, "checks nothing"],
    [second, { afterTurn: { 1: { says: "Done" } } }, "only the scenario's own"],
    [first, { state: { a: 1 } }, "the call has gone on"],
  ])
    expect(() => turn.expect(expectation)).toThrow(problem);
  expect((await open.end()).verdict).toBe("pass");
});

test("a judge rules on one turn, sees the turns before it, and leaves the digest alone", async () => {
  let shown;
  const ruling = (verdict, quote) =>
    judge({
      criteria: "It is polite.",
      model: scriptedModel(
        ({ messages }) => {
          shown = messages[0].text;
          return JSON.stringify({ evidence: [quote], reason: "Because.", verdict });
        },
        { latencyMs: 900 },
      ),
    });
  const setup = desk(["Good morning.", "Go away.", "Bye."]);
  const open = await start(setup);
  await open.say("One");
  const turn = await open.say("Two");
  await turn.check(ruling("pass", "Go away"));
  expect(shown).toMatch(/context only.*Good morning.*to judge.*Go away/s);
  await expect(turn.check(ruling("fail", "Go away"))).rejects.toThrow("unmet: It is polite.");
  await expect(turn.check(ruling("pass", "Good morning"))).rejects.toThrow(/^ERROR/);
  await open.say("Three");
  const { digest } = await run({ ...setup, caller: script(["One", "Two", "Three"]) });
  expect(await open.end()).toMatchObject({ verdict: "pass", digest });
});
