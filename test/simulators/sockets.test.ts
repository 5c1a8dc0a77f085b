import { execFile } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { get } from "node:http";
import http2 from "node:http2";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { promisify } from "node:util";
import { Redis } from "ioredis";
import { run } from "offbook";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { callingTool, sleep } from "../support/conversation.ts";
import { countingServer } from "../support/counting-server.ts";
import { startPostgres } from "../support/postgres.ts";
import { project, ROOT } from "../support/project.ts";
import { startRedis } from "../support/redis.ts";

/** The tool hides every error, which must not help it. */
const attempt = (work, allowHosts = []) =>
  run(
    callingTool(
      (ctx) =>
        (async () => work(ctx))().then(
          () => "done",
          () => "hidden",
        ),
      { allowHosts },
    ),
  );

async function expectRefused(work, entry, allowHosts = []) {
  const { verdict, reason } = await attempt(work, allowHosts);
  expect([verdict, reason]).toEqual(["error", expect.stringContaining(`add allowHosts: ["${entry}"] to the scenario`)]);
  await sleep(20);
}

const ask = (socket) => {
  socket.write("hello");
  return once(socket, "data");
};
const askOnce = (socket) => ask(socket).finally(() => socket.destroy());

test.for([
  ["net", ({ port }) => askOnce(connect(port, "127.0.0.1"))],
  ["net inside ctx.io", ({ port }, ctx) => ctx.io(() => askOnce(connect({ port, host: "127.0.0.1" })))],
  ["TLS", ({ port }) => once(connectTls(port, "127.0.0.1"), "secureConnect")],
  [
    "http2",
    ({ host }, ctx) =>
      ctx.io(() =>
        once(
          http2
            .connect(`http://${host}`)
            .on("error", () => {})
            .request(),
          "close",
        ),
      ),
  ],
  ["ws", ({ host }) => once(new WebSocket(`ws://${host}`), "open")],
])("%s reaches a host only if it is allowed", async ([, work]) => {
  const server = await countingServer((socket) => socket.end("no such protocol"));
  await expectRefused((ctx) => work(server, ctx), server.host, ["localhost", `127.0.0.1:${server.port + 1}`]);
  expect(server.seen.connections).toBe(0);
  expect((await attempt((ctx) => work(server, ctx), [server.host])).reason).toBeNull();
  expect(server.seen.connections).toBe(1);
});

test("a connection that nobody awaits, or that is retried for ever, is refused too", async () => {
  const { port, host, seen } = await countingServer();
  await expectRefused(() => void connect(port, "127.0.0.1").on("error", () => {}), host);
  await expectRefused(async () => {
    for (;;) await askOnce(connect(port, "127.0.0.1")).catch(() => {});
  }, host);
  expect(seen.connections).toBe(0);
});

test("a Unix socket is allowed by its path", async () => {
  const path = join(project().folder, "db.sock");
  let connections = 0;
  const server = createServer((socket) => socket.on("error", () => {}).end(`${++connections}`));
  await once(server.listen(path), "listening");
  onTestFinished(() => void server.close());
  await expectRefused(() => askOnce(connect(path)), path, ["localhost", `${path}2`]);
  expect((await attempt(() => askOnce(connect(path)), [path])).reason).toBeNull();
  expect(connections).toBe(1);
  const request = () => once(get({ socketPath: path }), "response").catch(String);
  await expectRefused(request, path, ["localhost"]);
  expect((await attempt(request, [path])).reason).toBeNull();
  expect(connections).toBe(2);
});

