import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { run } from "offbook";
import { expect, test } from "vitest";
import { callingTool } from "../../support/conversation.ts";
import { countingServer } from "../../support/counting-server.ts";
import { eventually, startOffbook } from "../../support/processes.ts";
import { CLI, project, ROOT } from "../../support/project.ts";
import { startRedis } from "../../support/redis.ts";

/** A scenario file. `send(word)` writes to the server, and `one` makes a scenario whose tool does `work`. */
const file = (port, body) => ({
  "a.scenario.ts": `
    import { exec, execFileSync } from "node:child_process";
    import { promisify } from "node:util";
    import { once } from "node:events";
    import { existsSync, writeFileSync } from "node:fs";
    import { connect } from "node:net";
    import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
    const allowHosts = ["127.0.0.1:${port}"];
    const open = () => connect(${port}, "127.0.0.1");
    const ask = (socket, word) => { socket.write(word); return once(socket, "data").then(String); };
    const send = (word, socket = open()) => ask(socket, word).finally(() => socket.destroy());
    const isFirstTime = (name) => !existsSync(name) && !writeFileSync(name, "");
    const one = (name, work, rest) => scenario({
      name, agent: agent({ name: "a", instructions: "", tools: { work: tool({ description: "", run: (_, ctx) => work(ctx) }) } }),
      caller: script(["go"]), model: scriptedModel({ a: [call("work"), "done"] }, { latencyMs: 100 }), ...rest,
    });
    ${body}`,
});
const configLine = (host) => `put this line in offbook.config.json: "allowHosts": ["${host}"]`;

test("explore and import change no file outside the temporary folder, as a run does", async () => {
  const { offbook, folder } = project({
    "tmp/.keep": "",
    "orders.txt": "kept",
    "agent.ts": `
      import { rm } from "node:fs/promises";
      import { agent, tool } from "offbook";
      export default agent({ name: "a", instructions: "", tools: { work: tool({ description: "", run: () => rm("orders.txt") }) } });`,
    "log.json": JSON.stringify([
      { role: "user", content: "go" },
      { role: "assistant", tool_calls: [{ id: "1", type: "function", function: { name: "work", arguments: "{}" } }] },
      { role: "tool", tool_call_id: "1", content: "Done." },
      { role: "assistant", content: "done" },
    ]),
    ...file(
      1,
      `import fs from "node:fs";
      export default [
        one("overwrites", () => writeFileSync("orders.txt", "")),
        one("retries", async () => { for (;;) try { return await fs.promises.appendFile("orders.txt", "!"); } catch {} }),
        one("streams", () => void fs.createWriteStream("orders.txt").end()),
        one("opens", () => fs.openSync(new URL("orders.txt", import.meta.url), "w")),
        one("moves", () => promisify(fs.rename)("orders.txt", "tmp/orders.txt")),
        one("makes", () => fs.mkdirSync("new/folder", { recursive: true })),
        one("locks", () => fs.promises.chmod("orders.txt", 0)),
        one("ensures", () => fs.mkdirSync(".", { recursive: true })),
        one("reads", () => writeFileSync("tmp/copy.txt", fs.readFileSync(fs.openSync("orders.txt", "r")))),
      ];`,
    ),
  });
  const env = { TMPDIR: join(folder, "tmp") };
  const text = (name) => readFileSync(join(folder, name), "utf8");
  const { skipped } = JSON.parse((await offbook(["explore", "--runs", "10", "--json", "--workers", "1"], env)).stdout);
  expect(skipped.map(({ scenario }) => scenario)).toEqual(
    "overwrites retries streams opens moves makes locks".split(" "),
  );
  const imported = await offbook(["import", "log.json", "--agent", "./agent.ts"], env);
  for (const message of [skipped[0].reason, imported.stdout + imported.stderr])
    expect(message).toContain("a write to a file (orders.txt)");
  expect([text("orders.txt"), text("tmp/copy.txt")]).toEqual(["kept", "kept"]);
  await offbook(["run", "-t", "overwrites"], env);
  expect(text("orders.txt")).toBe("");
});

