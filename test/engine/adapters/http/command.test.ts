import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { call, faultyModel, httpAgent, run, scenario, script, scriptedModel } from "offbook";
import { expect, onTestFinished, test, vi } from "vitest";
import { dialogue, moves } from "../../../support/conversation.ts";
import { countingServer } from "../../../support/counting-server.ts";
import { eventually, startOffbook } from "../../../support/processes.ts";
import { project, ROOT } from "../../../support/project.ts";
import { serveProvider } from "../../../support/provider.mjs";

const SERVER = join(ROOT, "test/support/agent-server.mjs");
const command = [process.execPath, SERVER];
const hello = scriptedModel({ app: ["Hello."] });

const talk = (words, options = {}, rest = {}) =>
  run(scenario({ name: "test", agent: httpAgent({ command, ...options }), caller: script([words]), ...rest }));

/** A zombie has ended, and only waits for its parent. */
function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc/self") || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

/** The server writes its own id and its child's to `file`. */
const serverAndChildEnd = (file) =>
  eventually(() => !readFileSync(file, "utf8").split(" ").map(Number).some(isRunning));

test("the server's requests are scripted and priced, with a variant applied once", async () => {
  const model = scriptedModel(({ instructions, settings }) => `${instructions} ${settings.model}`, { latencyMs: 400 });
  const variant = { instructions: { desk: (own) => `${own} Be brief.` }, models: { desk: "gpt-4.1-mini" } };
  const result = await talk("asks", { name: "desk", latencyMs: 50 }, { model, ...variant });
  expect(result.failures).toEqual([]);
  expect(dialogue(result).at(-1)).toBe("desk: Desk. Be brief. gpt-4.1-mini");
  expect(result.state).toEqual({ instructions: {} });
  expect(result.turns[0].latencyMs).toBe(450);
  expect(result.spend.agents.desk.costUsd).toBeGreaterThan(0);
});

test("a client that leaves the version to Anthropic's base URL has its request addressed as it is alone", async () => {
  const env = { ANTHROPIC_BASE_URL: "https://api.anthropic.com" };
  const result = await talk("omitsVersion", { env }, { model: scriptedModel(({ wire }) => wire.call.url.pathname) });
  expect(dialogue(result).at(-1)).toBe("app: /v1/messages");
});

test("the server never has Offbook's key, which its requests to the endpoint are given", async () => {
  vi.stubEnv("OPENAI_API_KEY", "sk-test-87654321");
  onTestFinished(() => vi.unstubAllEnvs());
  const sent = [];
  const model = scriptedModel(({ wire }) => `${sent.push(wire.headers.get("authorization"), wire.call.url.search)}`);
  const { state } = await talk("authorises", {}, { model });
  expect([state.key, ...sent]).toEqual([
    "offbook-withheld-OPENAI_API_KEY",
    "Bearer sk-test-87654321",
    "?key=sk-test-87654321",
  ]);
});

test("parallel requests begin at one instant, whatever their order and the work between them", async () => {
  const model = scriptedModel({ desk: ["Hm."], expert: ["One.", "Two."] }, { latencyMs: { minMs: 100, maxMs: 900 } });
  const gather = (env) => talk("gathers", { agents: { desk: "Desk", expert: "Expert" }, env }, { model });
  // Only Linux shows that a server is computing.
  const SPIN_MS = process.platform === "linux" ? 200 : 0;
  const [one, other] = [await gather({ ORDER: "a,b", SPIN_MS: 0 }), await gather({ ORDER: "b,a", SPIN_MS })];
  const [, first, second] = one.events.filter(({ type }) => type === "model_request");
  expect(second.atMs).toBe(first.atMs);
  expect(dialogue(one).at(-1)).toMatch(/One. Two.$/);
  expect(other.digest).toBe(one.digest);
});

test("what the server reports is counted once, and a stack that the wire does not bear out is uncertain", async () => {
  const rest = { model: scriptedModel({ "*": [call("find"), "Done."] }), expect: { reaches: ["desk"] } };
  const result = await talk("reports", { agents: { desk: "Desk", claims: "Claims" } }, rest);
  expect(result.failures).toEqual([]);
  expect(result.toolCalls.map(({ name }) => name)).toEqual(["find", "audit"]);
  expect(moves(result)).toEqual(["start desk", "handoff claims", "end"]);
  expect(result.spend.agents.claims).toMatchObject({ calls: 1, inputTokens: expect.toSatisfy((n) => n < 1000) });

  const merged = await talk("reports", { agents: { desk: /Desk|Claims/ } }, rest);
  expect(merged.failures).toMatchObject([
    { code: "bench.stack-uncertain", message: expect.stringContaining("reported claims") },
  ]);
});

