import { createServer } from "node:http";
import { GoogleGenAI } from "@google/genai";
import { HttpResponse, http } from "msw";
import nodeFetch from "node-fetch";
import { app, run, scenario, script, scriptedModel, session } from "offbook";
import OpenAI from "openai";
import { Agent, Client, request, fetch as undiciFetch } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { CANCELLATION_GRACE_MS } from "../../../../engine/host/tool-log.ts";
import { runOutsideWorld } from "../../../../engine/world/world.ts";
import { dialogue } from "../../../support/conversation.ts";

// This file has a process of its own, so no run has wrapped the global yet.
const earlyFetch = fetch;

const viaFetch = (send, more?) => async (url, init) => (await send(url, { ...init, ...more })).json();
const CLIENTS = {
  "a fetch that was taken early": viaFetch(earlyFetch),
  "the global fetch": viaFetch((...args) => fetch(...args)),
  "undici's fetch": viaFetch(undiciFetch),
  "undici's fetch with a dispatcher": viaFetch(undiciFetch, { dispatcher: new Agent() }),
  "undici's request": async (url, init) => (await request(url, init)).body.json(),
  "undici's Client": async (url, init) => {
    const { origin, pathname } = new URL(url);
    return (await new Client(origin).request({ path: pathname, ...init })).body.json();
  },
  "node-fetch": viaFetch(nodeFetch),
};

async function server() {
  const requests = [];
  const listening = createServer(async (incoming, outgoing) => {
    requests.push(`${incoming.url} ${await incoming.toArray()}`);
    outgoing.end('"real"');
  });
  await new Promise((resolve) => listening.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void listening.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${listening.address().port}` };
}

const post = (body) => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});

const shop = (send, url) =>
  app(() => async (content) => {
    const stock = await send(`${url}/stock`, post("P7"));
    const { choices } = await send(
      `${url}/v1/chat/completions`,
      post({ model: "gpt-4.1", messages: [{ role: "user", content }] }),
    );
    return `${stock} ${choices[0].message.content}`;
  });

test.for(Object.entries(CLIENTS))("%s reaches the script, the handlers and no other host", async ([, send]) => {
  const { url, requests } = await server();
  const model = scriptedModel({ app: ["scripted"] });
  const base = { name: "stock", agent: shop(send, url), caller: script(["Hi"]), model };
  const handler = http.post(`${url}/stock`, async ({ request }) => HttpResponse.json(await request.json()));
  expect(dialogue(await run(scenario({ ...base, http: [handler] }))).at(-1)).toContain("P7 scripted");
  expect((await run(scenario(base))).failures).toMatchObject([{ code: "bench.host-refused" }]);
  expect(requests).toEqual([]);

  expect(dialogue(await run(scenario({ ...base, allowHosts: [url] }))).at(-1)).toContain("real scripted");
  const live = session({ agent: base.agent, model });
  expect(await live.send("Hi")).toMatchObject([{ text: "real scripted" }]);
  await live.hangUp();
  expect(requests).toEqual(['/stock "P7"', '/stock "P7"']);
});

test("a client that was made early, with no key, streams and can withdraw its request", async () => {
  vi.stubEnv("OPENAI_API_KEY", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const client = new OpenAI({ fetch: earlyFetch });
  expect([process.env.OPENAI_API_KEY, structuredClone(process.env).OPENAI_API_KEY]).toEqual(["", ""]);
  const agent = app(
    () =>
      async function* (content) {
        const messages = [{ role: "user", content }];
        for await (const { choices } of await client.chat.completions.create({ model: "m", messages, stream: true })) {
          yield choices[0]?.delta.content ?? "";
          if (performance.now() > 1000) break;
        }
      },
  );
  const model = scriptedModel({ app: ["word ".repeat(100)] }, { latencyMs: 200, tokensPerSecond: 10 });
  const result = await run(scenario({ name: "stream", agent, caller: script(["Hi"]), model }));
  expect(result.turns[0].latencyMs).toBe(200);
  expect(result.events.at(-1).atMs).toBeLessThan(2000);
  expect(result.events.filter(({ type }) => type === "model_response")).toMatchObject([
    { cancelled: expect.anything() },
  ]);
});

test("an app that chooses its provider by its keys finds only the listed placeholders", async () => {
  const env = { OPENAI_API_KEY: "", GROQ_API_KEY: "", OFFBOOK_PLACEHOLDERS: "XAI_API_KEY,OPENAI_API_KEY" };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const agent = app(() => () => ["GROQ_API_KEY", "OPENAI_API_KEY"].find((name) => process.env[name]));
  const result = await run(scenario({ name: "keys", agent, caller: script(["Hi"]) }));
  expect(dialogue(result).at(-1)).toBe("app: OPENAI_API_KEY");
});

test("a session with a script sends a provider nothing, and ends at once when the script runs out", async () => {
  const { url, requests } = await server();
  const agent = app(() => async (content) => {
    const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none" });
    await expect(client.embeddings.create({ model: "m", input: content })).rejects.toThrow("403 Offbook did not send");
    return (await client.chat.completions.create({ model: "m", messages: [{ role: "user", content }] })).choices[0]
      .message.content;
  });
  const live = session({ agent, model: scriptedModel({ app: ["Hello"] }) });
  await live.send("Hi");
  await live.send("And?");
  const { events } = await live.done;
  expect(events.at(-1).atMs).toBeLessThan(CANCELLATION_GRACE_MS);
  expect(events.find(({ type }) => type === "error").message).toContain("step 2");
  expect(requests).toEqual([]);
});

test("Google's client that was made with no key looks for no cloud credentials", async () => {
  const { url } = await server();
  for (const name of ["GEMINI_API_KEY", "GOOGLE_API_KEY"]) vi.stubEnv(name, "");
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => void [vi.unstubAllEnvs(), warn.mockRestore()]);
  // Here it reads no placeholder, like a client that was made before Offbook loaded.
  const { models, apiKey } = runOutsideWorld(() => new GoogleGenAI({ httpOptions: { baseUrl: url } }));
  expect(apiKey).toBeUndefined();
  const agent = app(
    () => async (contents) => (await models.generateContent({ model: "gemini-2.5-flash", contents })).text,
  );
  const model = scriptedModel({ app: ["Hello"] });
  expect((await run(scenario({ name: "gemini", agent, caller: script(["Hi"]), model }))).failures).toEqual([]);
});