test("explore stops every run before its first side effect, unless it is told to repeat them", async () => {
  const { port, host, seen } = await countingServer();
  const { offbook } = project(
    file(
      port,
      `const slowly = (ctx) => new Promise((resolve) => setTimeout(resolve, 500)).then(() => ctx.signal.aborted && send("h"));
      export default [
        one("socket", () => send("s").catch(() => {}), { allowHosts }),
        one("fetch", () => fetch("http://${host}").catch(() => {}), { allowHosts }),
        one("program", () => execFileSync("true", ["secret"])),
        one("retried", async () => { for (;;) try { return await promisify(exec)("true secret"); } catch {} }),
        one("on a hang-up", slowly, { allowHosts }),
        one("in its check", () => 1, { allowHosts, check: () => send("c") }),
        one("exits on a hang-up", (ctx) => new Promise((resolve) => setTimeout(resolve, 500)).then(() => ctx.signal.aborted && process.exit(3)), { allowHosts, check: () => send("c") }),
      ];`,
    ),
  );
  const { stdout, stderr } = await offbook(["explore", "--runs", "40", "--json", "--workers", "1"]);
  const { skipped, scenarios, findings } = JSON.parse(stdout);
  expect(seen.connections).toBe(0);
  expect(
    skipped.map(({ scenario, reason }) => [scenario, /reached (.*), so.*--repeat-side-effects/.exec(reason)[1]]),
  ).toEqual([
    ["socket", host],
    ["fetch", host],
    ["program", "a child process (true)"],
    ["retried", "a child process (sh)"],
  ]);
  expect(scenarios.slice(0, 2).map((each) => [each.reason, each.stoppedAtSideEffect.runs > 0])).toEqual([
    [null, true],
    [null, false],
  ]);
  expect(findings.map(({ scenario }) => scenario)).toEqual(["exits on a hang-up"]);
  expect(stderr).toMatch(/Skipped {2}socket.*runs? cut short.*\(4 skipped\)/s);

  const told = project(file(port, `export default one("socket", () => send("s"), { allowHosts });`));
  expect((await told.offbook(["explore", "--runs", "10", "--repeat-side-effects"])).code).toBe(0);
  expect(seen.text.length).toBeGreaterThan(2);
});

test("a perturbed scenario has its side effect once, and does not pass on a script that may not fit", async () => {
  const { port, host, seen } = await countingServer();
  const send = () => {
    const socket = connect(port, "127.0.0.1");
    socket.write("x");
    return once(socket, "data").then(() => void socket.destroy());
  };
  const perturbed = (perturbation, options?) =>
    run(callingTool(send, { allowHosts: [host], perturb: [perturbation] }), options);
  expect((await perturbed({ tool: "work", lateMs: 1000 })).reason).toBeNull();
  expect(seen.text).toBe("x");
  const interruption = { caller: "interrupts", on: { event: "tool_result", of: "work" }, afterMs: 0 };
  expect((await perturbed(interruption)).failures.at(-1).message).toContain("repeatSideEffects");
  expect(seen.text).toBe("xx");
  expect((await perturbed(interruption, { repeatSideEffects: true })).reason).toBeNull();
  expect(seen.text).toBe("xxxx");
});

