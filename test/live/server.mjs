/** Runs on the real server at MODEL_BASE_URL, which .ci/test-real-model starts. No assertion depends on what the model writes. */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { agent, app, liveModel, run, scenario, script, scriptedModel, simulatedCaller } from "offbook";
import OpenAI from "openai";

const { MODEL: model, MODEL_BASE_URL: baseURL } = process.env;
assert(model && baseURL, "Set MODEL and MODEL_BASE_URL, or use .ci/test-real-model.");
const tapeDir = mkdtempSync(join(tmpdir(), "offbook-live-"));
after(() => rmSync(tapeDir, { recursive: true }));

const desk = agent({ name: "desk", instructions: "You track parcels." });
const caller = script(["Where is my parcel?", "Thank you."]);
/** llama.cpp's grammar fixes the words, which the model still generates and streams token by token. */
const grammarFor = (text) => ({ grammar: `root ::= ${JSON.stringify(text)}` });
const modelWith = (body, options) =>
  liveModel({
    baseURL,
    model,
    free: true,
    maxOutputTokens: 40,
    providerOptions: { openaiCompatible: body },
    ...options,
  });

async function recordAndReplay(definition) {
  const recorded = await run(scenario(definition), { tapes: "record", tapeDir });
  const replayed = await run(scenario(definition), { tapeDir });
  assert.equal(replayed.digest, recorded.digest);
  return recorded;
}
const textsOf = ({ messages }) => messages.map(({ text }) => text);

test("a built-in agent is recorded with the server's token counts", async () => {
  const result = await recordAndReplay({
    name: "agent",
    agent: desk,
    caller,
    model: modelWith(grammarFor("In Hull.")),
  });
  assert.equal(result.reason, null);
  assert.deepEqual(textsOf(result), ["Where is my parcel?", "In Hull.", "Thank you.", "In Hull."]);
  const [first, second] = result.events.flatMap(({ usage }) => usage ?? []);
  assert.equal(first.source, "reported");
  assert(second.inputTokens > first.inputTokens && first.outputTokens > 0);
});

test("an app streams from its own provider", async () => {
  const open = () => async (content) => {
    const request = { model, messages: [{ role: "user", content }], ...grammarFor("In Hull.") };
    return await new OpenAI({ baseURL, apiKey: "none" }).chat.completions.stream(request).finalContent();
  };
  const result = await recordAndReplay({ name: "app", agent: app(open), caller });
  assert.equal(result.reason, null);
  assert.equal(textsOf(result).at(-1), "In Hull.");
});

test("a simulated caller speaks and leaves", async () => {
  const result = await recordAndReplay({
    name: "caller",
    agent: desk,
    model: scriptedModel({ desk: ["In Hull."] }),
    caller: simulatedCaller({
      goal: "Find P7.",
      persona: "A customer.",
      model: modelWith(grammarFor("P7? ###STOP###")),
    }),
  });
  assert.equal(result.reason, null);
  assert.deepEqual(textsOf(result), ["P7?", "In Hull."]);
});

test("a reply that reaches the token limit fails", async () => {
  const cutOff = modelWith(grammarFor("word ".repeat(20)), { maxOutputTokens: 4 });
  const { failures } = await recordAndReplay({ name: "cut off", agent: desk, caller, model: cutOff });
  assert.equal(failures[0]?.code, "agent.reply-cut-off");
});

test("a prompt that outgrows the context is an error that gives the server's reason", async () => {
  const long = scenario({ name: "long", agent: desk, caller: script(["word ".repeat(9000)]), model: modelWith({}) });
  const { verdict, reason } = await run(long, { tapes: "live" });
  assert.equal(verdict, "error");
  assert.match(reason, /exceeds the available context size/);
});
