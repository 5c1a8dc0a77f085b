/** The conversation that every app in test/fixtures/apps must hold alike: a tool, a sub-agent and a handoff. */
import { expect } from "vitest";
import { dialogue } from "./conversation.ts";

export const TURNS = ["Where is P7?", "Is there duty to pay?", "It never came", "Thanks"];
export const STACK = ["tracker", "tracker > customs", "tracker", "claims"];
export const stepsWith = (call) => ({
  tracker: [
    call("find_parcel", { id: "P7" }),
    "It was delivered.",
    call("ask_customs", { input: "What is Norway's duty?" }),
    "The duty is 12%.",
    call("transfer_to_claims"),
  ],
  customs: [call("look_up_duty", { country: "NO" }), "Twelve percent."],
  claims: [call("open_claim", { id: "P7" }), "I opened a claim.", "Goodbye."],
});

/** For a model that takes 100 ms a call. */
export function expectParcelConversation(result) {
  expect(result.failures).toEqual([]);
  expect(result.transitions.map(({ cause }) => cause)).toEqual([
    "call began",
    "tool ask_customs",
    "answer",
    "tool transfer_to_claims",
    "hang-up",
  ]);
  expect(result.toolCalls).toMatchObject([
    { agent: "tracker", name: "find_parcel", input: { id: "P7" }, output: { status: "delivered" } },
    { agent: "tracker", name: "ask_customs", output: "Twelve percent.", durationMs: 200 },
    { agent: "customs", name: "look_up_duty", input: { country: "NO" }, output: { percent: 12 } },
    { agent: "tracker", name: "transfer_to_claims" },
    { agent: "claims", name: "open_claim", input: { id: "P7" }, output: { claim: "C-P7" } },
  ]);
  expect(dialogue(result).filter((line) => !line.startsWith("caller"))).toEqual([
    "tracker: It was delivered.",
    "tracker: The duty is 12%.",
    "claims: I opened a claim.",
    "claims: Goodbye.",
  ]);
}
