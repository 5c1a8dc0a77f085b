import { exec, spawn } from "node:child_process";
import { randomBytes, scrypt } from "node:crypto";
import { once } from "node:events";
import { createReadStream, openAsBlob, readFile as readFileWithCallback } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { connect as connectTls, createServer as createTlsServer } from "node:tls";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { Redis } from "ioredis";
import { agent, call, run } from "offbook";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { callingTool, converse, does, sleep } from "../../support/conversation.ts";
import { startPostgres } from "../../support/postgres.ts";
import { startRedis } from "../../support/redis.ts";

const LOOPBACK = { allowHosts: ["127.0.0.1"] };

/** The work must beat a 1 ms timeout, since no virtual time passes while it runs. */
async function expectUnhurried(work, expected) {
  const result = await run(callingTool((ctx) => Promise.race([work(ctx), sleep(1, "overtaken")]), LOOPBACK));
  expect(result.reason).toBeNull();
  expect(result.toolCalls[0]).toMatchObject({ output: expected, durationMs: 0 });
}

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Answers each write slowly, and in two parts. */
const slowEcho = () =>
  createServer((socket) =>
    socket
      .on("error", () => {})
      .on("data", async (data) => {
        await sleep(70);
        socket.write(data);
        await sleep(70);
        socket.write("\n");
      }),
  );

const ask = (socket, question, answers = socket) =>
  new Promise((resolve) => {
    let heard = "";
    answers.on("data", function collect(data) {
      heard += data;
      if (heard.endsWith("\n")) resolve(answers.off("data", collect) && heard.trim());
    });
    socket.write(question);
  });

test.for([
  ["a file", async () => (await readFile(import.meta.filename, "utf8")).slice(0, 6), "import"],
  ["a stream", async () => (await text(createReadStream(import.meta.filename))).slice(0, 6), "import"],
  ["a file, by callback", async () => (await promisify(readFileWithCallback)(import.meta.filename)).length > 0, true],
  ["a file's Blob", async () => (await (await openAsBlob(import.meta.filename)).text()).slice(0, 6), "import"],
  ["its stream", async () => (await text((await openAsBlob(import.meta.filename)).stream())).slice(0, 6), "import"],
  ["a child process", async () => (await promisify(exec)("sleep 0.1; echo hi")).stdout, "hi\n"],
  ["a thread-pool job", async () => (await promisify(scrypt)("a", "b", 8, { p: 4 })).length, 8],
  ["WebCrypto", async () => (await crypto.subtle.digest("SHA-256", new Uint8Array(3e7))).byteLength, 32],
  ["WebAssembly", async () => typeof (await WebAssembly.compile(Buffer.from("\0asm\x01\0\0\0"))), "object"],
  ["compression", async () => (await promisify(gzip)(randomBytes(4e6))).length > 4e6, true],
  ["declared work", (ctx) => ctx.io(() => sleep(80, "done")), "done"],
])("virtual time stands still for %s", ([, work, expected]) => expectUnhurried(work, expected));

test("a connection that runs share is waited for, to the end of each answer", async () => {
  const port = await listening(slowEcho());
  let pooled;
  onTestFinished(() => void pooled.destroy());
  const query = (word) => () => {
    pooled ??= connect(port, "127.0.0.1");
    return ask(pooled, word);
  };
  await expectUnhurried(query("one"), "one");
  await expectUnhurried(query("two"), "two");
});

test("so is a TLS handshake, on a new connection or an open one", async () => {
  // A shared key needs no certificate.
  const psk = Buffer.alloc(32, 1);
  const common = { ciphers: "PSK+HIGH", maxVersion: "TLSv1.2", checkServerIdentity: () => undefined } as const;
  const secure = createTlsServer({ ...common, pskCallback: () => psk }, (socket) => socket.end("secret"));
  const port = await listening(
    createServer({ pauseOnConnect: true }, (socket) => setTimeout(() => secure.emit("connection", socket), 1200)),
  );
  const client = { ...common, pskCallback: () => ({ psk, identity: "test" }) };
  const handshake = async (socket) => {
    await once(socket, "secureConnect");
    return socket.end().encrypted;
  };
  const upgrade = async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    return handshake(connectTls({ ...client, socket }).resume());
  };
  await expectUnhurried(() => handshake(connectTls({ ...client, port, host: "127.0.0.1" }).resume()), true);
  await expectUnhurried(upgrade, true);
});

