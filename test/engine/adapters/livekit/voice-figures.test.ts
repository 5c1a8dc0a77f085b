import { voice } from "@livekit/agents";
import { modelCallsOf, run, scenario, script, scriptedModel } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";

async function talk(caller, steps, pace) {
  const agent = livekit(() => new voice.Agent({ id: "desk", instructions: "Help." }), {
    aecWarmupDuration: null,
    turnHandling: { turnDetection: "vad", endpointing: { minDelay: 900 }, preemptiveGeneration: { enabled: true } },
  });
  const model = scriptedModel({ desk: steps }, { latencyMs: 200, ...pace });
  const result = await run(scenario({ name: "t", agent, voice: true, caller: script(caller), model }));
  expect(result.failures).toEqual([]);
  const figures = Object.fromEntries(result.scores.map(({ name, value }) => [name, value]));
  return { figures, responses: modelCallsOf(result.events).map(({ response }) => response) };
}

test.each(["openai/gpt-4.1", undefined])("a call made in a pause is discarded, at the price of %s", async (like) => {
  const { figures, responses } = await talk([{ say: ["I want", { pauseMs: 600 }, "a table"] }], ["Sure."], { like });
  expect(figures).toMatchObject({ calls: 2, discardedCalls: 1, earlyEnds: 0, firstWord: 1100 });
  expect(figures.discardedCost).toBe(responses[0].usage?.costUsd);
  expect(figures.discardedCost > 0).toBe(like !== undefined);
});

test("an answer that is interrupted as it streams is priced, and uses up its step though its link is not spoken", async () => {
  const { figures, responses } = await talk(
    ["Hi there", { say: "No wait please", on: { speaks: true }, afterMs: 500 }],
    [
      "[Yes](https://example.com) we certainly can do that. The second sentence is a rather long one indeed. And here is a third.",
      "Bye.",
    ],
    { tokensPerSecond: 6, like: "openai/gpt-4.1" },
  );
  expect(responses).toMatchObject([{ cancelled: true, heard: true }, { text: "Bye." }]);
  const [cut, last] = responses.map(({ usage }) => usage);
  expect(cut.outputTokens).toBeGreaterThan(15);
  expect(figures.cost).toBeCloseTo(cut.costUsd + last.costUsd, 10);
  expect(figures).toMatchObject({ timeToStop: 500, discardedCalls: 0, cutIns: 0 });
});
