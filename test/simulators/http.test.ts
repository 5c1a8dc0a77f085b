import { once } from "node:events";
import nodeHttp from "node:http";
import nodeHttps from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { bypass, delay, graphql, HttpResponse, http, passthrough } from "msw";
import { run } from "offbook";
import { describe, expect, onTestFinished, test } from "vitest";
import { callingTool, sleep } from "../support/conversation.ts";
import { project } from "../support/project.ts";

const earlyFetch = fetch;
const { request: earlyRequest } = nodeHttp;

/** A server of our own, which notes every connection and request that reaches it. */
async function server(answer = (_request, response): unknown => response.end("real")) {
  const seen = { connections: 0, requests: [] };
  const listener = nodeHttp.createServer(async (request, response) => {
    seen.requests.push(`${request.method} ${request.url} ${await text(request)}`.trim());
    answer(request, response);
  });
  listener.on("connection", () => seen.connections++);
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  const { port } = listener.address() as { port: number };
  return { seen, listener, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}

function viaNode(url, { body = undefined, ...options } = {}, request = undefined) {
  const send = request ?? (url.startsWith("https") ? nodeHttps : nodeHttp).request;
  return new Promise((resolve, reject) => {
    const sent = send(url, options, (response) => text(response).then(resolve, reject));
    sent.on("timeout", () => sent.destroy(new Error("idle")));
    sent.on("error", reject).end(body);
  });
}
const viaFetch = async (url, options = {}) => (await fetch(url, options)).text();
const POST = { method: "POST", body: "A1" };

async function outcome(work, rest) {
  const result = await run(callingTool(work, rest));
  expect(result.reason).toBeNull();
  return result.toolCalls[0];
}

async function expectRefused(work, rest, reason = /^(GET|POST) http\S+ was not sent\./) {
  const result = await run(callingTool((ctx) => work(ctx).catch(() => "hidden"), rest));
  expect([result.verdict, result.reason]).toEqual(["error", expect.stringMatching(reason)]);
  await sleep(30);
  return result;
}

describe.for([
  ["fetch", viaFetch],
  ["node:http", viaNode],
] as const)("%s", ([, ask]) => {
  test.for(["http", "https"])("a handler serves %s in virtual time", async (scheme) => {
    const { seen, host } = await server();
    const handler = http.post(`${scheme}://${host}/refunds/:shop`, async ({ request, params }) => {
      await delay(90_000);
      const asked = [params.shop, new URL(request.url).search, request.headers.get("x-key"), await request.text()];
      return HttpResponse.text(`${asked.join(" ")} ${new Date().toISOString()}`);
    });
    const work = () => ask(`${scheme}://${host}/refunds/leeds?why=late`, { ...POST, headers: { "x-key": "k" } });
    expect(await outcome(work, { http: [handler] })).toMatchObject({
      output: "leeds ?why=late k A1 2025-01-06T09:01:30.000Z",
      durationMs: 90_000,
    });
    expect(seen.connections).toBe(0);
  });

  test("concurrent runs have their own handlers, and use up a once handler or a generator each", async () => {
    const { url } = await server();
    const first = http.get(url, () => HttpResponse.text("first"), { once: true });
    const counting = http.get(url, function* () {
      yield HttpResponse.text("second");
      yield undefined;
    });
    const work = async () => [await ask(url), await ask(url), await ask(url)];
    const calls = await Promise.all(
      Array.from({ length: 20 }, (_, index) => {
        const own = http.get(url, () => delay(20 - index).then(() => HttpResponse.text(`run ${index}`)));
        return outcome(work, { http: [first, counting, own] });
      }),
    );
    expect(calls.map(({ output }) => output)).toEqual(calls.map((_, index) => ["first", "second", `run ${index}`]));
  });

  test("a timeout, a slow body and a network error reach the tool as real ones would", async () => {
    const { url } = await server();
    const dripping = () =>
      new ReadableStream({
        async pull(controller) {
          await delay(400);
          controller.enqueue(new Uint8Array([46]));
        },
      });
    const handlers = [
      http.get(`${url}/silent`, () => delay("infinite")),
      http.get(`${url}/drip`, () => new Response(dripping())),
      http.get(`${url}/down`, () => HttpResponse.error()),
    ];
    for (const path of ["silent", "drip"]) {
      const work = () => ask(`${url}/${path}`, { signal: AbortSignal.timeout(5000) });
      expect(await outcome(work, { http: handlers })).toMatchObject({
        error: expect.stringMatching(/abort/),
        durationMs: 5000,
      });
    }
    expect((await outcome(() => ask(`${url}/down`), { http: handlers })).error).toMatch(/fetch failed|socket hang up/);
  });

  test("a large body goes both ways with no virtual time", async () => {
    const { url } = await server();
    const echo = http.post(url, ({ request }) => new Response(request.body));
    const work = async () => ((await ask(url, { method: "POST", body: "x".repeat(5e6) })) as string).length;
    expect(await outcome(() => Promise.race([work(), sleep(1)]), { http: [echo] })).toMatchObject({ output: 5e6 });
  });

  test("a request that no handler serves is an error that a catch cannot hide, and never leaves", async () => {
    const { seen, url, port } = await server();
    const refund = () => ask(`${url}/refund?key=secret`, POST);
    const result = await expectRefused(refund, {});
    expect(result.reason).toContain(`add allowHosts: ["127.0.0.1:${port}"] to the scenario`);
    expect(JSON.stringify(result)).not.toContain("secret");
    await expectRefused(refund, { http: [http.get(`${url}/refund`, () => HttpResponse.text("other method"))] });
    await expectRefused(refund, { http: [http.all("*", passthrough)] });
    await expectRefused(refund, { allowHosts: ["localhost", `127.0.0.1:${port + 1}`, `https://127.0.0.1:${port}`] });
    await expectRefused((ctx) => ctx.io(refund), {});
    await expectRefused(async () => void refund().catch(() => {}), {});
    await expectRefused(async () => "fine", { check: () => refund().catch(() => {}) });
    await expectRefused(async () => {
      for (;;) await refund().catch(() => {});
    }, {});
    expect(seen).toEqual({ connections: 0, requests: [] });
  });

  test("an allowed host gets what no handler serves, while virtual time stands still", async () => {
    const { seen, url, host } = await server(
      (_, response) => response.write("a") && setTimeout(() => response.end("b"), 60),
    );
    const handlers = [http.get(`${url}/mocked`, () => HttpResponse.text("mocked"))];
    for (const allowed of ["127.0.0.1", host, `${url}/`]) {
      const work = () => Promise.race([Promise.all([ask(`${url}/mocked`), ask(`${url}/real`, POST)]), sleep(1)]);
      expect((await outcome(work, { http: handlers, allowHosts: [allowed] })).output).toEqual(["mocked", "ab"]);
    }
    expect(seen.requests).toEqual(Array(3).fill("POST /real A1"));
  });

  test("an allowed host that is down is the tool's error", async () => {
    const { listener, url, host } = await server();
    await once(listener.close(), "close");
    expect((await outcome(() => ask(url), { allowHosts: [host] })).error).toMatch(/fetch failed|ECONNREFUSED/);
  });

  test("handlers serve ctx.io too, and code outside the run reaches the real server meanwhile", async () => {
    const { url } = await server();
    const outsider = sleep(30).then(() => ask(url));
    const work = (ctx) => ctx.io(async () => [await outsider, await ask(url)]);
    const { output } = await outcome(work, { http: [http.get(url, () => HttpResponse.text("mocked"))] });
    expect(output).toEqual(["real", "mocked"]);
  });

  test("an assertion in a handler fails the run", async () => {
    const { url } = await server();
    const strict = http.post(url, async ({ request }) => expect(await request.text()).toBe("B2"));
    const result = await run(callingTool(() => ask(url, POST).catch(() => "hidden"), { http: [strict] }));
    expect([result.verdict, result.reason]).toEqual([
      "fail",
      expect.stringMatching(/^The handler of POST .* threw.*B2/),
    ]);
  });
});

test("a redirect from an allowed host meets the handlers and the guard again", async () => {
  const barred = await server();
  const allowed = await server((_, response) => response.writeHead(307, { location: `${barred.url}/refund` }).end());
  const allowHosts = [allowed.host];
  await expectRefused(() => viaFetch(allowed.url, POST), { allowHosts }, /^POST .*\/refund was not sent/);
  const handler = http.post(`${barred.url}/refund`, ({ request }) => new Response(request.body));
  expect((await outcome(() => viaFetch(allowed.url, POST), { allowHosts, http: [handler] })).output).toBe("A1");
  expect(barred.seen.connections).toBe(0);
});

test("handlers' redirects are followed just as the real fetch follows a server's", async () => {
  const echo = (method, headers, body) =>
    JSON.stringify([method, headers.authorization, headers["content-type"], body]);
  const target = await server(({ method, headers }, response) =>
    response.end(echo(method, headers, target.seen.requests.at(-1).split(" ")[2] ?? "")),
  );
  const start = await server(({ url }, response) => response.writeHead(+url.slice(1), { location: target.url }).end());
  const handlers = [
    http.all(`${start.url}/:status`, ({ params }) => Response.redirect(target.url, +params.status as 301)),
    http.all(target.url, async ({ request }) =>
      HttpResponse.text(echo(request.method, Object.fromEntries(request.headers), await request.text())),
    ),
  ];
  const tour = async () => {
    const seen = [];
    for (const status of [301, 302, 303, 307, 308]) {
      for (const method of ["POST", "PUT"]) {
        for (const redirect of ["follow", "manual", "error"] as const) {
          const init = { method, redirect, body: "A1", headers: { authorization: "secret" } };
          const read = async (response) => [response.status, response.url, response.redirected, await response.text()];
          seen.push(await fetch(`${start.url}/${status}`, init).then(read, String));
        }
      }
    }
    return seen;
  };
  expect((await outcome(tour, { http: handlers })).output).toEqual(await tour());
});

test("clients that were loaded early, or bring their own connection, send nothing either", async () => {
  const { seen, url, port } = await server();
  await expectRefused(() => viaNode(url, POST, earlyRequest), {});
  await expectRefused(() => viaNode(url, { agent: new nodeHttp.Agent({ keepAlive: true }) }), {});
  await expectRefused(() => viaNode(url, { headers: { connection: "upgrade", upgrade: "websocket" } }), {});
  await expectRefused(() => viaNode(url, { method: "CONNECT", path: `127.0.0.1:${port}` }), {}, /^CONNECT/);
  const proxying = { addRequest: (request) => request.onSocket(connect(port, "127.0.0.1")) };
  await expectRefused(() => viaNode(url, { agent: proxying }), {});
  await expectRefused(() => fetch(bypass(url)), { http: [http.all("*", () => HttpResponse.text("mocked"))] });
  const atSocket = /^A connection to \S+ was refused.* serve only fetch/;
  await expectRefused(() => viaNode(url, { createConnection: () => connect(port, "127.0.0.1") }), {}, atSocket);
  await expectRefused(() => earlyFetch(url, POST), {}, atSocket);
  expect(seen.connections).toBe(0);
  await earlyFetch(`${url}/warm`).then((response) => response.text());
  await expectRefused(() => earlyFetch(url, POST), {}, atSocket);
  expect(seen.requests).toEqual(["GET /warm"]);
});

test("an allowed proxy is no way to a host that is not allowed", async () => {
  const [proxy, barred] = [await server(), await server()];
  await expectRefused(() => viaNode(proxy.url, { path: `${barred.url}/refund` }), { allowHosts: [proxy.host] });
  expect(proxy.seen.connections).toBe(0);
});

test("a socket's idle timeout runs in virtual time", async () => {
  const { url } = await server();
  const silent = http.get(url, () => delay("infinite"));
  expect(await outcome(() => viaNode(url, { timeout: 8000 }), { http: [silent] })).toMatchObject({
    error: "idle",
    durationMs: 8000,
  });
});

test("GraphQL, forms with files and data URLs work, with no virtual time", async () => {
  const { url } = await server();
  const handlers = [
    http.post(`${url}/upload`, async ({ request }) => new Response((await request.formData()).get("note"))),
    graphql.query("Order", ({ variables }) => HttpResponse.json({ data: variables })),
  ];
  const work = () => {
    const body = new FormData();
    body.set("note", new Blob(["a file"]));
    const query = JSON.stringify({ query: "query Order($id: ID) { order(id: $id) }", variables: { id: 7 } });
    return Promise.all([
      viaFetch(`${url}/upload`, { method: "POST", body }),
      viaFetch(url, { method: "POST", body: query, headers: { "content-type": "application/json" } }),
      viaFetch("data:,inline"),
    ]);
  };
  const { output } = await outcome(() => Promise.race([work(), sleep(1)]), { http: handlers });
  expect(output).toEqual(["a file", '{"data":{"id":7}}', "inline"]);
});

test("under the CLI, a fetch that a module keeps is served, and msw is never loaded by the bench", async () => {
  const { seen, url } = await server();
  const { offbook, query } = project({
    "refund.scenario.ts": `
      import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
      const kept = fetch;
      const refund = tool({ description: "", run: () => kept("${url}/refund").catch(() => "hidden") });
      export default scenario({
        name: "refund", agent: agent({ name: "a", instructions: "", tools: { refund } }),
        caller: script(["go"]), model: scriptedModel({ a: [call("refund"), "done"] }),
      });`,
  });
  const { code, stderr } = await offbook(["run"], { NODE_DEBUG: "esm,module" });
  expect(code).toBe(1);
  expect(stderr).toMatch(/node_modules.zod/);
  expect(stderr).not.toMatch(/node_modules.@?msw/);
  expect(query("SELECT verdict, reason FROM runs")).toEqual([
    { verdict: "error", reason: expect.stringContaining("No handler serves it") },
  ]);
  expect(seen.connections).toBe(0);
});