test("so is a server that speaks first, though the client has set a timer for that", async () => {
  const port = await listening(createServer((socket) => setTimeout(() => socket.end("220 ready"), 80)));
  const greeting = async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    return Promise.race([text(socket), sleep(30_000, "no greeting")]);
  };
  await expectUnhurried(greeting, "220 ready");
});

test("a shared connection's answer to ctx.io arrives in real time, though the run used it before", async () => {
  const socket = connect(await listening(slowEcho()), "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  const later = () => new Promise((resolve) => socket.once("data", () => setTimeout(resolve, 5, "later")).write("two"));
  await expectUnhurried(async (ctx) => (await ask(socket, "one")) && ctx.io(later), "later");
});

test("so is a child process that serves requests and stays alive", async () => {
  let child;
  onTestFinished(() => void child.kill());
  const query = () => {
    child ??= spawn("sh", ["-c", "while read line; do sleep 0.1; echo $line; done"]);
    return ask(child.stdin, "ping\n", child.stdout);
  };
  await expectUnhurried(query, "ping");
  await expectUnhurried(query, "ping");
});

test("so is a fetch, body and all", async () => {
  const port = await listening(
    createHttpServer((_, response) => response.write("a") && setTimeout(() => response.end("b"), 80)),
  );
  await expectUnhurried(async () => (await fetch(`http://127.0.0.1:${port}`)).text(), "ab");
});

/** A proxy for `url` that passes each answer on in parts, with pauses, as a busy machine would. */
async function inParts(url) {
  const target = new URL(url);
  const proxy = createServer({ noDelay: true }, async (client) => {
    const server = connect(Number(new URL(url).port), "127.0.0.1");
    client.on("error", () => {}).pipe(server);
    try {
      for await (const data of server) {
        for (let at = 0; at < data.length; at += 23) await sleep(2, client.write(data.subarray(at, at + 23)));
      }
    } catch {}
    client.end();
  });
  target.port = await listening(proxy);
  return target.href;
}

/** Timers that are set while an answer is on its way look like a reaction to that answer. */
const setTimer = () => clearTimeout(setTimeout(() => {}, 1));
const thenSetTimer = (answer) => answer.finally(setTimer);

test("every answer to pipelined Redis commands is waited for, however it is split", async (context) => {
  const url = await inParts((await startRedis(context)).url);
  const long = "a\r\n:1\r\n".repeat(20);
  for (const protocol of [2, 3]) {
    const commands = async () => {
      const redis = new Redis(url, { protocol });
      const answers = [redis.hset("h", "k", long), redis.get("none"), redis.hgetall("h"), redis.echo(long)];
      return (await Promise.all(answers.map(thenSetTimer)).finally(() => redis.disconnect())).slice(1);
    };
    await expectUnhurried(commands, [null, { k: long }, long]);
  }
});

test("so is every answer on a pool of Postgres connections", async (context) => {
  const connectionString = await inParts((await startPostgres(context)).url);
  const queries = async () => {
    const pool = new pg.Pool({ connectionString, types: { getTypeParser: () => setTimer } });
    const answers = [pool.query("SELECT 1"), pool.query("SELECT generate_series(1, $1::int)", [80])];
    return (await Promise.all(answers.map(thenSetTimer)).finally(() => pool.end())).map(({ rowCount }) => rowCount);
  };
  await expectUnhurried(queries, [1, 80]);
});

test("I/O that never answers is an error that names it", async () => {
  const port = await listening(createServer((socket) => socket.on("error", () => {})));
  let socket;
  onTestFinished(() => void socket.destroy());
  const query = () => {
    socket = connect(port, "127.0.0.1");
    return ask(socket, "hello?");
  };
  const result = await run(callingTool(query, LOOPBACK), { ioLimitMs: 200 });
  expect(result.verdict).toBe("error");
  expect(result.reason).toMatch(/Real I\/O never finished: an answer on a socket/);
});

test("results at one instant are recorded in call order, whichever I/O finished first", async () => {
  const tools = { slow: does((ctx) => ctx.io(() => sleep(60, "slow"))), quick: does(() => "quick") };
  const result = await converse({
    agent: agent({ name: "a", instructions: "", tools }),
    caller: ["go"],
    model: { a: [[call("slow"), call("quick")], "done"] },
  });
  expect(result.events.filter(({ type }) => type === "tool_result").map(({ output }) => output)).toEqual([
    "slow",
    "quick",
  ]);
});
