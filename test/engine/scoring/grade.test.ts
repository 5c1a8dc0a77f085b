import { BenchError, call, judge, run, script, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { callingTool } from "../../support/conversation.ts";

const graded = (rest, work = () => "ok") => run(callingTool(work, rest));
const codes = ({ failures }) => failures.map(({ code }) => code);
const broken = () => Promise.reject(new BenchError("No answer."));

test("each scorer gives a score, and a figure that is unknown gives none", async () => {
  const model = scriptedModel({ a: [call("work"), "done"] }, { latencyMs: 100 });
  const { scores } = await graded({ model, expect: { says: "bye" }, check: broken, always: () => true });
  expect(scores).toEqual([
    { name: "completed", value: 1, pass: true },
    { name: "invariants", value: 1, pass: true },
    { name: "expect", value: 0, pass: false, reason: expect.stringContaining("never said it") },
    { name: "check", value: null, reason: "No answer." },
    { name: "always", value: 1, pass: true },
    { name: "script", value: 1, pass: true },
    { name: "tools", value: 1, pass: true },
    { name: "latency", value: 200 },
    { name: "calls", value: 2 },
  ]);
});

test("a conversation that did not run to its end gets no score that could pass", async () => {
  const { scores } = await graded({ expect: { neverSays: "bye" }, check: () => true }, () => new Promise(() => {}));
  expect(scores.filter(({ pass }) => pass !== undefined)).toMatchObject([{ name: "completed", pass: false }]);
});

test.for([
  [{ expect: { neverCalls: "work", says: "bye" } }, ["expectation.neverCalls", "expectation.says"]],
  [{ expect: { afterTurn: { 2: {} } } }, ["expectation.afterTurn"]],
  [{ always: () => false }, ["always.failed"]],
  [{ model: scriptedModel({ a: [call("work")] }) }, ["script.ran-out"]],
  [{ model: scriptedModel({ a: ["done", "more"] }) }, ["script.left-over"]],
  [{ model: scriptedModel({ a: [""] }) }, ["invariant.turn-unanswered"]],
  [{ check: () => new Promise(() => {}) }, ["stuck.promise"]],
  [{ state: () => undefined }, ["bench.state"]],
])("failure %# has its code", async ([rest, wanted]) => {
  expect(codes(await graded(rest))).toEqual(wanted);
});

test("a certain failure outranks a scorer that broke", async () => {
  const check = judge({ criteria: "It is polite.", model: scriptedModel(() => "Looks fine!") });
  const result = await graded({ expect: { says: "bye" }, check });
  expect(result).toMatchObject({ verdict: "fail", reason: expect.stringContaining("never said it") });
  expect(codes(result)).toEqual(["expectation.says", "bench.check"]);
});

test("what follows from the bench's own trouble is no certain failure", async () => {
  const junk = scriptedModel({ judge: ["?", "?", "?", "never asked for"] });
  expect((await graded({ check: judge({ criteria: "It is polite.", model: junk }) })).verdict).toBe("error");
  expect(codes(await graded({ check: () => fetch("http://127.0.0.1:9/") }))).toEqual(["bench.host-refused"]);
});

test("the state after a turn is graded as it was then, through getters, maps and dates", async () => {
  class Cart {
    #items = new Map();
    due = new Date(0);
    get items() {
      return this.#items;
    }
  }
  const add = ({ state }) => {
    state.items.set(`item${state.items.size}`, [1]);
    state.due.setTime(state.items.size);
  };
  const model = scriptedModel({ a: [call("work"), "one", call("work"), "two"] });
  const afterFirst = async (state) =>
    (
      await graded(
        { model, caller: script(["go", "again"]), state: () => new Cart(), expect: { afterTurn: { 1: { state } } } },
        add,
      )
    ).reason;
  expect(await afterFirst({ items: { item0: [1] }, due: new Date(1) })).toBeNull();
  expect(await afterFirst({ items: { item1: [1] } })).toContain("differs at state.items.item1");
  expect(await afterFirst({ due: new Date(2) })).toContain("differs at state.due");
  expect(await afterFirst({ items: {} })).toContain("differs at state.items");
});
