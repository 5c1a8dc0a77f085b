import assert from "node:assert";
import type { Check } from "offbook";
import { expect } from "vitest";

export const accepted: Check<{ names: string[] }>[] = [
  (run) => assert.equal(run.turns.length, 1),
  (run) => expect(run.turns.length).toBe(1),
  (run) => expect(run.turns).to.have.length(1),
  () => expect(Promise.resolve(1)).resolves.toBe(1),
  (run) => run.toolCalls.some(({ name }) => name === "refund"),
  async (run) => ({ pass: run.messages.length < 9, score: 1, reason: "Too long." }),
  (run) => Promise.all(run.turns.map(async ({ text }) => assert.ok(text))),
  ({ state }) => {
    if (state.names.length > 0) return state.names.includes("Ada");
  },
];

export const refused: Check<{ names: string[] }>[] = [
  // @ts-expect-error A miss is undefined, as an assertion that held is.
  (run) => run.toolCalls.find(({ name }) => name === "refund"),
  // @ts-expect-error Likewise in a promise.
  async (run) => run.transitions.find(({ to }) => to === "billing"),
  // @ts-expect-error Likewise of text.
  ({ state }) => state.names.find((name) => name === "Ada"),
  // @ts-expect-error A score is no verdict.
  () => ({ name: "tone", score: 0 }),
];
