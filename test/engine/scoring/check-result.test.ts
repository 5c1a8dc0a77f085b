import assert from "node:assert";
import { run } from "offbook";
import { expect, test } from "vitest";
import { callingTool } from "../../support/conversation.ts";

const state = () => ({ seats: [{ id: 1 }], saved: Promise.resolve() });

test.for([
  [() => null, "fail", "returned null"],
  [() => 0, "fail", "returned 0"],
  [() => "", "fail", 'returned ""'],
  [() => Number.NaN, "fail", "returned NaN"],
  [({ messages }) => messages[0].text.indexOf("stay"), "fail", "returned -1"],
  [({ toolCalls }) => toolCalls.filter(({ error }) => error), "fail", "an empty list"],
  [() => Promise.all([true, false]), "fail", "returned false"],
  [() => new Error("late"), "fail", "late"],
  [async () => ({ pass: false, reason: "Curt." }), "fail", "Curt."],
  [({ toolCalls }) => toolCalls.find(({ name }) => name === "pay)"), "fail", "not there"],
  [({ state }) => state.seats.find(({ id }) => id === 2)?.id, "fail", "not there"],
  [({ state }) => state.booked, "fail", "not there"],
  [
    async ({ state }) => {
      const { seats } = await state;
      return seats.findLast(({ id }) => id === 2);
    },
    "fail",
    "not there",
  ],
  [({ messages }) => messages.find(({ agent }) => agent === "b")?.text.includes("ok"), "fail", "not there"],
  [async ({ state }) => state.booked, "fail", "not there"],
  [({ state }) => state.booked && state.booked.id === 1, "fail", "not there"],
  [
    {
      check({ state }) {
        if (!state.seats) return false;
        const seat = state.seats.find(({ id }) => {
          return id === "return?";
        });
        return seat;
      },
    }.check,
    "fail",
    "not there",
  ],
  [() => ({ name: "tone", score: 1 }), "error", "neither a pass nor a failure"],
  [() => ({ pass: "no" }), "error", "neither"],
  [() => 0.2, "error", "neither"],
  [() => () => false, "error", "neither"],
  [() => ({ pass: true, score: 0 })],
  [({ toolCalls }) => toolCalls.length],
  [({ messages }) => messages[0].text.match(/(g)(x)?o/)],
  [({ state }) => state.seats.find(({ id }) => id === 1)],
  [({ state }) => state.saved],
  [async ({ state }) => await state.saved],
  [({ state }) => state.audit?.()],
  [({ state }) => assert.match(state.seats[0]?.id.toString(), /1/)],
  [({ toolCalls }) => Promise.all(toolCalls.slice(9).map(async ({ error }) => assert.ok(error)))],
  [({ state }) => assert.ok(state.seats.find(({ id }) => id === 1))],
  [({ state }) => state.seats.find(({ id }) => id === 1) && assert.ok(true)],
  [({ state }) => (state.booked === undefined ? undefined : state.paid)],
  [
    ({ state }) => {
      if (state.booked) return state.seats.find(({ paid }) => paid);
    },
  ],
  [({ state }) => expect(state.seats.find(({ id }) => id === 2)).toBe(undefined)],
  [({ state }) => expect(state.seats).to.have.length(1)],
  [({ state }) => expect(state.booked).to.be.undefined],
  [() => expect(Promise.resolve(1)).resolves.toBe(1)],
  [() => expect(Promise.reject(new Error("no"))).rejects.toThrow("no")],
  [() => expect(() => JSON.parse("{")).toThrow()],
  [() => Promise.all([assert.rejects(Promise.reject(new Error("no"))), true])],
])("result %# means the same of check, of always and under a perturbation", async ([check, verdict = "pass", why]) => {
  for (const keys of [{ check }, { always: check }, { always: check, perturb: [] }]) {
    const result = await run(callingTool(() => "ok", { state, ...keys }));
    expect(result).toMatchObject({ verdict, reason: why ? expect.stringContaining(why) : null });
  }
});