test("a request that the server withdraws is cancelled then", async () => {
  const slowly = (latencyMs) => scriptedModel(() => "Hello.", { latencyMs });
  const rest = { model: slowly(100), models: { expert: slowly(900) } };
  const { events } = await talk("withdraws", { agents: { desk: "Desk", expert: "Expert" } }, rest);
  expect(events.filter(({ cancelled }) => cancelled)).toMatchObject([{ type: "model_response", atMs: 100 }]);
});

test("an embedding is recorded from the provider that an alias named, and replayed", async () => {
  const provider = await serveProvider(() => ({
    contentType: "application/json",
    body: { data: [{ embedding: [7] }] },
  }));
  onTestFinished(provider.stop);
  const env = { OPENAI_BASE_URL: "", OPENAI_API_BASE: provider.baseURL };
  const given = scenario({ name: "test", agent: httpAgent({ command, env }), caller: script(["embeds"]) });
  const tapeDir = project().folder;
  for (const tapes of ["record", "replay"])
    expect(dialogue(await run(given, { tapes, tapeDir })).at(-1)).toBe("app: 7");
  expect(provider.requests).toHaveLength(1);
});

test("faults reach the server as HTTP", async () => {
  const faults = [
    { error: "429 Too Many Requests", on: 1 },
    { cut: true, on: 2 },
  ];
  const model = faultyModel(
    scriptedModel(() => "Hello there."),
    faults,
  );
  expect(dialogue(await talk("retries", {}, { model })).at(-1)).toBe("app: 429,cut,200");
});

test("a server that gives up on a model that was made to fail has no finding", async () => {
  const given = scenario({
    name: "test",
    agent: httpAgent({ command }),
    caller: script(["asks"]),
    model: hello,
    perturb: [{ model: "app", nth: 1, fails: "once" }],
  });
  const { failures, events } = await run(given, { repeatSideEffects: true });
  expect(events.find(({ type }) => type === "error").message).toMatch(/^HTTP 500.*its model had failed: 503/);
  expect(failures).toEqual([]);
});

test("the endpoint serves only its own run's URL, and no shell touches the command", async () => {
  const args = ["$HOME; *", "--port=$PORT"];
  const env = { OPENAI_API_KEY: "", ANTHROPIC_API_KEY: "mine", NO_PROXY: "shop", no_proxy: "" };
  const probe = (earlier) =>
    talk("probes", { command: [...command, ...args], env }, { model: hello, state: () => ({ earlier }) });
  const earlier = (await probe()).state.env.OPENAI_BASE_URL;
  const { state, failures } = await probe(earlier);
  expect(failures).toEqual([]);
  expect(state.statuses).toEqual([404, 404, 404]);
  expect(state.args).toEqual(["$HOME; *", `--port=${state.env.PORT}`]);
  const loopback = expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\/\w{32}\//);
  expect(state.env).toMatchObject({
    ANTHROPIC_BASE_URL: loopback,
    GOOGLE_GEMINI_BASE_URL: loopback,
    OPENAI_API_KEY: expect.stringMatching(/./),
    ANTHROPIC_API_KEY: "mine",
    NO_PROXY: "shop,127.0.0.1",
  });
});

test("a server's client that follows the proxy variables reaches only allowed hosts", async () => {
  const { port, seen } = await countingServer();
  const state = () => ({ url: `http://localhost:${port}/refund` });
  const refused = await talk("fetches", {}, { state });
  expect(refused.failures).toMatchObject([{ code: "bench.host-refused" }]);
  expect(refused.reason).toContain(`allowHosts: ["localhost:${port}"]`);
  expect(seen.connections).toBe(0);
  const allowed = await talk("fetches", {}, { state, allowHosts: [`localhost:${port}`] });
  expect([allowed.failures, seen.connections]).toEqual([[], 1]);
});

test("a server that asks no model through Offbook satisfies no neverCalls", async () => {
  const result = await talk("ignores", {}, { expect: { neverCalls: ["refund"] } });
  expect(result.failures).toMatchObject([
    { code: "bench.adapter", message: expect.stringContaining("asked no model") },
  ]);
});