test("after a crash, only the runs that had no side effect are tried again", async () => {
  const { port, host, seen } = await countingServer();
  const files = file(
    port,
    `export default [
      one("a", () => send("a"), { allowHosts }),
      one("b", () => isFirstTime("b") ? process.exit(3) : send("b"), { allowHosts }),
      one("c", () => send("c"), { allowHosts }),
    ];`,
  );
  const mild = project(files);
  expect((await mild.offbook(["run", "--workers", "1"])).code).toBe(0);
  expect(seen.text).toBe("abc");

  const late = {
    "a.scenario.ts": files["a.scenario.ts"].replace(
      /isFirstTime\("b"\).*"b"\)/,
      'send("b").then(() => isFirstTime("b") && process.exit(3))',
    ),
  };
  const { offbook, query } = project(late);
  expect((await offbook(["run", "--workers", "1"])).code).toBe(1);
  expect(query("SELECT scenario, reason FROM runs WHERE verdict <> 'pass'")).toEqual([
    {
      scenario: "b",
      reason: expect.stringContaining(`already reached ${host} when its worker exited the process with code 3`),
    },
  ]);
  expect(seen.text).toBe("abcabc");
  expect((await project(late).offbook(["run", "--workers", "1", "--repeat-side-effects"])).code).toBe(0);
  expect(seen.text).toBe("abcabcabbc");
});

test("nor does the queue deliver again a run that had one", async (context) => {
  const { url } = await startRedis(context);
  const { port, seen } = await countingServer((socket) => seen.text.endsWith("b") || socket.write("ok"));
  const { folder, query } = project(
    file(port, `export default ["a", "b", "c"].map((name) => one(name, () => send(name), { allowHosts }));`),
  );
  const startWorker = () => startOffbook(folder, ["worker", "--queue", url, "--workers", "1", "--once"]);
  const [first, dispatcher] = [startWorker(), startOffbook(folder, ["run", "--queue", url, "--in-process"])];
  await eventually(() => seen.text === "ab");
  first.child.kill("SIGKILL");
  startWorker();
  expect((await dispatcher.ended).code).toBe(1);
  expect(query("SELECT scenario, reason FROM runs WHERE verdict <> 'pass'")).toEqual([
    { scenario: "b", reason: expect.stringContaining("was not tried again") },
  ]);
  expect(seen.text).toBe("abc");
});

const AT_LOAD = 'const socket = open(); const work = () => ask(socket, "x");';
const AWAITED = 'await send("x"); const work = () => 1;';

test.for([
  ["a connection at load, on the scenario's list", AT_LOAD, "scenario", 0],
  ["a connection at load, on no list", AT_LOAD, "", 2],
  ["a top-level await, on the config's list", AWAITED, "config", 0],
  ["a top-level await, on the scenario's list", AWAITED, "scenario", 2],
])("%s", async ([, code, list, exitCode]) => {
  const { port, host, seen } = await countingServer();
  const { offbook } = project({
    ...file(port, `${code} export default one("a", work, ${list === "scenario" ? "{ allowHosts }" : "{}"});`),
    ...(list === "config" && { "offbook.config.json": JSON.stringify({ allowHosts: [host] }) }),
  });
  const result = await offbook(["run"]);
  expect(result).toMatchObject({ code: exitCode, stderr: exitCode ? expect.stringContaining(configLine(host)) : "" });
  expect(seen.connections > 0).toBe(exitCode === 0);
});

test("explore skips a scenario whose module connects as it loads", async () => {
  const { port, seen } = await countingServer();
  const { offbook } = project(file(port, `${AT_LOAD} export default one("a", work, { allowHosts });`));
  expect(await offbook(["explore"])).toMatchObject({ code: 2, stdout: expect.stringContaining("Skipped  a") });
  expect(seen.text).toBe("");
});

test("explore holds back what its runs leave to a timer that belongs to no run", async () => {
  const { port, host, seen } = await countingServer();
  const { offbook } = project({
    "offbook.config.json": JSON.stringify({ allowHosts: [host] }),
    ...file(
      port,
      `const outbox = await (globalThis[Symbol.for("outbox")] ??= (async () => {
        const [socket, outbox] = [open(), []];
        await ask(socket, "hello");
        setInterval(() => outbox.splice(0).map(() => [socket.write("x"), send("y")]), 1);
        return outbox;
      })());
      export default one("a", (ctx) => ctx.io(() => new Promise((done) => setTimeout(done, 5, outbox.push(1)))));`,
    ),
  });
  expect((await offbook(["explore", "--runs", "20"])).code).toBe(0);
  expect(seen).toEqual({ connections: 1, text: "hello" });
});

