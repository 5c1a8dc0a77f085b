import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { agent, judge, run, script, tool } from "offbook";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { dialogue, does } from "../support/conversation.ts";
import { chat, filesIn, provider, tapesIn } from "../support/live.ts";
import { startOffbook } from "../support/processes.ts";
import { project } from "../support/project.ts";
import { refusal } from "../support/provider.mjs";
import { startRedis } from "../support/redis.ts";

const POLICY =
  "You work for a shop that sells garden tools. Always be polite to the caller, and never promise a refund.";

/** A provider whose every answer is different, and runs that keep their tapes in one folder. */
async function studio(answer = (_, index) => `Answer ${index}.`) {
  const server = await provider(answer);
  const tapeDir = project().folder;
  const play = (options = {}, { instructions = POLICY, tools, lines = ["One", "Two"], ...rest } = {}) =>
    run(chat(server.model, { agent: agent({ name: "a", instructions, tools }), caller: script(lines), ...rest }), {
      tapeDir,
      ...options,
    });
  return {
    server,
    play,
    tapeDir,
    tape: () => tapesIn(tapeDir)[0],
    text: () =>
      tapesIn(tapeDir)
        .map((path) => readFileSync(path, "utf8"))
        .join(""),
  };
}

const RECORD = { tapes: "record" };

describe("replay", () => {
  test("is the default, and calls no provider", async () => {
    const { server, play, tapeDir } = await studio();
    const result = await play();
    expect(result).toMatchObject({
      verdict: "error",
      reason: expect.stringMatching(/Nothing is recorded.*OFFBOOK_TAPES=record/),
    });
    expect(result.failures[0].code).toBe("bench.tape-miss");
    expect([server.requests, filesIn(tapeDir)]).toEqual([[], []]);
  });

  test("keeps the order of parallel calls, whichever the provider finished first", async () => {
    const helper = agent({ name: "helper", instructions: "Look it up." });
    const tools = { ask: does((ctx) => Promise.all(["x", "x", "y"].map((brief) => ctx.spawn(helper, brief)))) };
    const { server, play } = await studio((_, index) =>
      index === 0 ? { calls: [["ask"]] } : { text: `Answer ${index}.`, delayMs: Math.max(0, 200 - 50 * index) },
    );
    const recorded = await play(RECORD, { tools });
    server.stop();
    expect(server.peak).toBe(3);
    expect(new Set(recorded.toolCalls[0].output).size).toBe(3);
    expect((await play({}, { tools })).eventsJson).toBe(recorded.eventsJson);
  });

  test("interrupts a call just as the recording did", async () => {
    const { play } = await studio((_, index) => ({ text: `Answer ${index}.`, delayMs: 50 }));
    const lines = ["One", { say: "Two", atMs: 20 }];
    const recorded = await play(RECORD, { lines });
    expect(dialogue(recorded)).toEqual(["caller: One", "caller: Two", "a: Answer 1."]);
    expect((await play({}, { lines })).digest).toBe(recorded.digest);
  });

  test("gives each trial a sample of its own, which its variants share", async () => {
    const { play } = await studio();
    const keys = [{ trial: 1 }, { trial: 2 }, { trial: 1, variant: "b" }, { trial: 1, variant: "B" }];
    const all = async (options) => {
      const said = [];
      for (const key of keys)
        said.push((await play({ ...options, ...key }, { variants: { a: {}, b: {}, B: {} } })).messages[1].text);
      return said;
    };
    const recorded = await all(RECORD);
    expect(new Set(recorded).size).toBe(2);
    expect(await all({})).toEqual(recorded);
  });
});