test.for([
  ["answers", "asks", {}, "pass"],
  ["outlasts its script", "gathers", { env: { ORDER: "a,b" } }, "fail"],
  ["answers 500", "throws", {}, "fail", /HTTP 500: Internal Server Error\n.*TypeError: Cannot read/s],
  ["exits in a turn", "exits", {}, "error", /It exited with code 3\./],
  ["exits at the start", "asks", { env: { START: "exits" } }, "error", /It exited with code 2\./],
  ["never listens", "asks", { env: { START: "elsewhere" }, timeoutMs: 2000 }, "error", /did not listen within 2000/],
  ["never answers", "hangs", { timeoutMs: 2000 }, "error", /neither answered nor asked a model for 2000/],
])("a server that %s is ended with its child", async ([, words, options, verdict, problem]) => {
  const PID_FILE = join(project().folder, "pids");
  const env = { ...options.env, PID_FILE, SHOP_KEY: "f00d4c0ffee9" };
  const result = await talk(words, { ...options, env }, { model: hello });
  expect(result.verdict).toBe(verdict);
  if (problem) {
    expect(result.failures[0].message).toMatch(problem);
    expect(result.failures[0].message).toContain("starting with [redacted:SHOP_KEY]");
    expect(result.eventsJson).not.toContain("starting with");
  }
  await serverAndChildEnd(PID_FILE);
});

test.for([
  [{ command: "no-such-program --key abc" }, /\(no-such-program\).*no-such-program was not found/],
  [{ cwd: "no-such-folder" }, /there is no folder .*no-such-folder/],
  [{ env: { OPENAI_BASE_URL: "localhost" } }, /OPENAI_BASE_URL is not an http or https URL/],
])("a server that cannot start is an error: %j", async ([options, message]) => {
  const { failures } = await talk("asks", options);
  expect(failures).toMatchObject([{ code: "bench.adapter", message: expect.stringMatching(message) }]);
});

test.for([
  [{ command: "cd agent && python server.py" }, "No shell runs it"],
  [{ command: "MODE=test python server.py" }, "No shell runs it"],
  [{ command: [] }, "must begin with a program"],
  [{ command, url: "http://localhost:8000/turn" }, "it is a path"],
  [{ command, env: { PORT: 8000 } }, "Offbook sets PORT"],
])("%j is refused", ([options, message]) => {
  expect(() => httpAgent(options)).toThrow(message);
});

const scenarioFile = (words, more = {}) =>
  JSON.stringify({
    name: words,
    agent: { command, env: { PID_FILE: "pids" } },
    caller: [words],
    model: { app: ["Hello."] },
    ...more,
  });

test("a command runs from its scenario's folder, and is explored only with a budget", async () => {
  const { offbook, folder } = project({
    "data/a.scenario.yaml": scenarioFile("asks"),
    "code/b.scenario.js": `import { httpAgent, scenario, script, scriptedModel } from "offbook";
      export default scenario({
        name: "b", agent: httpAgent({ command: ${JSON.stringify(command)}, cwd: "server" }),
        caller: script(["probes"]), model: scriptedModel({ app: ["Hello."] }),
        check: ({ state }) => state.cwd.endsWith("/code/server"),
      });`,
    "code/server/empty": "",
  });
  const pids = join(realpathSync(folder), "data/pids");
  expect(await offbook(["explore", "data"])).toMatchObject({ code: 2, stdout: expect.stringContaining("--runs") });
  expect(existsSync(pids)).toBe(false);
  expect(await offbook(["run"])).toMatchObject({ code: 0, stdout: expect.stringContaining("2 passed") });
  await serverAndChildEnd(pids);
  expect(await offbook(["explore", "data", "--runs", "10"])).toMatchObject({ code: 0 });
});

test.for(["hangs", "killsWorker"])("a server that %s does not outlive the command", async (words) => {
  const { folder } = project({ "a.scenario.yaml": scenarioFile(words) });
  const pids = join(folder, "pids");
  const { child, ended } = startOffbook(folder, ["run"]);
  if (words === "hangs") await eventually(() => readFileSync(pids, "utf8")).then(() => child.kill("SIGINT"));
  const { code, output } = await ended;
  if (words === "hangs") expect(code).toBe(130);
  else expect(output).toContain("the agent's server (node)");
  await serverAndChildEnd(pids);
});
