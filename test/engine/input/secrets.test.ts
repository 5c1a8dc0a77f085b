import { readFileSync } from "node:fs";
import { agent, call, run, scenario, script, scriptedModel, tool } from "offbook";
import { afterEach, describe, expect, test, vi } from "vitest";
import { filesIn, provider, tapesIn } from "../../support/live.ts";
import { project } from "../../support/project.ts";

const KEY = "made-up-4f9Qz7Lm2Xw8Rt";
const OTHER_KEY = "another/made+up=7Hs1Vb6Nc3Kd0PqYe5";
const PASSWORD = 'p@ss "w0rd"/\\é&9';
const PEM_LINE = "MIIEvQ1made2up3BADANBgkqhkiG9w0";
const PEM = `-----BEGIN KEY-----\n${PEM_LINE}\nAQEFAASC4made5up6BKcwggSjAgEA==\n-----END KEY-----`;
const DATABASE_URL = `postgres://shop:${encodeURIComponent(PASSWORD)}@db.test/shop`;
const basic = (text) => `Basic ${Buffer.from(text).toString("base64")}`;

afterEach(() => vi.unstubAllEnvs());

const withTool = (work, rest = {}) =>
  scenario({
    name: "test",
    agent: agent({ name: "a", instructions: "Help.", tools: { work: tool({ description: "Works.", run: work }) } }),
    caller: script(["Hello"]),
    model: scriptedModel({ a: [call("work"), "Done."] }, { like: "openai/gpt-4.1" }),
    ...rest,
  });

async function storedOutput(output) {
  const { eventsJson } = await run(withTool(() => output));
  return JSON.parse(eventsJson).find(({ type }) => type === "tool_result").output;
}

test.for([
  ["SHOP_KEY", KEY, { [KEY]: [`?key=${KEY}&a`] }, { "[redacted:SHOP_KEY]": ["?key=[redacted:SHOP_KEY]&a"] }],
  ["PGPASSWORD", PASSWORD, JSON.stringify({ a: PASSWORD }), '{"a":"[redacted:PGPASSWORD]"}'],
  [
    "DB_PWD",
    PASSWORD,
    `${encodeURIComponent(PASSWORD)} ${new URLSearchParams({ a: PASSWORD })}`,
    "[redacted:DB_PWD] a=[redacted:DB_PWD]",
  ],
  [
    "A_TOKEN",
    KEY,
    ["", "a", "ab"].map((user) => basic(`${user}:${KEY}`)),
    Array(3).fill("Basic [redacted:A_TOKEN.base64]"),
  ],
  [
    "DATABASE_URL",
    DATABASE_URL,
    [DATABASE_URL, PASSWORD],
    ["[redacted:DATABASE_URL]", "[redacted:DATABASE_URL.password]"],
  ],
  ["AUTH_HEADER", "Bearer 4f9Qz7Lm2Xw8Rt0PqYe5", "Bearer 4f9Qz7Lm2Xw8Rt0PqYe5", "[redacted:AUTH_HEADER]"],
  ["PRIVATE_KEY", PEM, [PEM, `> ${PEM_LINE}`], ["[redacted:PRIVATE_KEY]", "> [redacted:PRIVATE_KEY.part1]"]],
  ["SHOP_KEY", KEY, [`${KEY.slice(0, 14)}…`, "made-up-4f9other"], ["[redacted:SHOP_KEY.part]…", "made-up-4f9other"]],
  [
    "PIN_SECRET",
    "12345678",
    { text: "12345678", amount: 0.12345678 },
    { text: "[redacted:PIN_SECRET]", amount: 0.12345678 },
  ],
])("%s is blanked in the trace, case %#", async ([name, value, output, stored]) => {
  vi.stubEnv(name, value);
  expect(await storedOutput(output)).toEqual(stored);
});

test("checks see true values, and the result's words do not", async () => {
  vi.stubEnv("SHOP_KEY", KEY);
  const result = await run(
    withTool((_, { state }) => Object.assign(state, { note: KEY }), {
      model: scriptedModel({ a: [call("work"), `It is ${KEY}.`] }),
      expect: { neverSays: KEY, state: { note: "other" } },
    }),
  );
  const { failures, scores, reason, snapshots, eventsJson, messages, state } = result;
  expect(failures).toHaveLength(2);
  expect(JSON.stringify([failures, scores, reason, snapshots, eventsJson])).not.toContain(KEY);
  expect([messages.at(-1).text, state.note]).toEqual([`It is ${KEY}.`, KEY]);
});

test("a message that is cut within a secret shows none of it", async () => {
  vi.stubEnv("SHOP_KEY", KEY);
  const { reason } = await run(
    withTool(() => `${"x".repeat(194)}${KEY}`, { model: scriptedModel({ a: [call("work")] }) }),
  );
  expect(reason).toContain('xx[redac"');
});

test("the digest does not depend on a secret's value", async () => {
  const digests = new Set();
  for (const key of [KEY, OTHER_KEY]) {
    vi.stubEnv("SHOP_KEY", key);
    digests.add((await run(withTool(() => [key, encodeURIComponent(key), basic(`me:${key}`)]))).digest);
  }
  expect(digests.size).toBe(1);
});