describe("a miss", () => {
  const missOf = async (before, after) => {
    const { play } = await studio((_, index) => (index === 0 && before.tools ? { calls: [["work"]] } : "Fine."));
    await play(RECORD, before);
    const { verdict, failures } = await play({}, after);
    expect(verdict).toBe("error");
    return failures[0].message;
  };

  test("shows the word of the instructions that changed", async () => {
    expect(await missOf({}, { instructions: POLICY.replace("polite", "curt") })).toContain(
      [
        "The instructions differ:",
        "  recorded  …that sells garden tools. Always be polite to the caller, and never promise …",
        "  now       …that sells garden tools. Always be curt to the caller, and never promise …",
      ].join("\n"),
    );
  });

  test.for([
    ["a caller's words", {}, { lines: ["One", "Too"] }, /Message 3 differs:\n.*user: Two\n.*user: Too\nTape/],
    ["a turn more", {}, { lines: ["One", "Two", "Three"] }, /no more answers/],
    ["a new tool", {}, { tools: { work: does(() => 1) } }, /The tools differ:\n.*\(none\)\n.*work\nTape/],
    [
      "a tool's result",
      { tools: { work: does(() => ({ price: 10 })) } },
      { tools: { work: does(() => ({ price: 12 })) } },
      /Message 3 differs:\n.*"price":10}\n.*"price":12}\nTape/,
    ],
    [
      "a tool's description",
      { tools: { work: does(() => 1) } },
      { tools: { work: tool({ description: "A gadget.", run: () => 1 }) } },
      /The tool work differs:\n.*A tool\..*\n.*A gadget\./,
    ],
  ])("shows %s", async ([, before, after, message]) => {
    expect(await missOf(before, after)).toMatch(message);
  });

  test("follows from other settings", async () => {
    const { play } = await studio();
    await play(RECORD);
    const { model } = await provider(() => "", { temperature: 1 });
    expect((await play({}, { model })).reason).toMatch(/The settings differ.*"temperature":1/);
  });
});

describe("recording", () => {
  test("keeps what it paid for when it is cut short, and then fills in the rest", async () => {
    const { server, play } = await studio((_, index) => (index === 1 ? refusal(401, "No") : `Answer ${index}.`));
    const broken = await play(RECORD);
    expect([broken.verdict, broken.failures[0].code]).toEqual(["error", "bench.live-model"]);
    expect(dialogue(await play(RECORD))).toEqual(["caller: One", "a: Answer 0.", "caller: Two", "a: Answer 2."]);
    expect(server.requests).toHaveLength(3);
  });

  test("goes on after a write that was cut off", async () => {
    const { play, tape, text } = await studio();
    await play(RECORD);
    writeFileSync(tape(), text().slice(0, -40));
    const mended = await play(RECORD);
    expect(mended.messages[1].text).toBe("Answer 0.");
    expect((await play()).digest).toBe(mended.digest);
  });

  test("afresh replaces the tape, unless the provider fails", async () => {
    const { play, text } = await studio((_, index) => (index === 2 ? refusal(401, "No") : `Answer ${index}.`));
    await play(RECORD);
    const before = text();
    await play({ tapes: "rerecord" });
    expect(text()).toBe(before);
    const fresh = await play({ tapes: "rerecord" });
    expect(text()).not.toMatch(/Answer [01]/);
    expect((await play()).digest).toBe(fresh.digest);
  });

  test("pruning removes what a whole run did not use, and nothing after a miss", async () => {
    const { play, text } = await studio();
    await play(RECORD);
    const recorded = await play(RECORD, { instructions: "New." });
    await play({ prune: true }, { instructions: "Newer." });
    expect(text()).toContain(POLICY);
    await play({ prune: true }, { instructions: "New." });
    expect(text()).not.toMatch(/garden|Answer [01]/);
    expect((await play({}, { instructions: "New." })).digest).toBe(recorded.digest);
  });

  test("pruning keeps the calls of another seed, and of a judge that an assertion kept from running", async () => {
    const { play, text } = await studio();
    const instructions = () => `Draw ${Math.random()}.`;
    await play(RECORD, { instructions });
    await play({ ...RECORD, seed: 2 }, { instructions: "Stale." });
    await play({ ...RECORD, seed: 2 }, { instructions });
    await play({ prune: true }, { instructions });
    expect((await play({ prune: true, seed: 2 }, { instructions })).verdict).toBe("pass");
    expect(text()).not.toContain("Stale.");

    const { model } = await provider(() => '{"evidence": ["One"], "reason": "It is.", "verdict": "pass"}');
    const check = judge({ criteria: "It is polite.", model });
    await play(RECORD, { instructions, check });
    await play({ prune: true }, { instructions, check: () => false });
    expect((await play({}, { instructions, check })).verdict).toBe("pass");
    await play({ prune: true }, { instructions });
    expect(text()).not.toContain("It is polite.");
  });

  test("grows a tape in step with the conversation", async () => {
    const sizeOf = async (turns) => {
      const { play, tape } = await studio();
      await play(RECORD, { lines: Array(turns).fill("And then?") });
      return statSync(tape()).size;
    };
    expect((await sizeOf(80)) / (await sizeOf(20))).toBeLessThan(4.1);
  });

  test("is asked for through the environment under a test runner", async () => {
    const { play } = await studio();
    onTestFinished(() => vi.unstubAllEnvs());
    vi.stubEnv("OFFBOOK_TAPES", "record");
    expect((await play()).verdict).toBe("pass");
    vi.stubEnv("OFFBOOK_TAPES", "yes");
    await expect(play()).rejects.toThrow(/OFFBOOK_TAPES is "yes"/);
  });
});

