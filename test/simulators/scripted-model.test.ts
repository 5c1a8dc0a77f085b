import { agent, call, run, scenario, scriptedModel, transcripts } from "offbook";
import { expect, test } from "vitest";
import { converse, dialogue, does } from "../support/conversation.ts";

const a = agent({ name: "a", instructions: "Be kind.", tools: { look: does(() => "found") } });

test("a script that runs out fails the run, and says whose and which step", async () => {
  const result = await converse({ agent: a, caller: ["one", "two"], model: { a: ["first"] } });
  expect(result.verdict).toBe("fail");
  expect(result.reason).toBe('The model ran out of script for a: it was asked for step 2 after "two".');
});

test("steps left over fail the run, unless a timed hang-up or Stop cut the conversation short", async () => {
  const model = { a: ["first", call("look", { id: 1 }), "third"] };
  const result = await converse({ agent: a, caller: ["one"], model });
  expect(result.reason).toContain('The model\'s script for a has 2 steps left over, from step 2: look({"id":1})');
  for (const last of [
    { hangUp: true, afterMs: 50 },
    { stop: true, afterMs: 50 },
  ]) {
    expect((await converse({ agent: a, caller: ["one", last], model })).verdict).toBe("pass");
  }
  expect((await converse({ agent: a, caller: [], model: { typo: ["never asked"] } })).reason).toMatch(
    /for typo has 1 step left/,
  );
});

test("a function sees each request as it was then, and its own error fails the run", async () => {
  const seen = [];
  await converse({ agent: a, caller: ["one"], model: (request) => (seen.push(request) === 1 ? call("look") : "ok") });
  expect(
    seen.map(({ agent, instructions, tools, messages }) => [
      agent,
      instructions,
      tools,
      messages.map(({ role }) => role),
    ]),
  ).toEqual([
    ["a", "Be kind.", ["look"], ["user"]],
    ["a", "Be kind.", ["look"], ["user", "assistant", "tool"]],
  ]);
  expect((await converse({ agent: a, caller: ["one"], model: () => expect(1).toBe(2) })).reason).toMatch(
    /function threw for a/,
  );
});

test("latency can be drawn from a seeded distribution", async () => {
  const latencies = async (latencyMs, seed) => {
    const result = await converse({
      agent: a,
      caller: Array(20_000).fill("hi"),
      model: () => "ok",
      latencyMs,
      options: { seed },
    });
    return result.turns.map((turn) => turn.latencyMs).sort((x, y) => x - y);
  };
  const drawn = await latencies({ p50Ms: 400, p95Ms: 1200 }, 1);
  expect(drawn[10_000] / 400).toBeCloseTo(1, 1);
  expect(drawn[19_000] / 1200).toBeCloseTo(1, 1);
  expect(await latencies({ p50Ms: 400, p95Ms: 1200 }, 1)).toEqual(drawn);
  expect(await latencies({ p50Ms: 400, p95Ms: 1200 }, 2)).not.toEqual(drawn);
  const uniform = await latencies({ minMs: 10, maxMs: 20 }, 1);
  expect([uniform[0], uniform.at(-1)]).toEqual([10, 20]);
});

test("a malformed script is refused with its place", () => {
  expect(() => scriptedModel({ a: ["ok", { call: "look", args: {} }] })).toThrow(/at a\.1\.args: There is no such key/);
});

test("a transcript gives the words, and the tools run for real", async () => {
  const asking = { role: "assistant", content: null, tool_calls: [{ function: { name: "look", arguments: "{}" } }] };
  const opening = [{ role: "user", content: "Find it" }, asking, { role: "tool", content: "stale" }];
  const replayed = scenario({
    name: "t",
    agent: a,
    ...transcripts([[...opening, { role: "assistant", content: "Here" }], opening]),
  });
  const whole = await run(replayed);
  expect(dialogue(whole)).toEqual(["caller: Find it", "a: Here"]);
  expect(whole.toolCalls[0].output).toBe("found");
  const cutOff = await run(replayed, { trial: 2 });
  expect([cutOff.verdict, ...dialogue(cutOff)]).toEqual(["pass", "caller: Find it"]);
});
