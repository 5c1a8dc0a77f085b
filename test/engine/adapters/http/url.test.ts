import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { httpAgent, run, scenario, script } from "offbook";
import { expect, onTestFinished, test } from "vitest";
import { dialogue, moves, sleep } from "../../../support/conversation.ts";
import { project } from "../../../support/project.ts";

/** An agent on loopback. `reply` gives the body, or answers by itself and gives nothing. */
async function serve(reply) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ ...body, headers: request.headers });
    const answer = await reply(body, response);
    if (answer !== undefined) response.end(typeof answer === "string" ? answer : JSON.stringify(answer));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/turn`, requests, close };
}

const talk = (options, caller = ["go"], rest = {}) =>
  run(scenario({ name: "test", agent: httpAgent(options), caller: script(caller), ...rest }));

test("each turn is one request, with all that was said", async () => {
  const { url, requests } = await serve(({ text }) => ({ say: text === null ? "Hello." : `You said ${text}.` }));
  const options = { url, name: "desk", greets: true, headers: { authorization: "Bearer secret" } };
  const result = await talk(options, ["one", "two"], { instructions: { desk: "Be brief." } });
  expect(result.failures).toEqual([]);
  expect(dialogue(result).at(-1)).toBe("desk: You said two.");
  expect(requests[2]).toMatchObject({ version: 1, agent: "desk", text: "two", instructions: { desk: "Be brief." } });
  expect(requests[2].messages.map(({ content }) => content)).toEqual(["Hello.", "one", "You said one.", "two"]);
  expect(requests[2].headers.authorization).toBe("Bearer secret");
  expect(result.eventsJson).not.toContain("secret");
});

test.for([500, 200])("an error page with status %i that echoes the request leaks no key", async (status) => {
  const { url } = await serve((_, response) => {
    const { url: path, headers } = response.req;
    response.writeHead(status).end(`Failed: ${path} with ${headers["x-key"]}`);
  });
  const result = await talk({ url: `${url}?key=hidden%2Bquery`, headers: { "x-key": "hidden-header" } });
  expect(result.reason).toContain("Failed: /turn");
  expect(JSON.stringify(result)).not.toContain("hidden");
});

test("runs at once each have a conversation of their own, and with a fixed latency one digest", async () => {
  const { url, requests } = await serve(() => ({ say: "Yes." }));
  const results = await Promise.all(Array.from({ length: 20 }, () => talk({ url, latencyMs: 300 }, ["a", "b"])));
  expect(new Set(requests.map(({ conversation }) => conversation)).size).toBe(20);
  expect(new Set(results.map(({ digest, turns }) => `${digest} ${turns[0].latencyMs}`))).toEqual(
    new Set([`${results[0].digest} 300`]),
  );
});

test("the time that the server takes is the turn's latency", async () => {
  const { url } = await serve(() => sleep(120, { say: "Yes." }));
  const { turns, events } = await talk(url);
  expect(turns[0].latencyMs).toBeGreaterThanOrEqual(115);
  expect(events.find(({ type }) => type === "model_response").measured).toBe(true);
});

test("reported events meet the same expectations as any agent's", async () => {
  const events = [
    { call: "find", input: { id: 7 }, output: "shipped", error: null },
    { spawn: "policy", result: "30 days" },
    { delegate: "address" },
    { say: "Same address?" },
    { return: true, result: { same: true } },
    { handoff: "billing" },
  ];
  const { url } = await serve(({ state }) => ({ events, say: "Bye.", end: true, state: { n: state.n + 1 } }));
  const result = await talk({ url, name: "a" }, ["go", "never said"], {
    state: () => ({ n: 1 }),
    expect: {
      failures: "script.lines-unsaid",
      calls: { name: "find", input: { id: 7 } },
      results: { address: { same: true } },
      state: { n: 2 },
    },
  });
  expect(result.failures).toEqual([]);
  expect(moves(result).join()).toBe(
    "start a,spawn a > policy,return a,delegate a > address,return a,handoff billing,end",
  );
  expect(dialogue(result)).toEqual(["caller: go", "address: Same address?", "billing: Bye."]);
});

test("the agent is told only the words that the caller heard", async () => {
  const { url, requests } = await serve(() => ({ say: "One two three four five." }));
  await talk(url, ["go", { say: "Stop", on: { speaks: true }, afterMs: 900 }], { voice: true });
  expect(requests[1].messages.map(({ content }) => content)).toEqual(["go", "One two", "Stop"]);
});

test("the caller can speak or hang up at any moment", async () => {
  const events = [{ say: "One moment." }, { delegate: "t" }, { say: "Here." }, { return: true }];
  const { url } = await serve(() => ({ events, say: "Done." }));
  for (let atMs = 0; atMs < 4000; atMs += 100) {
    for (const step of [{ say: "Wait" }, { hangUp: true }]) {
      const result = await talk({ url, latencyMs: 300 }, ["go", { ...step, atMs }], { voice: true });
      expect(result.failures, JSON.stringify({ step, atMs })).toEqual([]);
    }
  }
});

test("a tool that ran is in the trace, though the caller hung up before the reply was due", async () => {
  const { url } = await serve(() => ({ events: [{ call: "refund" }], say: "Refunded." }));
  const result = await talk({ url, latencyMs: 300 }, ["go", { hangUp: true, atMs: 100 }]);
  expect([result.failures, result.toolCalls[0].name, dialogue(result)]).toEqual([[], "refund", ["caller: go"]]);
});

const status = (code, headers) => (_, response) => void response.writeHead(code, headers).end("Oops");

test.each([
  ["a server's error", status(500), "fail", "HTTP 500: Oops"],
  ["silence", () => ({}), "fail", "never answered"],
  ["a wrong key", status(401), "error", "HTTP 401"],
  ["a redirect", status(307, { location: "/elsewhere" }), "error", "HTTP 307"],
  ["a page", () => "<html>", "error", "not JSON: <html>"],
  ["a misspelt field", () => ({ text: "Hi" }), "error", "text"],
  ["a newer version", () => ({ version: 2, novel: true }), "error", "version 2"],
  ["a return with no task", () => ({ events: [{ return: true }] }), "error", "is no task"],
  ["a reply past the limit", () => ({ say: "x".repeat(5_000_000) }), "error", "over 4 MB"],
])("%s does not pass", async (_, reply, verdict, reason) => {
  const { url, requests } = await serve(reply);
  const result = await talk(`${url}?key=secret`);
  expect([result.verdict, result.reason, requests.length]).toEqual([verdict, expect.stringContaining(reason), 1]);
  expect(result.reason).not.toContain("secret");
});

test("a server that is slow or gone is an error", async () => {
  const { url, close } = await serve(() => undefined);
  expect(await talk({ url, timeoutMs: 50 })).toMatchObject({
    verdict: "error",
    reason: expect.stringContaining("50 ms"),
  });
  await close();
  expect(await talk(url)).toMatchObject({ verdict: "error", reason: expect.stringContaining("cannot be reached") });
});

test.each(["localhost:8000", "not a url", "http://me:secret@127.0.0.1/"])("the URL %s is refused", (url) => {
  expect(() => httpAgent(url)).toThrow("An HTTP agent, at url");
});

test("a YAML scenario names its agent by URL", async () => {
  const { url } = await serve(() => ({ say: "It has shipped." }));
  const yaml = `name: order\nagent: { url: "${url}" }\ncaller: [Where is it?]\nexpect: { says: shipped }\n`;
  expect(await project({ "a.scenario.yaml": yaml }).offbook(["run"])).toMatchObject({ code: 0 });
});
