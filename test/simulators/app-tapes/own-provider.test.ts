import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { agent, app, appModel, faultyModel, run, scriptedModel, session } from "offbook";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { missingKeyProblem } from "../../../engine/adapters/app/missing-key.ts";
import { PLACEHOLDER_KEY } from "../../../engine/input/placeholder-keys.ts";
import { appProvider } from "../../support/app-provider.ts";
import { ask, chat, client, codes, named } from "../../support/chat-app.ts";
import { dialogue, sleep } from "../../support/conversation.ts";
import { chat as builtInChat, responsesOf, tapesIn } from "../../support/live.ts";
import { project } from "../../support/project.ts";
import { refusal } from "../../support/provider.mjs";

const RECORD = { tapes: "record" };
const KEY = "key-0123456789abcdef";
const counting = (_, index) => `Answer ${index}.`;
const chatOn = ({ baseURL }, { openai, ...rest } = {}) =>
  chat("a", { openai: client({ baseURL, apiKey: KEY, ...openai }), ...rest });

/** It streams the answer to each turn, and notes when each event comes. */
const streamingOn =
  ({ baseURL }, seen = [], options = {}) =>
  () =>
    async function* (content) {
      const [openai, startMs] = [client({ baseURL, apiKey: KEY }), Date.now()];
      for await (const { choices } of await ask("a", [{ role: "user", content }], {
        openai,
        stream: true,
        ...options,
      })) {
        const { content: text, tool_calls: calls } = choices[0]?.delta ?? {};
        if (text || calls) seen.push([Date.now() - startMs, text ?? "call"]);
        yield text ?? "";
      }
    };

function stubEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

describe("a recording", () => {
  test("keeps a stream's timing and priced usage, and gives a call only with the end", async () => {
    const provider = await appProvider(() => ({ text: ["One ", "two."], calls: [["work"]], gapMs: 30 }));
    const options = { tools: { work() {} }, stream_options: { include_usage: true } };
    const [whileRecording, whileReplaying] = [[], []];
    const recorded = await provider.play(streamingOn(provider, whileRecording, options), RECORD);
    provider.stop();
    const replayed = await provider.play(streamingOn(provider, whileReplaying, options));

    const [{ atMs, parts, firstTokenMs, ...response }] = responsesOf(recorded);
    expect(response).toMatchObject({ finishReason: "tool-calls", usage: { source: "reported", costUsd: 0.00028 } });
    expect(whileRecording.slice(0, 3)).toEqual([
      [firstTokenMs, "One "],
      [parts.at(-1)[0], "two."],
      [atMs, "call"],
    ]);
    expect(atMs).toBeGreaterThan(firstTokenMs);
    expect([replayed.digest, whileReplaying]).toEqual([recorded.digest, whileRecording]);
  });

  test("unpacks gzip, follows a redirect within its origin, and takes the key to no other", async () => {
    const other = await appProvider(counting);
    const answer = { choices: [{ message: { role: "assistant", content: "Packed." }, finish_reason: "stop" }] };
    const replies = [
      { status: 307, headers: { location: "/v2/chat/completions" }, body: "" },
      { headers: { "content-encoding": "gzip" }, body: gzipSync(JSON.stringify(answer)) },
      { status: 307, headers: { location: `${other.baseURL}/chat/completions` }, body: "" },
    ];
    const provider = await appProvider((_, index) => replies[index]);
    const result = await provider.play(chatOn(provider), { ...RECORD, lines: ["One", "Two"] });
    expect(dialogue(result)[1]).toBe("app: Packed.");
    expect([codes(result), other.requests]).toEqual([["bench.live-model"], []]);
    expect(result.reason).toContain(`redirects to ${other.origin}`);
  });

  test("grows in step with the conversation, and is pruned", async () => {
    const provider = await appProvider(() => "Fine.");
    const sizeAfter = async (turns, options) => {
      await provider.play(chatOn(provider), { lines: Array(turns).fill("And then?"), ...options });
      return provider.tape().length;
    };
    const long = await sizeAfter(40, RECORD);
    const short = await sizeAfter(10, { prune: true });
    expect(long / short).toBeLessThan(4.1);
    expect(long / short).toBeGreaterThan(3);
    expect(await sizeAfter(10, RECORD)).toBe(short);
  });

  test("is added to a tape of format 1, and fields of a later version are ignored", async () => {
    const provider = await appProvider(counting);
    await provider.play(chatOn(provider), RECORD);
    const old = '{"id":"old","instructions":"Kept."}';
    const later = provider
      .tape()
      .replaceAll('"latencyMs"', '"later":1,"latencyMs"')
      .replace(/.*/, `{"offbookTape":1}\n${old}`);
    writeFileSync(tapesIn(provider.tapeDir)[0], later);
    const result = await provider.play(chatOn(provider), { ...RECORD, lines: ["Hello", "More"] });
    expect([result.reason, provider.requests.length]).toEqual([null, 2]);
    expect(provider.tape()).toContain(later);
  });
});

