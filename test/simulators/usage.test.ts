import fc from "fast-check";
import { countTokens as countOlderTokens } from "gpt-tokenizer/encoding/cl100k_base";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { agent, call, run, scenario, script, scriptedModel, transcripts } from "offbook";
import { expect, test } from "vitest";
import { priceUsage } from "../../simulators/usage/prices.ts";
import { pricingNameAt } from "../../simulators/usage/pricing-name.ts";
import { tokenCounterForModel } from "../../simulators/usage/tokens.ts";
import { does } from "../support/conversation.ts";

const policy = (word, tokens = 2000) => ` ${word}`.repeat(tokens);
const usagesOf = (result) => result.events.filter(({ type }) => type === "model_response").map(({ usage }) => usage);

async function bill(
  like,
  { caller = ["one", "two"], model = () => "ok", instructions = policy("rule"), ...rest } = {},
) {
  const result = await run(
    scenario({
      name: "t",
      agent: agent({ name: "a", instructions }),
      caller: script(caller),
      model: scriptedModel(model, { like, latencyMs: 100 }),
      ...rest,
    }),
  );
  expect(result.reason).toBeNull();
  return usagesOf(result);
}

test("a call is counted and priced as the named model would, and labelled as an estimate", async () => {
  const [usage] = await bill("openai/gpt-4.1", { caller: ["Hello there"], instructions: "Be kind." });
  const inputTokens = 4 + countTokens("Be kind.") + 4 + countTokens("Hello there") + 3;
  const costUsd = expect.closeTo((inputTokens * 2 + 2 * 8) / 1e6, 12);
  expect(usage).toEqual({
    model: "openai/gpt-4.1",
    inputTokens,
    cachedTokens: 0,
    outputTokens: 2,
    costUsd,
    uncachedCostUsd: costUsd,
    source: "estimated",
  });
});

test("an unknown price is unknown, and without `like` so are the tokens", async () => {
  const [usage] = await bill("acme/house-model");
  expect(usage.inputTokens).toBeGreaterThan(2000);
  expect(usage).not.toHaveProperty("costUsd");
  expect(await bill(undefined)).toEqual([undefined, undefined]);
  expect(() => scriptedModel({}, { like: "" })).toThrow(/at like: Expected the name of a model/);
});

test("OpenAI caches a prefix from 1,024 tokens, in steps of 128, for five minutes", async () => {
  const [first, second] = await bill("openai/gpt-4.1");
  expect([first.cachedTokens, second.cachedTokens]).toEqual([0, 1920]);
  expect(second.uncachedCostUsd - second.costUsd).toBeCloseTo((1920 * 1.5) / 1e6, 12);
  expect((await bill("openai/gpt-4.1", { instructions: policy("rule", 1000) }))[1].cachedTokens).toBe(0);
  expect((await bill("openai/gpt-4.1", { caller: ["one", { silenceMs: 301_000 }, "two"] }))[1].cachedTokens).toBe(0);
});

test("Anthropic charges more to write the cache, and a tenth to read it", async () => {
  const [first, second] = await bill("anthropic/claude-sonnet-4-5");
  expect(first.costUsd).toBeCloseTo((first.inputTokens * 3.75 + 2 * 15) / 1e6, 12);
  expect(second.cachedTokens).toBe(first.inputTokens);
  const written = second.inputTokens - first.inputTokens;
  expect(second.costUsd).toBeCloseTo((first.inputTokens * 0.3 + written * 3.75 + 2 * 15) / 1e6, 12);
  expect((await bill("anthropic/claude-haiku-4-5"))[1].cachedTokens).toBe(0);
});

test.for([
  ["google/gemini-2.5-flash", 2048],
  ["google/gemini-3.5-flash", 4096],
  ["anthropic/claude-sonnet-4-6", 1024],
  ["anthropic/claude-opus-4-7", 2048],
  ["anthropic/claude-sonnet-5", 1024],
  ["anthropic/claude-opus-5", 512],
  ["openrouter/anthropic/claude-haiku-5.5", 512],
  ["anthropic/claude-3-5-haiku-latest", 2048],
])("%s caches from %i tokens", async ([like, tokens]) => {
  const isCached = async (size) => (await bill(like, { instructions: policy("rule", size) }))[1].cachedTokens > 0;
  expect([await isCached(tokens - 50), await isCached(tokens)]).toEqual([false, true]);
});

test("GPT-5.6 charges a quarter more to write the cache, which lasts half an hour", async () => {
  const [first, second] = await bill("openai/gpt-5.6-terra", { caller: ["one", { silenceMs: 400_000 }, "two"] });
  expect(first.costUsd / first.uncachedCostUsd).toBeCloseTo(1.25, 2);
  expect(second.cachedTokens).toBe(first.inputTokens);
});

