import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { InputError } from "../../../engine/input/errors.ts";

import { parseLog } from "../../../runner/logs/log.ts";

import { project } from "../../support/project.ts";

const user = (content) => ({ role: "user", content });
const says = (content) => ({ role: "assistant", content });
const calls = (...made) => ({
  role: "assistant",
  content: null,
  tool_calls: made.map(([id, name, input = "{}"]) => ({ id, type: "function", function: { name, arguments: input } })),
});
const result = (id, content) => ({ role: "tool", tool_call_id: id, content });

const ORDER = [
  { role: "system", content: "Help." },
  user("Where is A1?"),
  calls(["c1", "find", '{"id":"A1"}']),
  result("c1", "shipped"),
  says("It has shipped."),
];
const lines = (values) => values.map((value) => JSON.stringify(value)).join("\n");

const dialogues = (text) => parseLog(text).conversations.map(({ title, ...recording }) => recording);

describe("forms of one conversation", () => {
  const [system, ...rest] = ORDER;
  const parts = (text) => [{ type: "text", text }];
  test.each([
    ["indented, with CRLF", JSON.stringify(ORDER, null, 2).replaceAll("\n", "\r\n")],
    ["an object", JSON.stringify({ model: "m", messages: ORDER })],
    ["a message a line, with blank lines", `\n${lines(ORDER).replaceAll("\n", "\n\n")}\n`],
    ["a wrapped list", JSON.stringify({ conversations: [{ messages: ORDER }] })],
    ["content parts", JSON.stringify(ORDER.map((each) => ({ ...each, content: each.content && parts(each.content) })))],
    [
      "a request and its response",
      JSON.stringify({ request: { messages: ORDER.slice(0, -1) }, response: { choices: [{ message: ORDER.at(-1) }] } }),
    ],
    [
      "the Responses API",
      JSON.stringify({
        instructions: system.content,
        input: [
          rest[0],
          { type: "reasoning", summary: [] },
          { type: "function_call", call_id: "c1", name: "find", arguments: '{"id":"A1"}' },
          { type: "function_call_output", call_id: "c1", output: "shipped" },
        ],
        output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text: "It has shipped." }] }],
      }),
    ],
  ])("%s", (_, text) => {
    const call = { id: "c1", name: "find", input: { id: "A1" }, result: "shipped" };
    const responses = [
      { text: "", calls: [call] },
      { text: "It has shipped.", calls: [] },
    ];
    expect(dialogues(text)).toMatchObject([{ instructions: "Help.", turns: [{ text: "Where is A1?", responses }] }]);
  });
});

test.each([
  ["a line each", lines([{ messages: ORDER }, ORDER])],
  ["a list of lists", JSON.stringify([ORDER, ORDER])],
  [
    "messages that name their conversation",
    lines(ORDER.flatMap((each) => [1, 2].map((id) => ({ ...each, conversation_id: id })))),
  ],
])("two conversations: %s", (_, text) => {
  const [one] = dialogues(JSON.stringify(ORDER));
  expect(dialogues(text)).toEqual([one, one]);
});

test("calls are one response only where the log says so", () => {
  const sizes = (...log) =>
    dialogues(lines([user("Go"), ...log]))[0].turns[0].responses.map(({ calls }) => calls.length);
  const item = { type: "function_call", name: "f" };
  expect(sizes(calls(["a", "f"]), calls(["b", "f"]))).toEqual([1, 1, 0]);
  expect(sizes(item, item)).toEqual([2, 0]);
});

test("results find their calls by id, or else in order", () => {
  const results = (...log) =>
    dialogues(lines([user("Go"), ...log]))[0].turns[0].responses[0].calls.map((call) => call.result);
  expect(results(calls(["a", "f"], ["b", "f"]), result("b", "B"), result("a", "A"))).toEqual(["A", "B"]);
  expect(results(calls(["x", "f"], ["x", "f"]), result("x", "A"), result("x", { n: 2 }))).toEqual(["A", '{"n":2}']);
});

