import assert from "node:assert";
import { run, scenario } from "offbook";
import { expect, test } from "vitest";
import { callingTool } from "../../support/conversation.ts";
import movingHouse from "../../support/moving-house.scenario.ts";

const reasonFor = async (wanted) => (await run(scenario({ ...movingHouse, expect: wanted }))).reason;

test("the moving-house call passes, and its first turn takes two model calls", async () => {
  const result = await run(movingHouse);
  expect(result.verdict).toBe("pass");
  expect(result.turns.map(({ latencyMs }) => latencyMs)).toEqual([800, 400, 800, 800]);
});

test.for([
  [{ stack: "billing" }, { stack: "support" }, "The stack ends elsewhere. (expected support, received billing)"],
  [
    {},
    { stack: ["support", "support > address", "billing"] },
    "differs at transition 3. (expected billing, received support)",
  ],
  [
    {},
    { stack: ["support", "support > address", "support"] },
    "transition 4. (expected no further transition, received billing)",
  ],
  [{}, { stack: [] }, "differs at transition 1"],
  [{ reaches: ["address", "support > address"] }, { reaches: "dress" }, "never reaches dress"],
  [{ neverReaches: "billing > address" }, { neverReaches: "billing" }, "reaches billing, which it never should"],
  [
    { calls: ["change_address", "transfer_to_billing"] },
    { calls: ["save_address", "change_address"] },
    "not called after save_address",
  ],
  [
    { calls: { name: "save_address", times: 1 } },
    { calls: { name: "save_address", times: 2 } },
    "wrong number of times",
  ],
  [
    { calls: { name: "save_address", agent: "address", input: { postcode: /^LS/ }, error: false } },
    { calls: { name: "save_address", input: { postcode: "M1" } } },
    "No call to save_address matches",
  ],
  [
    { neverCalls: { name: "save_address", error: true } },
    { neverCalls: "save_address" },
    "called, which it never should be",
  ],
  [
    { results: { address: { line1: "12 Mill Lane" } } },
    { results: { address: { line1: "12" } } },
    "differs at address.line1",
  ],
  [
    { says: { agent: "billing", text: "let me LOOK" } },
    { says: { agent: "support", text: "look" } },
    "support never said it",
  ],
  [{ neverSays: "I have moved" }, { neverSays: { matches: "saved\\.$" } }, "support said /saved\\.$/i"],
  [
    { shown: { agent: "billing", text: "I have moved" } },
    { shown: { agent: "address", text: "twice" } },
    "address was never shown",
  ],
  [{ neverShown: { agent: "billing", text: "save_address" } }, { neverShown: "Ask for the new" }, "address was shown"],
  [{ latency: { maxMs: 800, p50Ms: 800 } }, { latency: { maxMs: 799 } }, "turn 1 is over its budget"],
  [{ latency: { p95Ms: 800 } }, { latency: { p95Ms: 500 } }, "p95 latency is over"],
  [
    { afterTurn: { 2: { stack: "support > address", neverCalls: "save_address", latency: { maxMs: 400 } } } },
    { afterTurn: { 2: { calls: "save_address" } } },
    "After turn 2: save_address was never called",
  ],
  [{ afterTurn: { 4: { stack: ["billing"] } } }, { afterTurn: { 5: {} } }, "the caller took 4"],
])("%j holds, and %j does not", async ([holds, broken, reason]) => {
  expect(await reasonFor(holds)).toBeNull();
  expect(await reasonFor(broken)).toContain(reason);
});

test("state is matched in part, at the end or after a turn", async () => {
  const check = async (wanted) => {
    const work = (ctx) => Object.assign(ctx.state, { cart: { items: [{ sku: "a", count: 2 }] }, seen: new Set(["x"]) });
    return (await run(callingTool(work, { expect: wanted }))).reason;
  };
  expect(await check({ state: { cart: { items: [{ sku: "a" }] }, seen: ["x"] } })).toBeNull();
  expect(await check({ state: { cart: { items: [] } } })).toContain("differs at state.cart.items");
  expect(await check({ state: { seen: new Set(["y"]) } })).toContain("differs at state.seen[0]");
  expect(await check({ afterTurn: { 1: { state: { cart: { items: [{ count: 3 }] } } } } })).toBe(
    "After turn 1: The state differs at state.cart.items[0].count. (expected 3, received 2)",
  );
});

test("check and always fail by throwing, rejecting or returning false", async () => {
  const verdicts = [
    { check: ({ messages }) => assert.equal(messages.length, 8) },
    { check: ({ messages }) => assert.equal(messages.length, 0) },
    { always: () => Promise.reject(new Error("no")) },
    { check: () => false },
    { check: () => new Promise(() => {}) },
  ].map(async (checks) => (await run(scenario({ ...movingHouse, ...checks }))).verdict);
  expect(await Promise.all(verdicts)).toEqual(["pass", "fail", "fail", "fail", "fail"]);
});

test("a misspelt key is refused", () => {
  expect(() => scenario({ ...movingHouse, expect: { stacks: [] } })).toThrow(
    /at expect\.stacks: There is no such key\. Did you mean "stack"/,
  );
  expect(() => scenario({ ...movingHouse, expects: {} })).toThrow(/at expects: There is no such key/);
});
