import fc from "fast-check";
import { modelCallsOf, run } from "offbook";
import { expect, test } from "vitest";
import { cases, scenarioOf } from "./generated-cases.ts";

const numRuns = Number(process.env.OFFBOOK_CASES ?? 400);
const seed = Number(process.env.OFFBOOK_CASES_SEED ?? 1);

/** Each request of the main session holds the turns delivered so far, once each; a sub-agent's holds only its brief. */
function expectCallerWordsIntact({ events }, summarised) {
  const turns = events.filter(({ type }) => type === "caller_turn");
  const deliveries = events.flatMap(({ type }, seq) => (type === "delivery" ? [seq] : []));
  expect(deliveries).toHaveLength(turns.length);
  for (const { session, thread, seq } of modelCallsOf(events)) {
    if (session === 0 && summarised) continue;
    const shown = thread.slice().flatMap(({ role, text }) => (role === "user" ? [text] : []));
    const delivered = turns.filter((_, index) => deliveries[index] < seq).map(({ text }) => text);
    expect(shown).toEqual(session === 0 ? delivered : ["the brief"]);
  }
}

test("whatever the agents, the model and the caller do, the invariants hold and the run repeats", {
  timeout: 0,
}, async () => {
  const seen = new Set();
  const holds = async (generated) => {
    const result = await run(scenarioOf(generated));
    // A generated hook may throw, hang up early or go round in circles. That is the agents' failure, and is rightly reported.
    const isOwn = ({ kind, code }) => kind === "agent" || code === "script.lines-unsaid";
    expect(result.failures.filter((each) => !isOwn(each))).toEqual([]);
    // A slip in the runtime could hide as a tool's error or a hook's.
    expect(result.eventsJson).not.toMatch(/undefined|is not a function|Cannot (read|access)/);
    expect(result.transitions.at(-1).kind).toBe("end");
    expect(result.state.present, "each onEnter has one onExit").toBe(0);
    expectCallerWordsIntact(result, generated.group.summarize);
    for (const { parts, waitedMs } of result.turns) {
      expect(Object.values(parts).reduce((sum, part) => sum + part)).toBe(waitedMs);
    }
    expect((await run(scenarioOf(generated))).digest).toBe(result.digest);
    for (const { kind, reason, cause, unheard } of result.events)
      seen
        .add(kind)
        .add(reason)
        .add(cause)
        .add(unheard && "cut");
  };
  await fc.assert(fc.asyncProperty(cases, holds), { numRuns, seed });
  const moves = ["delegate", "spawn", "handoff", "hard switch", "harness chain", "tool agent_handoff", "next step"];
  const endings = ["finished", "hang-up", "stop", "agent", "failure"];
  expect([...moves, ...endings, "cut"].filter((wanted) => !seen.has(wanted))).toEqual([]);
});