test.each([
  [`${lines(ORDER)}\n{"role": "user", "content": "cut of`, "line 6: This is not JSON"],
  [`${lines(ORDER)}\n\nINFO done`, "line 7: Expected JSON"],
  ['[\n{"role": "user"}\n{"role": "user"}\n]', "line 3: This is not JSON"],
  [JSON.stringify({ messages: [user("Hi"), { role: "robot" }] }, null, 2), "line 8: At messages.1.role"],
  [
    lines([user("Hi"), { role: "assistant", tool_calls: [{ function: {} }] }]),
    "line 2: A message, at tool_calls.0.name",
  ],
  [lines([user([{ type: "tool_result", content: "x" }])]), "At content.0: A content block, at tool_use_id"],
  ["[".repeat(100_000), "more than 64 deep"],
  [lines([calls(["a", "f", "[".repeat(9999) + "]".repeat(9999)])]), "more than 64 deep"],
  [lines(Array(5001).fill([user("Hi")])), "There are over 5000"],
])("a bad log is refused with its place: %#", (text, message) => {
  expect(() => parseLog(text)).toThrow(message);
});

const text = fc.oneof(
  fc.string({ unit: "binary", maxLength: 12 }),
  fc.constantFrom("", " ", "no", "- a: [", "a\n\n b \n", "*/`${"),
);
const name = fc.constantFrom("find", "__proto__", "constructor", "task", 'a "b"');
const id = fc.constantFrom("a", "b", undefined);
const message = fc.oneof(
  text.map(user),
  text.map(says),
  fc
    .array(fc.tuple(id, name, fc.oneof(fc.json({ maxDepth: 2 }), text)), { maxLength: 3 })
    .map((made) => calls(...made)),
  fc.tuple(id, text).map((args) => result(...args)),
  text.map((content) => ({ role: "system", content })),
);

