import { run, scenario, script, scriptedModel, turnByTurn } from "offbook";
import { expect, test } from "vitest";
import { dialogue, sleep } from "../../support/conversation.ts";

const talk = (open, caller, rest = {}) =>
  run(
    scenario({ name: "test", agent: turnByTurn("a", open), caller: script(caller), model: scriptedModel({}), ...rest }),
  );

test("turns that come during an answer wait, and arrive together", async () => {
  const open = ({ say }) => ({ answer: ({ texts }) => sleep(1000).then(() => say(texts.join("+"))) });
  const result = await talk(open, ["one", { say: "two", atMs: 100 }, { say: "three", atMs: 200 }]);
  expect(result.failures).toEqual([]);
  expect(dialogue(result).slice(3)).toEqual(["a: one", "a: two+three"]);
});

test("an error ends the conversation and fails the run", async () => {
  const result = await talk(() => ({ answer: () => Promise.reject(new Error("Broken.")) }), ["one", "two"]);
  expect([result.reason, dialogue(result)]).toEqual(["a: Broken.", ["caller: one"]]);
  expect((await talk(() => expect.unreachable("No desk."), ["one"])).reason).toContain("No desk.");
});

test("an answer that never comes is diagnosed", async () => {
  const result = await talk(() => ({ answer: () => new Promise(() => {}) }), ["one"]);
  expect(result.reason).toContain("a has not finished its answer");
});

test("a tool meets its stand-in, and has its result recorded", async () => {
  const open = ({ host, stack, tools, say }) => ({
    answer: async () =>
      say(await tools.run({ id: host.trace.nextId(), name: "f", input: {} }, stack, null, () => "real")),
  });
  const result = await talk(open, ["one"], { tools: { f: () => "fake" } });
  expect([result.toolCalls[0].output, dialogue(result)[1]]).toEqual(["fake", "a: fake"]);
});

test("a question whose cancellation has fired already is not asked, and resolves as cancelled", async () => {
  const answers = [];
  const open = ({ host, history, say }) => ({
    async answer({ floor }) {
      await sleep(100);
      const thread = history.threadOf([], 0);
      const answer = await host.ask({
        agent: "a",
        session: 0,
        instructions: "",
        toolSpecs: [],
        thread,
        cancellation: floor,
      });
      answers.push(answer.cancelled ? "cancelled" : await say(answer.text));
    },
  });
  const result = await talk(open, ["one", { say: "two", atMs: 50 }], { model: scriptedModel({ a: ["Yes."] }) });
  expect([result.reason, answers]).toEqual([null, ["cancelled", "Yes."]]);
});