test("a handoff loses the cached prefix, and handing back finds it again", async () => {
  const b = agent({ name: "b", instructions: policy("law"), tools: { back: does((ctx) => ctx.handoff(a)) } });
  const a = agent({ name: "a", instructions: policy("rule"), tools: { over: does((ctx) => ctx.handoff(b)) } });
  const model = { a: ["ok", call("over"), "back"], b: [call("back")] };
  const usages = await bill("openai/gpt-4.1", { agent: a, model });
  expect(usages.map(({ cachedTokens }) => cachedTokens > 0)).toEqual([false, true, false, true]);
});

test("instructions that change at their end keep the cached start, but not the history behind it", async () => {
  let asked = 0;
  const changing = { caller: [policy("talk"), "two"], instructions: () => `${policy("rule")} ${asked++}` };
  expect((await bill("openai/gpt-4.1", changing))[1].cachedTokens).toBe(1920);
  expect((await bill("anthropic/claude-sonnet-4-5", changing))[1].cachedTokens).toBe(0);
  expect((await bill("openai/gpt-5.6-terra", changing))[1].cachedTokens).toBe(0);
});

test("sub-agents that start together do not find each other's prefix, but a later one does", async () => {
  const helper = agent({ name: "helper", mode: "subagent", instructions: policy("rule") });
  const ask = call("task", { agent: "helper", brief: "Look" });
  const model = { a: [[ask, ask], ask, "done"], helper: ["1", "2", "3"] };
  const usages = await bill("openai/gpt-4.1", { caller: ["go"], instructions: "", agents: [helper], model });
  const helpers = usages.filter(({ inputTokens }) => inputTokens > 2000);
  expect(helpers.map(({ cachedTokens }) => cachedTokens)).toEqual([0, 0, 1920]);
});

test("speech and the calls that came with it count as one message", async () => {
  const looker = agent({ name: "a", instructions: "", tools: { look: does(() => "found") } });
  const after = async (step) =>
    (await bill("openai/gpt-4.1", { agent: looker, caller: ["go"], model: { a: [step, "ok"] } }))[1].inputTokens;
  expect((await after(["One moment", call("look")])) - (await after(call("look")))).toBe(countTokens("One moment"));
});

test("text that spells a special token is counted as text", async () => {
  const [usage] = await bill("openai/gpt-4", { caller: ["<|endoftext|>"], instructions: "" });
  expect(usage.inputTokens).toBe(3 + 4 + 7);
});

test("a transcript's own counts stand and get a price, and the rest are estimated", async () => {
  const usage = { inputTokens: 1000, cachedTokens: 0, outputTokens: 100, source: "reported" };
  const turn = (extra) => [
    { role: "user", content: "hi" },
    { role: "assistant", content: "ok", ...extra },
  ];
  const played = transcripts([[...turn({ usage }), ...turn()]], { like: "openai/gpt-4.1" });
  const result = await run(scenario({ name: "t", agent: agent({ name: "a", instructions: "" }), ...played }));
  expect(usagesOf(result)).toMatchObject([{ ...usage, costUsd: 0.0028 }, { source: "estimated" }]);
});

test("reported counts are priced under any of a model's names", () => {
  const counts = { inputTokens: 2000, cachedTokens: 1000, outputTokens: 100 };
  for (const name of [
    "gpt-4.1",
    "openai.responses/gpt-4.1-2025-04-14",
    "openrouter/openai/gpt-4.1",
    "gateway/openai/gpt-4.1",
  ]) {
    expect(priceUsage(name, counts)).toMatchObject({ costUsd: 0.0033, uncachedCostUsd: 0.0048, source: "reported" });
  }
  expect(priceUsage("ollama/gpt-4.1", counts)).not.toHaveProperty("costUsd");
  expect(priceUsage("gpt-4.1", { ...counts, cachedTokens: 3000 })).not.toHaveProperty("costUsd");
});

test.for([
  ["api.groq.com", "openai/gpt-oss-120b", 0.0021],
  ["api.deepseek.com", "deepseek-chat", expect.any(Number)],
  ["generativelanguage.googleapis.com", "models/gemini-2.5-flash", 0.0055],
  ["proxy.example.com", "gpt-4.1", 0.028],
  ["proxy.example.com", "openai/gpt-oss-120b", undefined],
  ["localhost:11434", "deepseek-r1", undefined],
])("the price at %s of %s", ([host, model, costUsd]) => {
  expect(priceUsage(pricingNameAt(host, model), { inputTokens: 10_000, outputTokens: 1000 }).costUsd).toEqual(costUsd);
});

test("a text that is counted line by line has the tokens of the whole", () => {
  const pieces = [
    "\n",
    "\n",
    "\r",
    " ",
    "\t",
    "\u0085",
    "\uFEFF",
    "/",
    ".",
    "-",
    "'s",
    "rule",
    "Rule",
    "12",
    "é",
    "\u0301",
    "😀",
  ];
  const property = fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 12 }), (text) => {
    expect(tokenCounterForModel("gpt-4.1").text(text)).toBe(countTokens(text));
    expect(tokenCounterForModel("gpt-4").text(text)).toBe(countOlderTokens(text));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