test("a datagram is sent only to an allowed host", async () => {
  const [server, client, connected] = [1, 2, 3].map(() => createSocket("udp4"));
  onTestFinished(() => void [server, client, connected].map((socket) => socket.close()));
  const heard = [];
  await once(server.on("message", (message) => heard.push(`${message}`)).bind(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await promisify(connected.connect.bind(connected))(port, "127.0.0.1");
  const host = `127.0.0.1:${port}`;
  await expectRefused(() => client.send("plain", port, "127.0.0.1"), host);
  await expectRefused(() => client.send(Buffer.from("slice"), 0, 2, port), host);
  await expectRefused(() => connected.send("connected"), host);
  await Promise.all([attempt(() => client.send("allowed", port, "127.0.0.1"), [host]), once(server, "message")]);
  expect(heard).toEqual(["allowed"]);
});

test("a run may not write to a connection that the test or another run opened, though the test may", async () => {
  const { port, host, seen } = await countingServer();
  const [ofTest, ended] = [connect(port, "127.0.0.1"), connect(port, "127.0.0.1").on("error", () => {})];
  await ask(ofTest);
  let ofRun;
  const open = () => {
    ofRun = connect(port, "127.0.0.1");
    return ask(ofRun);
  };
  expect((await attempt(open, [host])).reason).toBeNull();
  await expectRefused(() => ask(ofTest), host);
  await expectRefused(() => ask(ofRun), host);
  await expectRefused(() => ended.end("hello"), host);
  expect(seen.text).toBe("hellohello");
});

test("nor may it use an HTTP/2 session or stream that is open", async () => {
  const seen = [];
  const server = http2.createServer((request, response) => {
    seen.push(request.url);
    request.on("data", (data) => seen.push(`${data}`)).on("error", () => {});
    response.write("ok");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const session = http2.connect(`http://${host}`);
  onTestFinished(() => void server.close());
  onTestFinished(() => session.destroy());
  const stream = session.request({ ":path": "/test", ":method": "POST" }).on("error", () => {});
  await once(stream, "data");
  await expectRefused(() => session.request({ ":path": "/run" }), host);
  await expectRefused(() => stream.write("run"), host);
  expect(seen).toEqual(["/test"]);
});

test("the pools of real clients obey each run's list, and do not send again later", async (context) => {
  const [postgres, { url: redisUrl }] = await Promise.all([startPostgres(context), startRedis(context)]);
  const pool = new pg.Pool({ connectionString: postgres.url }).on("error", () => {});
  const [redis, observer] = [1, 2].map(() => new Redis(redisUrl, { retryStrategy: () => 1 }).on("error", () => {}));
  onTestFinished(() => void [redis, observer].map((client) => client.disconnect()));
  await Promise.all([pool.query("create table refunds (id int)"), redis.ping()]);
  for (const [url, work] of [
    [postgres.url, () => pool.query("insert into refunds values (1)")],
    [redisUrl, () => redis.incr("refunds")],
  ]) {
    expect((await attempt(work, [new URL(url).host])).reason).toBeNull();
    await expectRefused(work, new URL(url).host);
  }
  expect([(await pool.query("select * from refunds")).rowCount, await observer.get("refunds")]).toEqual([1, "1"]);
});

test("before the first run: its connections are guarded, its children's pipes are not, and the config counts", async () => {
  const [{ port, seen }, allowed] = [await countingServer(), await countingServer()];
  const { folder } = project({
    "offbook.config.json": JSON.stringify({ allowHosts: [allowed.host] }),
    "main.mjs": `
      import { spawn } from "node:child_process";
      import { once } from "node:events";
      import { connect, createServer } from "node:net";
      import { agent, call, run, script, scriptedModel, tool } from "${ROOT}dist/runner/index.js";
      await once(createServer((socket) => socket.on("data", () => console.log("leaked"))).listen("db.sock"), "listening");
      const [tcp, unix] = [connect(${port}, "127.0.0.1"), connect("db.sock")];
      await Promise.all([once(tcp, "connect"), once(unix, "connect")]);
      const child = spawn("sh", ["-c", "cat <&3 >&3"], { stdio: ["ignore", "ignore", "ignore", "pipe"] });
      const connecting = connect(${port}, "127.0.0.1");
      const ask = (socket) => () => { socket.write("hello"); return once(socket, "data").then(String, String); };
      for (const work of [
        ...[connecting, tcp, unix, child.stdio[3]].map(ask),
        () => ask(connect(${allowed.port}, "127.0.0.1"))(),
        (_, ctx) => ctx.io(() => new Promise((resolve) => { new WebSocket("ws://127.0.0.1:${port}").onerror = resolve; })),
      ]) {
        const desk = agent({ name: "a", instructions: "", tools: { work: tool({ description: "", run: work }) } });
        const { failures } = await run({ name: "a", agent: desk, caller: script(["go"]), model: scriptedModel({ a: [call("work"), "done"] }) });
        console.log(failures[0]?.code ?? "pass");
      }
      process.exit();`,
  });
  const flags = "WebSocket" in globalThis ? [] : ["--experimental-websocket"];
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, "main.mjs"], { cwd: folder });
  const refused = "bench.host-refused";
  expect(stdout.trim().split("\n")).toEqual([refused, refused, refused, "pass", "pass", refused]);
  expect([seen, allowed.seen.text]).toEqual([{ connections: 2, text: "" }, "hello"]);
});
