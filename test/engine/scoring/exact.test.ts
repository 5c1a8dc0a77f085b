import { agent, call, tool } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { converse } from "../../support/conversation.ts";

const find = tool({
  description: "Find.",
  input: z.object({ id: z.number() }),
  run: ({ id }) => (id > 0 ? "found" : Promise.reject(new Error("No such order."))),
});
const desk = agent({ name: "desk", instructions: "", tools: { find, pay: find } });
const steps = [call("find", { id: 1 }), call("find", { id: 2 }), "It’s here.", call("pay", { id: 1 }), " Paid 5.\n"];
const reasonFor = async (wanted, model = steps) =>
  (await converse({ agent: desk, caller: ["Find it", "Pay"], model: { desk: model }, expect: wanted })).reason;

const first = { name: "find", input: { id: 1 } };
const [anyOrder, exact] = [{ callsInAnyOrder: true }, { noOtherCalls: true }];

test.for([
  [{ calls: ["pay", "find", first], ...anyOrder }, null],
  [{ calls: ["pay", "find", first], ...anyOrder, ...exact }, null],
  [{ calls: [first, first], ...anyOrder }, "not called often enough"],
  [{ calls: ["pay", { name: "find", times: 1 }], ...anyOrder }, "wrong number of times"],
  [{ calls: ["pay", { name: "find", input: { id: 3 } }], ...anyOrder }, "No call to find matches"],
  [{ calls: ["find", "find", "pay"], ...exact }, null],
  [{ calls: [{ name: "find", times: 2 }, "pay"], ...exact }, null],
  [{ calls: ["find", "pay"], ...exact }, "find was called beside"],
  [{ calls: ["pay", "find", "find"], ...exact }, "not called after pay"],
  [{ calls: ["pay", first], ...anyOrder, ...exact }, "find was called beside"],
  [{ afterTurn: { 2: { calls: "pay", ...exact, saysExactly: /Paid \d/ } } }, null],
  [{ saysExactly: ["It's here.", { agent: "desk", text: "Paid 5." }] }, null],
  [{ saysExactly: ["It's here.", "Paid"] }, "differ at message 2"],
  [{ saysExactly: "It's here." }, "expected no further message"],
  [{ saysExactly: ["It's here.", "Paid 5.", "Bye."] }, "received no further message"],
  [{ saysExactly: [{ agent: "bank", text: "It's here." }, "Paid 5."] }, "differ at message 1"],
  [{ saysExactly: [] }, "differ at message 1"],
])("%j", async ([wanted, problem]) => {
  expect(await reasonFor(wanted)).toEqual(problem && expect.stringContaining(problem));
});

test("a failed attempt is another call, unless it is expected", async () => {
  const retrying = [call("find", { id: 0 }), call("find", { id: 1 }), "Here.", "Bye."];
  expect(await reasonFor({ calls: "find", ...exact }, retrying)).toContain("find was called beside");
  expect(await reasonFor({ calls: [{ name: "find", error: true }, "find"], ...exact }, retrying)).toBeNull();
});

test("an option of calls is refused without calls", () => {
  expect(() => converse({ agent: desk, caller: ["Hi"], model: { desk: ["Hi"] }, expect: exact })).toThrow(
    "It needs calls",
  );
});