test("no log crashes the reader", () => {
  const keys = fc.constantFrom(
    "role",
    "content",
    "messages",
    "tool_calls",
    "function",
    "type",
    "request",
    "response",
    "choices",
    "data",
    "name",
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 1, "user", "assistant", "tool", "function_call"),
      message,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(keys, tie("value"), { maxKeys: 4 }),
    ),
  }));
  const damaged = fc.tuple(
    fc.array(value, { maxLength: 3 }).map(lines),
    fc.nat(),
    fc.nat(2),
    fc.constantFrom("", "", '"', "\\", "}", "[", "\n"),
  );
  fc.assert(
    fc.property(damaged, ([log, where, cut, added]) => {
      const at = where % (log.length + 1);
      try {
        dialogues(log.slice(0, at) + added + log.slice(at + cut));
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
        expect(error.message).toMatch(/^line \d+: /);
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("any order of any messages becomes a scenario that passes, and says what the log said", async () => {
  const logs = fc
    .sample(fc.array(message, { maxLength: 10 }), { seed: 1, numRuns: 300 })
    .map((log) => [...log, user("Last"), ...log]);
  const { offbook, query } = project({ "log.jsonl": lines(logs) });
  expect(await offbook(["import", "log.jsonl"])).toMatchObject({ code: 0, stderr: "" });
  await offbook(["run", "--in-process"]);
  expect(query("SELECT scenario, reason FROM runs WHERE verdict <> 'pass'")).toEqual([]);
  const made = logs.flat().flatMap((each) => each.tool_calls ?? []);
  expect(query("SELECT count(*) AS n FROM tool_calls")).toEqual([{ n: made.length }]);
  const spoken = query(
    "SELECT scenario, group_concat(text, '') AS text FROM messages JOIN runs ON id = run_id GROUP BY 1",
  );
  const letters = (words) => words.replace(/[^a-z]/gi, "");
  expect(spoken).toHaveLength(300);
  for (const { scenario, text } of spoken) {
    const log = logs[scenario.split(" ")[1] - 1].filter(({ role }) => role === "user" || role === "assistant");
    expect(letters(text)).toBe(letters(log.map(({ content }) => content).join("")));
  }
});

describe("the command", () => {
  const agentFile = (rest) => `
    import { agent, liveModel, tool } from "offbook";
    import { z } from "zod";
    export const state = () => ({ orders: { A1: "packed" } });
    const model = liveModel({ baseURL: "http://127.0.0.1:9/v1", model: "never asked" });
    const find = (id) => tool({ description: "", input: z.object({ id }), run: ({ id }, ctx) => ctx.state.orders[id] });
    export const shop = agent({ name: "shop", instructions: "", model, tools: { find: find(z.string()) }, ${rest} });`;
  const flags = ["--agent", "src/shop.ts#shop", "--state", "src/shop.ts#state", "--out", "tests/old"];

  test.each([
    ["never greets", ""],
    ["has a fixed greeting", 'onEnter: (ctx) => ctx.say("Welcome.")'],
    ["asks its model to greet", "onEnter: (ctx) => ctx.reply()"],
  ])("an agent that %s runs logs with a greeting and without, on its real tools", async (_, rest) => {
    const log = `\uFEFF${lines([ORDER, [says("Hello."), ...ORDER], [says("Anyone?")]])}`;
    const { offbook, query } = project({ "log.jsonl": log, "src/shop.ts": agentFile(rest) });
    expect((await offbook(["import", "log.jsonl", ...flags])).stdout).toContain("Left out 1 conversation");
    expect(await offbook(["run", "--in-process"])).toMatchObject({ code: 0 });
    expect(query("SELECT output FROM tool_calls")).toEqual([{ output: "packed" }, { output: "packed" }]);
  });

  test("the scenario fails once the agent's tool no longer takes the logged call", async () => {
    const { offbook, write } = project({ "log.json": JSON.stringify(ORDER), "src/shop.ts": agentFile("") });
    await offbook(["import", "log.json", ...flags]);
    write("src/shop.ts", agentFile("").replace("z.string()", "z.number()"));
    expect(await offbook(["run", "--in-process"])).toMatchObject({ code: 1 });
  });

  test("a large log is spread over files that can each be run", async () => {
    const long = [user("x".repeat(2_000_000)), says("Yes.")];
    const { offbook } = project({ "log.jsonl": lines([long, long, long]) });
    const { files } = JSON.parse((await offbook(["import", "log.jsonl", "--json"])).stdout);
    expect(files).toEqual(["log.scenario.yaml", "log-2.scenario.yaml"]);
    expect((await offbook(["run", "--in-process"])).stdout).toContain("3 of 3 passed");
  });

  test("nothing is overwritten, and a failure writes nothing", async () => {
    const files = {
      "a.json": JSON.stringify(ORDER),
      "a.agent.ts": "mine",
      "bad.json": "{",
      "big.json": " ".repeat(21 * 2 ** 20),
    };
    const { offbook, folder } = project(files);
    const refusal = async (...args) => {
      const { code, stderr } = await offbook(["import", ...args]);
      return code === 2 && stderr;
    };
    expect(await refusal("a.json")).toContain("a.agent.ts exists");
    expect(await refusal("a.json", "bad.json", "--out", "b")).toContain("bad.json: line 1");
    expect(await refusal("big.json")).toContain("20 MB");
    expect(await refusal("a.json", "--agent", "gone.ts")).toContain("gone.ts");
    expect(readdirSync(folder).sort()).toEqual(Object.keys(files).sort());
    await offbook(["import", "a.json", "--out", "b"]);
    expect(parse(readFileSync(join(folder, "b.scenario.yaml"), "utf8")).caller).toEqual(["Where is A1?"]);
  });
});

test("two messages with only an empty answer between them are one turn", () => {
  const [{ turns }] = dialogues(JSON.stringify([user("Hello?"), says(""), user("Anyone?"), says("Here.")]));
  expect(turns).toEqual([{ text: "Hello?\nAnyone?", responses: [{ text: "Here.", calls: [] }] }]);
});