describe("a tape", () => {
  /** The model repeats the key that the tool gave it, in two pieces. */
  async function record(name) {
    const server = await provider((_, index) =>
      index === 0 ? { calls: [["work"]] } : { text: `It is ${KEY.slice(0, 9)}`, tailMs: 5, tail: `${KEY.slice(9)}.` },
    );
    const { folder: tapeDir } = project();
    const play = (output, options) =>
      run(
        withTool(() => output, { model: server.model }),
        { tapeDir, ...options },
      );
    vi.stubEnv(name, KEY);
    const recorded = await play(outputWith(KEY), { tapes: "record" });
    return { play, recorded, server, tape: readFileSync(tapesIn(tapeDir)[0], "utf8") };
  }
  const outputWith = (key) => ({ url: `/orders?key=${key}`, key, status: "sent" });

  test("holds no secret, and replays where it differs or is unset", async () => {
    const { play, recorded, server, tape } = await record("SHOP_KEY");
    expect(tape).not.toContain(KEY.slice(0, 9));
    expect(JSON.stringify(server.requests[1])).toContain(KEY);
    expect(recorded.messages.at(-1).text).toBe(`It is ${KEY}.`);

    vi.stubEnv("SHOP_KEY", OTHER_KEY);
    const replayed = await play(outputWith(OTHER_KEY));
    expect([replayed.digest, replayed.messages.at(-1).text]).toEqual([recorded.digest, `It is ${OTHER_KEY}.`]);
    expect((await play(outputWith(undefined))).failures[0].code).toBe("bench.tape-miss");

    vi.stubEnv("SHOP_KEY", undefined);
    for (const key of [undefined, ""]) expect((await play(outputWith(key))).verdict).toBe("pass");
    expect((await play(outputWith("default"))).messages.at(-1).text).toBe("It is default.");
    expect((await play({ ...outputWith(undefined), status: "lost" })).failures[0].code).toBe("bench.tape-miss");
  });

  test("that holds a value as it is replays where that value is a secret", async () => {
    const { play, tape } = await record("SHOP_NOTE");
    expect(tape).toContain(KEY);
    vi.stubEnv("SHOP_KEY", KEY);
    expect((await play(outputWith(KEY))).verdict).toBe("pass");
  });
});

describe("the command line", () => {
  const ORDINARY = {
    MODEL: "claude-sonnet-4-5-20250929",
    FALLBACK: "meta-llama/Llama-3.1-8B-Instruct",
    STAGE: "production",
    MAX_TOKENS: "100000",
    TOKEN_BUDGET: "10000000",
    TOKEN_URL: "https://auth.shop.test/oauth/token",
    SORT_KEY: "created_at",
    DB_PASSWORD: "postgres",
    COMPANY: "Acme Garden Tools",
    REDIS_PASSWORD: "assistant",
    PASSWORD_RESET_PROMPT: "Ask for the postcode",
  };
  const lines = Object.entries({ ...ORDINARY, SHOP: KEY, POLICY: "Store acme2024store never refunds" }).map(
    ([name, value]) => `${name}=${value}\n`,
  );

  test("shows and writes no secret of .env, leaves its other values, and replays without it", async () => {
    const { offbook, folder, write } = project({
      ".env": lines.join(""),
      "a.scenario.ts": `import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
        const work = tool({ description: "Works.", run() {
          console.log("using", process.env.SHOP, process.env.POLICY);
          throw new Error(\`refused \${process.env.SHOP} for ${Object.values(ORDINARY)}\`);
        } });
        export default scenario({ name: "a", agent: agent({ name: "a", instructions: "Help.", tools: { work } }),
          caller: script(["Hello"]), model: scriptedModel({ a: [call("work"), "Sorry."] }),
          expect: { calls: { name: "work", error: false } } });`,
      "broken.ts": 'throw new Error("bad key " + process.env.SHOP);',
    });
    const reports = ["r.xml", "r.md", "r.json"].flatMap((file) => ["--report", file]);
    const [ran, broken] = await Promise.all([
      offbook(["run", "a.scenario.ts", "--update-baseline", ...reports]),
      offbook(["run", "broken.ts", "--db", "other.db"]),
    ]);
    expect(ran.stdout).toContain("using [redacted:SHOP] Store [redacted:POLICY.part1] never refunds");
    expect(readFileSync(`${folder}/r.json`, "utf8")).toContain(
      `refused [redacted:SHOP] for ${Object.values(ORDINARY)}`,
    );
    expect(broken.stderr).toContain("bad key [redacted:SHOP]");
    expect(JSON.stringify([ran, broken])).not.toContain(KEY);

    write(".env", "");
    expect(filesIn(folder).filter((path) => readFileSync(path).includes(KEY))).toEqual([]);
    expect((await offbook(["replay", "1"])).stdout).toContain("Identical to run 1 but for its secrets");
  });
});
