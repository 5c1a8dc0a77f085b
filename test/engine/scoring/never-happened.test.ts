import { agent, call, run, scenario, script, turnByTurn } from "offbook";
import { describe, expect, test } from "vitest";
import { converse, does, sleep } from "../../support/conversation.ts";

const desk = agent({
  name: "desk",
  instructions: "",
  tools: { look: does(() => "ok"), bye: does((ctx) => ctx.end()) },
});
const codes = ({ failures }) => failures.map(({ code }) => code);
const [UNSAID, SILENCE, LEFT_OVER] = ["script.lines-unsaid", "invariant.turn-unanswered", "script.left-over"];
const HANG_UP = { hangUp: true };

describe.each([false, true])("voice: %s", (voice) => {
  test.for([
    ["the agent ends before a line", ["a", "b"], [call("bye")], UNSAID],
    ["the agent ends before a timed key", ["a", { press: "1", atMs: 60_000 }], [call("bye")], UNSAID],
    ["the agent ends before a cue", ["a", { say: "b", on: { calls: "look" } }], [call("bye")], UNSAID],
    ["the agent ends inside a branch", ["a", { ifHeard: "Hi", steps: ["b", "c"] }], ["Hi", call("bye")], UNSAID],
    ["the agent ends before a branch not taken", ["a", { ifHeard: "Hi", steps: ["b"] }], [call("bye")]],
    ["the agent ends before a pause and a hang-up", ["a", { silenceMs: 10 }, HANG_UP], [call("bye")]],
    ["a timed hang-up cuts both scripts short", ["a", "b", { ...HANG_UP, atMs: 50 }], ["One", "Two"]],
    ["a call is followed by silence", ["a", "b"], [call("look"), "", "Two"], SILENCE],
    ["the answer is whitespace", ["a", "b"], [" \n", "Two"], SILENCE],
    ["the last answer is whitespace", ["a"], [" "], SILENCE],
    ["silence is followed by a hang-up", ["a", HANG_UP], [call("look"), ""], SILENCE],
    ["the caller does not wait for an answer", ["a", { say: "b", afterMs: 50 }], ["One"]],
    ["a hang-up waits for the agents", ["a", HANG_UP], ["One", "Two"], LEFT_OVER],
    ["a hang-up comes before a line", ["a", HANG_UP, "b"], ["One"], UNSAID],
    ["a hang-up in a branch skips a line", ["a", { ifHeard: "One", steps: [HANG_UP] }, "b"], ["One"]],
    ["a Stop waits for the agents", ["a", { stop: true }], ["One", "Two"], LEFT_OVER],
  ])("when %s", async ([, caller, steps, code]) => {
    const talk = (wanted) => converse({ agent: desk, voice, caller, model: { desk: steps }, expect: wanted });
    expect(codes(await talk())).toEqual(code ? [code] : []);
    if (code) expect((await talk({ failures: code })).verdict).toBe("pass");
  });
});

test("a line that the agent's ending cuts off is unsaid", async () => {
  const onEnter = (ctx) => void sleep(500).then(ctx.end);
  const result = await converse({ agent: agent({ ...desk, onEnter }), voice: true, caller: ["a b c d"], model: {} });
  expect(result.reason).toContain('1 line of the caller\'s script unsaid, from "a b c d"');
});

test("silence shows in an adapter that has no model", async () => {
  const answering = ({ say }) => ({ answer: async ({ texts }) => texts[0] === "b" && say("Two") });
  const mute = turnByTurn("desk", answering, { replacesModel: false });
  const result = await run(scenario({ name: "mute", agent: mute, caller: script(["a", "b"]) }));
  expect(result.reason).toContain("Caller turn 1 was never answered.");
});