test("a run that is done again, because large data changed, has its side effect once and with fresh data", async () => {
  const { port, seen } = await countingServer();
  const { offbook, folder } = project(
    file(
      port,
      `const rows = Array.from({ length: 3000 }, () => ({ stock: { left: 5 } }));
      const sell = () => String(--rows[2999].stock.left);
      export default [
        one("quiet", sell),
        one("program", () => execFileSync("sh", ["-c", "echo " + sell() + " >> sold.txt"]), { trials: 2 }),
        one("socket", () => send(sell()), { allowHosts, trials: 2 }),
      ];`,
    ),
  );
  expect((await offbook(["run", "--workers", "1"])).code).toBe(0);
  expect([readFileSync(join(folder, "sold.txt"), "utf8"), seen.text]).toEqual(["4\n4\n", "44"]);
});

test("a module that a tool imports loads in that run: once, with its handlers and its hosts", async () => {
  const { port, host, seen } = await countingServer((socket) => socket.end("HTTP/1.1 200 OK\r\n\r\nreal"));
  const { offbook, query, folder } = project({
    "plain.ts": 'import { appendFileSync } from "node:fs"; appendFileSync("loads.txt", "x");',
    "lazy.ts": `import "./plain.ts"; export default await fetch("http://${host}/lazy").then((response) => response.text());`,
    ...file(
      port,
      `import { http } from "msw";
      const work = async () => (await import("./lazy.ts")).default;
      const giving = (output) => ({ expect: { calls: { name: "work", output } } });
      export default [
        one("served", work, { http: [http.get("*", () => new Response("mock"))], trials: 2, ...giving("mock") }),
        one("refused", work),
        one("allowed", work, { allowHosts, ...giving("real") }),
      ];`,
    ),
  });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  await offbook(["run", "--workers", "1"]);
  expect(query("SELECT scenario FROM runs WHERE verdict <> 'pass'")).toEqual([{ scenario: "refused" }]);
  expect(seen.text.match(/GET/g)).toHaveLength(1);
  expect(readFileSync(join(folder, "loads.txt"), "utf8")).toBe("x");
});

test("a package's timer that belongs to no run is refused, and the exit code shows it", async () => {
  const { port, host, seen } = await countingServer();
  const { offbook, folder } = project({
    "node_modules/outbox/index.js": `
      const waiting = [];
      setInterval(() => waiting.splice(0).map((done) => fetch("http://${host}").catch(done)), 5);
      exports.flush = () => new Promise((done) => waiting.push(done));`,
    ...file(
      port,
      `import { flush } from "outbox";
      // With the command stopped meanwhile, it reads the refusal and the run's result together.
      const flushUnheard = async () => {
        process.kill(process.ppid, "SIGSTOP");
        await flush();
        setTimeout(() => process.kill(process.ppid, "SIGCONT"), 200);
      };
      const a = one("a", (ctx) => ctx.io(process.env.STOP_COMMAND ? flushUnheard : flush).then(() => 1));
      export const { agent: desk, model } = a;
      export default a;`,
    ),
  });
  const refusal = expect.stringContaining(configLine(host));
  expect(await offbook(["run"], { STOP_COMMAND: "1" })).toMatchObject({ code: 2, stderr: refusal });
  expect(await offbook(["run", "--in-process"])).toMatchObject({ code: 2, stderr: refusal });
  const chat = await new Promise((resolve) => {
    const args = [CLI, "chat", "./a.scenario.ts#desk"];
    execFile(process.execPath, args, { cwd: folder }, (error, _, stderr) => resolve([error?.code, stderr])).stdin.end(
      "go\n",
    );
  });
  expect(chat).toEqual([1, refusal]);
  expect(seen.connections).toBe(0);
});
