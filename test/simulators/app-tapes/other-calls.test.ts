import { HttpResponse, http } from "msw";
import { call, scriptedModel } from "offbook";
import { toFile } from "openai";
import { expect, test } from "vitest";
import { appProvider } from "../../support/app-provider.ts";
import { chat, client, codes } from "../../support/chat-app.ts";
import { refusal } from "../../support/provider.mjs";

const AUDIO = Buffer.from([0xff, 0xfb, 0, 0x80, 13, 10]);
const REPLIES = {
  "/v1/embeddings": { body: [{ data: [{ embedding: [0.5] }], usage: { prompt_tokens: 1000 } }, ""], gapMs: 20 },
  "/v1/conversations": { body: { id: "conv_1" } },
  "/v1/audio/transcriptions": { body: { text: "Hello" } },
  "/v1/audio/speech": { headers: { "content-type": "audio/mpeg" }, body: AUDIO },
  "/v1/files/gone": refusal(404, "No such file"),
};

test("embeddings, conversations, files, transcription and speech are taped under a script", async () => {
  const provider = await appProvider(({ url }) => REPLIES[url]);
  const play = async ({ input = "parcel", audio = AUDIO, ...options } = {}) => {
    const received = [];
    const open = async () => {
      const openai = client({ baseURL: provider.baseURL, apiKey: "key-0123456789" });
      const embed = () =>
        openai.embeddings.create({ model: "text-embedding-3-small", input, encoding_format: "float" });
      const speech = await openai.audio.speech.create({ model: "tts-1", voice: "alloy", input: "Hi" });
      received.push(
        (await embed()).data[0].embedding,
        (await openai.conversations.create()).id,
        (await openai.audio.transcriptions.create({ model: "whisper-1", file: await toFile(audio, "a.mp3") })).text,
        Buffer.from(await speech.arrayBuffer()),
        await openai.files.retrieve("gone").catch(({ status }) => status),
      );
      return chat("a", { openai, tools: { search: embed } })();
    };
    const model = scriptedModel({ a: [call("search"), "Found."] }, { like: "gpt-4.1" });
    return { ...(await provider.play(open, { agents: { a: "You are a." }, model, ...options })), received };
  };
  const recorded = await play({ tapes: "record" });
  provider.stop();

  expect(recorded).toMatchObject({ reason: null, received: [[0.5], "conv_1", "Hello", AUDIO, 404] });
  expect(provider.requests[3].bytes.includes(AUDIO)).toBe(true);
  const embedding = recorded.events.findLast(({ type }) => type === "provider_call");
  expect(embedding).toMatchObject({ request: "POST /embeddings", usage: { costUsd: 0.00002 } });
  expect(embedding.latencyMs).toBeGreaterThan(0);
  expect(recorded.toolCalls[0].durationMs).toBe(embedding.latencyMs);
  const modelCostUsd = recorded.events.reduce(
    (sum, { type, usage }) => sum + (type === "model_response" ? usage.costUsd : 0),
    0,
  );
  expect(recorded.spend.agents).toEqual({
    a: expect.objectContaining({ calls: 2, costUsd: expect.closeTo(modelCostUsd + 0.00004, 10) }),
  });
  expect(provider.tape()).not.toMatch(/key-0123|127\.0\.0\.1/);

  expect(await play()).toMatchObject({ digest: recorded.digest, received: recorded.received });
  // Another seed draws another multipart boundary.
  expect((await play({ seed: 2 })).reason).toBeNull();
  expect((await play({ input: "letter" })).failures[0].message).toMatch(/POST \/embeddings[\s\S]*parcel.*\n.*letter/);
  expect(codes(await play({ audio: Buffer.from([0xff]) }))).toEqual(["bench.tape-miss"]);
});

test("only a provider's routes are taped, and no trace is exported", async () => {
  const provider = await appProvider(({ url }) =>
    url.includes("embed") ? refusal(404, "No such model") : { body: {} },
  );
  const outcomeOf = async (path, body, options) => {
    const open = () => async (text) => {
      await chat("a", { openai: client({ baseURL: provider.baseURL }) })()(text);
      await fetch(provider.origin + path, { method: "POST", body: JSON.stringify(body) });
      return "Done.";
    };
    const sentBefore = provider.requests.length;
    const result = await provider.play(open, { tapes: "record", model: scriptedModel({ app: ["Hi."] }), ...options });
    const isTaped = result.events.some(({ type }) => type === "provider_call");
    return [path, codes(result).join(), provider.requests.length - sentBefore, isTaped];
  };
  const allowed = { allowHosts: ["127.0.0.1"] };
  const handled = { http: [http.post("*/v1/files", () => HttpResponse.json({}))] };
  for (const [path, body, options, ...outcome] of [
    ["/v1/files", {}, {}, "", 1, true],
    ["/other/moderations", { input: "x" }, {}, "", 1, true],
    ["/v1/messages/count_tokens", {}, {}, "", 1, true],
    ["/v1/embeddings", { model: "no-such-model" }, {}, "agent.error", 1, true],
    ["/v1/orders", {}, {}, "bench.host-refused", 0, false],
    ["/shop/files", {}, {}, "bench.host-refused", 0, false],
    ["/shop/moderations", { review: 7 }, {}, "bench.host-refused", 0, false],
    ["/v1/files", {}, allowed, "", 1, false],
    ["/v1/files", {}, handled, "", 0, false],
    ["/v1/traces/ingest", {}, allowed, "", 0, false],
  ]) {
    expect(await outcomeOf(path, body, options)).toEqual([path, ...outcome]);
  }
});

test("a query or a deployment that changes misses the tape, and no credential is taped", async () => {
  const provider = await appProvider(() => ({ body: { access_token: "issued-0123456789" } }));
  const play = (path, options) => {
    const open = () => async () => {
      await fetch(provider.origin + path, { method: "POST", headers: { "user-agent": "Anthropic/JS" }, body: "{}" });
      return "Done.";
    };
    return provider.play(open, options).then(codes);
  };
  expect(await play("/v1/oauth/token", { tapes: "record" })).toEqual(["bench.host-refused"]);
  expect(await play("/deployments/a/embeddings?limit=987654&key=one", { tapes: "record" })).toEqual([]);
  expect(provider.tape()).not.toContain("987654");
  expect(await play("/deployments/a/embeddings?limit=987654&key=two&api-version=2")).toEqual([]);
  expect(await play("/deployments/a/embeddings?limit=1")).toEqual(["bench.tape-miss"]);
  expect(await play("/deployments/b/embeddings?limit=987654")).toEqual(["bench.tape-miss"]);
});