test("any change of the request misses the tape, and is shown", async () => {
  const format = (strict, type = "string") => ({
    response_format: { type: "json_schema", json_schema: { name: "reply", strict, schema: objectOf(type) } },
  });
  const objectOf = (type) => ({
    type: "object",
    properties: { a: { type } },
    required: ["a"],
    additionalProperties: false,
  });
  const tool = (extra) => ({
    tools: [{ type: "function", function: { name: "work", parameters: objectOf("string"), ...extra } }],
  });
  const messages = (system, url) => ({
    messages: [
      { role: "system", content: system },
      { role: "user", content: [{ type: "image_url", image_url: { url } }] },
    ],
  });
  const base = { model: "gpt-4.1", ...format(true), ...tool(), ...messages("Be polite.", "https://img.test/1.png") };
  const provider = await appProvider(() => '{"a":"b"}');
  const play = (change, options) =>
    provider.play(
      () => async () => {
        await client({ baseURL: provider.baseURL }).chat.completions.create({ ...base, ...change });
        return "Done.";
      },
      options,
    );
  await play({}, RECORD);
  for (const [change, shown] of [
    [{ model: "no-such-model" }, /The model differs:\n.*gpt-4.1\n.*no-such-model/],
    [{ temperature: 0 }, /The setting temperature differs:\n.*\(none\)\n.*0/],
    [format(false), /response_format differs:\n.*true.*\n.*false/],
    [format(true, "number"), /response_format differs:\n.*string.*\n.*number/],
    [tool({ strict: true }), /The setting strict differs/],
    [{ web_search_options: {} }, /web_search_options differs/],
    [{ stream: true }, /The API differs:\n.*\n.*streamed/],
    [messages("Be curt.", "https://img.test/1.png"), /The instructions differ:\n.*polite.*\n.*curt/],
    [messages("Be polite.", "https://img.test/2.png"), /The body differs.*an image/],
  ]) {
    expect((await play(change)).failures).toMatchObject([
      { code: "bench.tape-miss", message: expect.stringMatching(shown) },
    ]);
  }
  expect([(await play({})).reason, provider.requests.length]).toEqual([null, 1]);
});

