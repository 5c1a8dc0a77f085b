import { createOpenAI } from "@ai-sdk/openai";
import { agent, liveModel, run, scenario, script, tool } from "offbook";
import { testScenario } from "offbook/vitest";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { z as z4 } from "zod/v4";
import { serveProvider } from "./provider.mjs";
import onZod3 from "./zod-3.scenario.js";

testScenario(onZod3);

test.for([
  ["the project's AI SDK, zod 3", z, (baseURL) => createOpenAI({ baseURL, apiKey: "sk-test-key" }).chat("gpt-4.1")],
  ["the bundled client, zod 3", z, (baseURL) => ({ baseURL, model: "gpt-4.1" })],
  ["the bundled client, the project's zod/v4", z4, (baseURL) => ({ baseURL, model: "gpt-4.1" })],
])("a live model is shown a tool's schema, and its tape replays: %s", async ([name, zod, modelAt]) => {
  const provider = await serveProvider((_, index) => (index ? "Shipped." : { calls: [["find", { id: "A1" }]] }));
  onTestFinished(provider.stop);
  const input = zod.object({ id: zod.string().describe("As on the receipt") });
  const tools = { find: tool({ description: "Find it.", input, run: ({ id }) => `${id} has shipped` }) };
  const asks = scenario({
    name,
    agent: agent({ name: "desk", instructions: "Help.", tools }),
    caller: script(["Where is A1?"]),
    model: liveModel(modelAt(provider.baseURL)),
    expect: { calls: { name: "find", output: "A1 has shipped" } },
  });
  const recorded = await run(asks, { tapes: "record", tapeDir: "tapes" });
  expect(recorded.failures).toEqual([]);
  expect(provider.requests[0].tools[0].function.parameters).toMatchObject({
    properties: { id: { type: "string", description: "As on the receipt" } },
    required: ["id"],
  });
  expect((await run(asks, { tapeDir: "tapes" })).events).toEqual(recorded.events);
  expect(provider.requests).toHaveLength(2);
});