describe("a tape's file", () => {
  test("holds no credential from a provider's options, though they are part of the key", async () => {
    const { play, text } = await studio();
    const modelWith = async (token) => (await provider(() => "Hi.", { providerOptions: { acme: { token } } })).model;
    await play(RECORD, { model: await modelWith("first-token") });
    expect(text()).not.toContain("first-token");
    expect((await play({}, { model: await modelWith("first-token") })).verdict).toBe("pass");
    expect((await play({}, { model: await modelWith("second-token") })).reason).toMatch(/The settings differ/);
  });

  test("may have a BOM, CRLF and blank lines", async () => {
    const { play, tape, text } = await studio();
    const recorded = await play(RECORD);
    writeFileSync(tape(), `\ufeff${text().replaceAll("\n", "\r\n\r\n")}`);
    expect((await play()).digest).toBe(recorded.digest);
  });

  test.for([
    ["half a line", /line 8: it is not JSON/],
    ['{"offbookTape":3}', /has format 3, and this Offbook reads up to 2/],
    [
      '{"id":"a","request":{"agent":"a","model":"m","instructions":"b"},"response":{}}',
      /line 8, at response.latencyMs/,
    ],
  ])("is refused, and left alone, with the line %s", async ([line, message]) => {
    const { play, tape, text } = await studio();
    await play(RECORD);
    appendFileSync(tape(), `${line}\n`);
    const before = text();
    expect((await play({ tapes: "rerecord" })).reason).toMatch(message);
    expect(text()).toBe(before);
  });
});