describe("secrets", () => {
  test("a key that is echoed, split over two chunks or set in a cookie is not stored", async () => {
    const headers = { "set-cookie": "session=cookie-0123456789", "x-echo": KEY };
    const provider = await appProvider(({ stream }) =>
      stream
        ? { text: [`It is ${KEY.slice(0, 5)}`, `${KEY.slice(5)}.`], headers }
        : refusal(400, `Bad field, for ${KEY}`, headers),
    );
    const gemini = () => async () => {
      const body = JSON.stringify({ contents: [{ role: "user", parts: [{ text: "Hi" }] }] });
      const url = `${provider.origin}/v1beta/models/gemini-2.5-flash:generateContent?key=${KEY}`;
      return (await fetch(url, { method: "POST", body })).text();
    };
    const results = [await provider.play(streamingOn(provider), RECORD), await provider.play(gemini, RECORD)];
    expect(dialogue(results[0])[1]).toBe("app: It is [redacted:REQUEST_CREDENTIAL].");
    expect(provider.tape()).toContain("Bad field");
    expect([provider.tape(), ...results.map(({ eventsJson }) => eventsJson)].join()).not.toMatch(/123456789|key=/);
  });

  test("a hosted tool's credential is neither stored nor part of the key", async () => {
    const provider = await appProvider(({ bytes }) => refusal(400, `Cannot use ${bytes}`));
    const open = (token) => () => async (input) => {
      const server_url = "https://mcp.test/s/path0123456789abcdef/mcp";
      const mcp = {
        type: "mcp",
        server_label: "shop",
        server_url,
        headers: { "X-Token": token, "X-Shop": "s0123456789" },
      };
      await client({ baseURL: provider.baseURL }).responses.create({ model: "gpt-4.1", input, tools: [mcp] });
    };
    const recorded = await provider.play(open("mcp-0123456789"), RECORD);
    expect(provider.tape()).toMatch(/Cannot use.*server_label/);
    expect(provider.tape()).not.toContain("0123456789");
    expect((await provider.play(open("mcp-other-00000"))).digest).toBe(recorded.digest);
  });

  test("one in a prompt, a result or a split answer matches where it has another value, or none", async () => {
    const secret = "shop-7f3a9c21d4e8";
    const provider = await appProvider(({ stream }, index) => {
      if (stream) return { text: ["Use sho", `${secret.slice(3)} now.`] };
      return index === 0 ? { calls: [["work", { brief: secret }]] } : "Done.";
    });
    const open = (detail) => () =>
      async function* (text) {
        const key = process.env.SHOP_KEY;
        const tools = { work: () => JSON.stringify({ url: `https://shop.test/?k=${key}` }) };
        await chat(`a. The key is ${key}`, { openai: client({ baseURL: provider.baseURL }), tools, user: detail })()(
          text,
        );
        yield* streamingOn(provider)()(text);
      };
    stubEnv("SHOP_KEY", secret);
    const recorded = await provider.play(open("x"), RECORD);
    expect(dialogue(recorded)[1]).toBe(`app: Use ${secret} now.`);
    expect(provider.tape()).not.toContain("7f3a9c");

    stubEnv("SHOP_KEY", "other-0000000000");
    const replayed = await provider.play(open("x"));
    expect([replayed.digest, dialogue(replayed)[1]]).toEqual([recorded.digest, "app: Use other-0000000000 now."]);
    stubEnv("SHOP_KEY", undefined);
    expect((await provider.play(open("x"))).reason).toBeNull();
    expect(codes(await provider.play(open("y")))).toEqual(["bench.tape-miss"]);
  });
});

