import { app, appModel, run } from "offbook";
import { expect, test } from "vitest";
import { ask, client } from "../../support/chat-app.ts";
import { chat, provider, responsesOf } from "../../support/live.ts";

const COUNTS = { prompt_tokens: 1000, completion_tokens: 100 };
const LISTED_USD = 0.0032;

test.for([
  ["thinking that only the total counts", { total_tokens: 2000 }, { outputTokens: 1000, costUsd: 0.014 }],
  ["a cache write", { prompt_tokens_details: { cache_write_tokens: 1000 } }, { costUsd: 0.0037 }],
  ["a cost", { cost: 0.5, cost_details: { upstream_inference_cost: 0.5 } }, { costUsd: 0.5, uncachedCostUsd: 0.5 }],
  ["a router's fee", { cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 1 } }, { costUsd: 1.25 }],
  ["a fee alone", { cost: 0.25, is_byok: true }, { costUsd: LISTED_USD }],
  ["a cost of zero", { cost: 0 }, { costUsd: LISTED_USD }],
  ["a cost that is no amount", { cost: -1, cost_details: "none" }, { costUsd: LISTED_USD }],
])("a live model and an app's provider are billed alike for %s", async ([, extra, expected]) => {
  const chunk = { choices: [{ delta: { content: "Hi." }, finish_reason: "stop" }], usage: { ...COUNTS, ...extra } };
  const like = "openai/gpt-5.6-terra";
  const { model, baseURL } = await provider(() => ({ body: `data: ${JSON.stringify(chunk)}\n\n` }), { like });
  const streaming = app(
    () =>
      async function* (content) {
        const chunks = await ask("a", [{ role: "user", content }], { openai: client({ baseURL }), stream: true });
        for await (const { choices } of chunks) yield choices[0].delta.content;
      },
  );
  for (const played of [chat(model), chat(appModel({ like }), { agent: streaming })]) {
    const [{ usage }] = responsesOf(await run(played, { tapes: "live" }));
    expect(usage).toMatchObject({ ...expected, source: "reported" });
  }
});