describe("offbook run", () => {
  const KEY = "key-0123456789abcdef";
  const suite = (baseURL, { word = "polite", model = "gpt-4.1" } = {}) => ({
    "shop/agent.ts": `import { agent } from "offbook";
      export default agent({ name: "shop", instructions: "Be ${word} to the caller." });`,
    "shop/shop.scenario.yaml": `
      name: asks twice
      agent: ./agent.ts
      caller: [One, Two]
      model: { baseURL: "${baseURL}", model: ${model}, apiKeyEnv: SHOP_KEY }`,
  });

  test("records across workers, replays with the server gone, and names a changed word", async () => {
    const keys = new Set();
    const server = await provider((_, index, { authorization }) => {
      keys.add(authorization);
      return { text: `Answer ${index}.`, delayMs: 100 };
    });
    const { offbook, query, write, folder } = project(suite(server.baseURL));
    const runs = (batch) => query(`SELECT digest, virtual_ms FROM runs WHERE batch = ${batch} ORDER BY trial`);

    const recorded = await offbook(["run", "--record", "--trials", "6", "--workers", "2", "--concurrency", "2"], {
      SHOP_KEY: KEY,
    });
    server.stop();
    expect(recorded).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("12 live calls ($0.00336), 12 calls recorded"),
    });
    expect([server.peak, [...keys]]).toEqual([2, [`Bearer ${KEY}`]]);
    expect(tapesIn(`${folder}/shop/__tapes__`)).toHaveLength(6);
    expect(filesIn(folder).filter((path) => readFileSync(path).includes(KEY))).toEqual([]);

    expect((await offbook(["run", "--trials", "6"])).code).toBe(0);
    expect(runs(2)).toEqual(runs(1));
    expect((await offbook(["replay", "1"])).stdout).toContain("Identical");

    write("shop/agent.ts", suite(server.baseURL, { word: "curt" })["shop/agent.ts"]);
    const { code, stdout } = await offbook(["run"]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/Be polite to[\s\S]*Be curt to[\s\S]*offbook run shop\/shop.scenario.yaml --record/);
  });

  test.for([
    ["gpt-4.1", 4, /spend cap of \$0.001 is reached/],
    ["stand-in", 1, /the price of stand-in is unknown/],
  ])("stops calling %s at the spend cap", async ([model, calls, reason]) => {
    const server = await provider(() => "Fine.");
    const { offbook, folder } = project(suite(server.baseURL, { model }));
    const { code, stdout } = await offbook([
      "run",
      "--live",
      "--trials",
      "5",
      "--concurrency",
      "1",
      "--max-cost",
      "0.001",
    ]);
    expect([code, server.requests.length, tapesIn(folder)]).toEqual([1, calls, []]);
    expect(stdout).toMatch(reason);
  });

  test("records through a queue into its own folder, under one limit for all workers", async (context) => {
    const { url } = await startRedis(context);
    const keys = new Set();
    const server = await provider(async (_, index, { authorization }) => {
      keys.add(authorization);
      await joined;
      return { text: `Answer ${index}.`, delayMs: 50 };
    });
    const [{ offbook, query, folder }, ...remotes] = [1, 2, 3].map(() => project(suite(server.baseURL)));
    onTestFinished(() => vi.unstubAllEnvs());
    const workers = remotes.map((remote, index) => {
      vi.stubEnv("SHOP_KEY", `worker-${index}`);
      return startOffbook(remote.folder, ["worker", "--queue", url, "--workers", "1", "--once"]);
    });
    const joined = Promise.all(workers.map((worker) => worker.says("Joined")));

    expect((await offbook(["run", "--record", "--trials", "64", "--concurrency", "4", "--queue", url])).code).toBe(0);
    server.stop();
    expect([keys.size, server.peak]).toEqual([2, 4]);
    expect([folder, ...remotes.map((remote) => remote.folder)].map((root) => tapesIn(root).length)).toEqual([64, 0, 0]);
    expect((await offbook(["run", "--trials", "64"])).code).toBe(0);
    const digests = (batch) => query(`SELECT digest FROM runs WHERE batch = ${batch} ORDER BY trial`);
    expect(digests(2)).toEqual(digests(1));
  });

  test("refuses two modes at once", async () => {
    expect(await project().offbook(["run", "--record", "--live"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--live"),
    });
  });
});

test("a perturbed run that misses its tape does not advise recording it, which it never does", async () => {
  const server = await provider(() => "Hello.");
  const options = { tapes: "record", tapeDir: project().folder };
  const perturbed = chat(server.model, { perturb: [{ model: "a", lateMs: 1000 }] });
  const { reason } = await run(perturbed, options);
  expect([reason.includes("To record it"), reason.includes("recorded without perturb"), server.requests]).toEqual([
    false,
    true,
    [],
  ]);
  await run(chat(server.model), options);
  expect((await run(perturbed, options)).reason).toBeNull();
});