describe("a provider's failure", () => {
  const swallowing = (open) => () => {
    const answer = open();
    return async (text) => {
      try {
        let words = "";
        for await (const piece of await answer(text)) words += piece;
        return words;
      } catch (error) {
        return `Sorry: ${error.message}`;
      }
    };
  };

  test("that refuses the request is taped, and fails the run though the app goes on", async () => {
    const provider = await appProvider(() => refusal(404, "No such model"));
    const recorded = await provider.play(swallowing(chatOn(provider)), RECORD);
    provider.stop();
    expect(dialogue(recorded)[1]).toBe("app: Sorry: 404 No such model");
    expect(recorded).toMatchObject({ verdict: "fail", reason: expect.stringContaining("HTTP 404: No such model") });
    expect(await provider.play(swallowing(chatOn(provider)))).toMatchObject({
      verdict: "fail",
      digest: recorded.digest,
    });
  });

  test("that may pass is retried by the app, and only the success is taped", async () => {
    const provider = await appProvider((_, index) =>
      index < 2 ? refusal(429, "Slow down", { "retry-after-ms": "7" }) : "Fine.",
    );
    const open = chatOn(provider, { openai: { maxRetries: 2 } });
    const recorded = await provider.play(open, RECORD);
    const [first] = responsesOf(recorded);
    expect(recorded.events.filter(({ type }) => type === "model_request")[1].atMs).toBe(first.atMs + 7);
    expect([recorded.reason, provider.requests.length]).toEqual([null, 3]);
    expect(provider.tape()).not.toContain("Slow down");
    expect(dialogue(await provider.play(open))).toEqual(dialogue(recorded));
  });

  test.for([
    ["a 401", refusal(401, "Who?"), "401 Who?"],
    ["a 500", refusal(500, "Oops"), "500 Oops"],
    ["a bad key's 400", refusal(400, "API key not valid."), "400 API key not valid."],
    ["a cut stream", { text: "Half", cut: true }, "terminated"],
    ["an error in a stream", { body: ['data: {"choices":[]}\n\n', 'data: {"error":{"message":"Busy"}}\n\n'] }, "Busy"],
    ["a timeout", new Promise(() => {}), "Connection error."],
  ])("with no retry, %s reaches the app and makes the recording an error", async ([, reply, seen]) => {
    const provider = await appProvider(() => reply);
    const options = { ...RECORD, model: appModel(reply instanceof Promise ? { timeoutMs: 50 } : {}) };
    const swallowed = await provider.play(swallowing(streamingOn(provider)), options);
    const thrown = await provider.play(streamingOn(provider), options);
    expect(dialogue(swallowed)[1]).toBe(`app: Sorry: ${seen}`);
    expect([codes(swallowed), codes(thrown), provider.tape()]).toEqual([
      ["bench.live-model"],
      ["bench.live-model"],
      "",
    ]);
  });

  test("is not made good by the same request in a later turn", async () => {
    const provider = await appProvider((_, index) => (index === 0 ? refusal(500, "Oops") : "Fine."));
    const result = await provider.play(swallowing(streamingOn(provider)), { ...RECORD, lines: ["Hello", "Hello"] });
    expect(codes(result)).toEqual(["bench.live-model"]);
  });

  test("to answer within the app's own timeout is retried afresh, and a perturbation's reuses the answer", async () => {
    const provider = await appProvider(async (_, index) => {
      await sleep(5);
      return `Answer ${index}.`;
    });
    const withTimeouts = (firstMs) => () => (text) => {
      const attempt = (timeout) => chatOn(provider, { openai: { timeout } })()(text);
      return attempt(firstMs).catch(() => attempt(60_000));
    };
    await provider.play(withTimeouts(60_000), RECORD);
    const perturbed = await provider.play(withTimeouts(60_000), {
      perturb: [{ model: "app", lateMs: 59_999 }],
    });
    expect(responsesOf(perturbed)).toMatchObject([{ cancelled: true }, { text: "Answer 0." }]);
    const recorded = await provider.play(withTimeouts(1), RECORD);
    expect(responsesOf(recorded)).toMatchObject([{ cancelled: true }, { text: "Answer 1." }]);
    expect((await provider.play(withTimeouts(1))).digest).toBe(recorded.digest);
  });

  test("for want of a real key says so, but a server may need none", async () => {
    stubEnv("OPENAI_API_KEY", undefined);
    const provider = await appProvider((_, index) => (index === 0 ? refusal(401, "Incorrect API key") : "Fine."));
    const open = () => chatOn(provider, { openai: { apiKey: undefined } })();
    expect((await provider.play(open, RECORD)).reason).toMatch(/^The app has no API key for 127.*OPENAI_API_KEY/);
    expect((await provider.play(open, RECORD)).reason).toBeNull();
  });

  test("for want of a real key is foreseen only for a vendor's own host", () => {
    const problemAt = (host, ...others) => missingKeyProblem(new URL(`https://${host}`), [PLACEHOLDER_KEY, ...others]);
    expect(problemAt("api.openai.com")).toMatch(/no API key for api.openai.com, so Offbook did not send/);
    expect([problemAt("api.anthropic.com", KEY), problemAt("ollama.test")]).toEqual([undefined, undefined]);
  });
});

describe("appModel()", () => {
  test("takes faults, answers one agent beside a script, and has its price", async () => {
    const provider = await appProvider(counting);
    const openai = client({ baseURL: provider.baseURL, maxRetries: 1 });
    const open = () => async (text) => {
      const [a, b] = ["a", "b"].map((name) => chat(name, { openai })());
      return `${await a(text)} ${await b(text)}`;
    };
    const options = {
      ...named("a", "b"),
      model: scriptedModel({ a: ["Scripted."] }),
      models: { b: faultyModel(appModel({ free: true }), { error: "503", on: 1 }) },
    };
    const recorded = await provider.play(open, { ...options, ...RECORD });
    expect([recorded.reason, recorded.messages[1].text, recorded.spend.agents.b.costUsd]).toEqual([
      null,
      "Scripted. Answer 0.",
      0,
    ]);
    expect((await provider.play(open, options)).digest).toBe(recorded.digest);
  });

  test("keeps a spend cap, and refuses an agent that makes no HTTP request", async () => {
    const provider = await appProvider(counting);
    const result = await provider.play(chatOn(provider), { ...RECORD, model: appModel({ maxCostUsd: 0 }) });
    expect([result.reason, provider.requests]).toEqual([expect.stringContaining("spend cap of $0"), []]);
    expect((await run(builtInChat(appModel(), { agent: agent({ name: "a", instructions: "" }) }))).reason).toMatch(
      /Use liveModel/,
    );
  });

  test.for([undefined, appModel()])("passes straight through in a session, which exports no trace", async (model) => {
    const provider = await appProvider(() => ({ text: ["One ", "two."] }));
    const open = async () => {
      await fetch(`${provider.baseURL}/traces/ingest`, { method: "POST", body: "{}" });
      return streamingOn(provider)();
    };
    const live = session({ agent: app(open), model });
    expect(await live.send("Hello")).toMatchObject([{ text: "One two." }]);
    expect(responsesOf(await live.hangUp())).toMatchObject([{ text: "One two.", measured: true }]);
    expect(provider.requests.map(({ url }) => url)).toEqual(["/v1/chat/completions"]);
  });
});

test("the command line records on two workers, and then replays and explores with no server", async () => {
  const provider = await appProvider(counting);
  const { offbook, query } = project({
    "app.scenario.ts": `import { app, scenario, script } from "offbook";
      async function answer(content) {
        const body = JSON.stringify({ model: "gpt-4.1", messages: [{ role: "user", content }] });
        const send = () => fetch("${provider.baseURL}/chat/completions", { method: "POST", body });
        const response = await send().then((first) => (first.ok ? first : send()));
        return response.ok ? (await response.json()).choices[0].message.content : "Sorry.";
      }
      export default scenario({ name: "asks", agent: app(() => answer), caller: script(["One", "Two"]) });`,
  });
  const recorded = await offbook(["run", "--record", "--trials", "4", "--workers", "2"]);
  provider.stop();
  expect(recorded).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("8 live calls ($0.00224), 8 calls recorded"),
  });
  expect((await offbook(["run", "--trials", "4"])).code).toBe(0);
  const digests = (batch) => query(`SELECT digest FROM runs WHERE batch = ${batch} ORDER BY trial`);
  expect(digests(2)).toEqual(digests(1));
  const explored = await offbook(["explore", "--runs", "60"]);
  expect(explored).toMatchObject({ code: 0, stdout: expect.stringMatching(/PASS.* \d\d runs/) });
});
