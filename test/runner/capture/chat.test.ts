import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { CLI, project, ROOT } from "../../support/project.ts";

const DESK = `
import { agent, call, scriptedModel, task, tool } from "offbook";
import { z } from "zod";
const does = (run) => tool({ description: "", run });
const address = task({ name: "address", instructions: "", result: z.string(), tools: { keep: does((_, ctx) => ctx.complete("here")) } });
const [slow, quick] = ["slow", "quick"].map((name) => agent({ name, instructions: "" }));
const tools = {
  move: does((_, ctx) => ctx.delegate(address)),
  both: does((_, ctx) => Promise.all([ctx.spawn(slow, "?"), ctx.spawn(quick, "?")])),
  bye: does((_, ctx) => ctx.end()),
  who: does((_, ctx) => ctx.state.customer.id),
};
export const state = () => ({ customer: { id: 7 } });
export const desk = agent({ name: "desk", instructions: "", tools, onEnter: (ctx) => ctx.say("Welcome.") });
export const eager = agent({ name: "eager", instructions: "", onSilence: { afterMs: 200, run: (ctx) => ctx.reply() } });
export const model = scriptedModel(async ({ agent, tools, messages }) => {
  const last = messages.at(-1);
  if (agent === "slow") await new Promise((resolve) => setTimeout(resolve, 50));
  if (last?.text === "crash") throw new Error("The model broke.");
  return last?.role === "user" && tools.includes(last.text) ? call(last.text) : agent + " speaking.";
});`;

const OTHER_KINDS = `
import { llm, voice } from "@livekit/agents";
import { Agent, tool } from "@openai/agents";
import { call, scriptedModel } from "offbook";
import { livekit } from "offbook/livekit";
import { openaiAgents } from "offbook/openai-agents";
import { z } from "zod";
const find = { description: "Find", parameters: z.object({}), execute: async () => "Hull" };
export const sdk = openaiAgents(new Agent({ name: "desk", instructions: "", tools: [tool({ ...find, name: "find" })] }));
export const spoken = livekit(() => new voice.Agent({ id: "desk", instructions: "", tools: { find: llm.tool(find) } }));
export const model = scriptedModel({ desk: [call("find"), "In Hull."] });`;

const SHOP = `
import OpenAI from "openai";
const client = new OpenAI();
export const open = () => async (content) => {
  const messages = [{ role: "system", content: "Shop" }, { role: "user", content }];
  const tools = [{ type: "function", function: { name: "find" } }];
  while (true) {
    const { message } = (await client.chat.completions.create({ model: "gpt-4.1", messages, tools })).choices[0];
    if (!message.tool_calls) return message.content;
    const found = await (await fetch(process.env.STOCK_URL)).text();
    messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: found });
  }
};`;

const SHOP_SCENARIOS = `
import { http } from "msw";
import { agent, app, appModel, call, httpAgent, scenario, script, scriptedModel, tool, turnByTurn } from "offbook";
import { open } from "./shop.ts";
export const shop = app(open);
export const own = appModel();
export const echo = turnByTurn("echo", ({ say }) => ({ answer: ({ texts }) => say(texts + " from Hull") }));
export const remote = httpAgent(process.env.STOCK_URL);
const base = { caller: script(["Hi"]), model: scriptedModel({ app: [call("find"), "In Hull."] }) };
const find = tool({ description: "", run: () => fetch(process.env.STOCK_URL).then((response) => response.text()) });
const builtIn = agent({ name: "app", instructions: "", tools: { find } });
const handlers = [http.get(process.env.STOCK_URL, () => new Response("mocked"))];
export default [
  scenario({ ...base, name: "app", agent: shop, http: handlers }),
  scenario({ ...base, name: "handled", agent: builtIn, http: handlers }),
  scenario({ ...base, name: "stood in", agent: builtIn, variants: { real: {}, mock: { tools: { find: () => "mocked" } } } }),
];`;

function start(args, made = project({ "desk.ts": DESK }), env = {}) {
  const child = spawn(process.execPath, [CLI, "chat", ...args], {
    cwd: made.folder,
    env: { ...process.env, FORCE_COLOR: "0", ...env },
  });
  onTestFinished(() => void child.kill());
  const chat = { ...made, child, output: "", closed: once(child, "close") };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (data) => {
      chat.output += data;
    });
  }
  chat.saved = (file) => parse(readFileSync(join(made.folder, `${file}.scenario.yaml`), "utf8"));
  return chat;
}

async function piped(args, input, made, env) {
  const chat = start(args, made, env);
  chat.child.stdin.on("error", () => {}).end(input);
  const [code] = await chat.closed;
  return { ...chat, code };
}

test("the stack shows as it moves, and the saved talk passes until the agent changes", async () => {
  const args = ["desk.ts#desk", "--state", "desk.ts#state", "--save", "talks/moving"];
  const { code, output, saved, offbook, write } = await piped(
    args,
    "\uFEFFmove\r\n\r\n/save early\r\nkeep\r\n/press 12\r\nwho",
  );
  expect(code).toBe(0);
  expect(output).toMatch(/Welcome\.[\s\S]*\[desk > address\] +delegate[\s\S]*\[desk\] +return with here/);
  expect(output).toContain("move → here");
  expect(saved("early").caller).toEqual(["move"]);
  expect(saved("talks/moving")).toMatchObject({
    agent: "../desk.ts#desk",
    caller: ["move", "keep", { press: "12" }, "who"],
    expect: { stack: ["desk", "desk > address", "desk"] },
  });
  expect(await offbook(["run", "--in-process"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("2 of 2 passed"),
  });
  write("desk.ts", DESK.replace("ctx.delegate(address)", "null"));
  expect(await offbook(["run", "--in-process"])).toMatchObject({ code: 1 });
});

test.each([
  ["sub-agents that race", "both\n", 0, ["both"]],
  ["an agent that ends the call", "bye\nunheard\n", 0, ["bye"]],
  ["a model that breaks", "hello\ncrash\nunheard\n", 1, ["hello"]],
  ["/quit", "hello\n/quit\nunheard\n", 0, ["hello"]],
  ["a mistyped command", "hello\n/sve x\nunheard\n", 2, ["hello"]],
])("a talk with %s is saved as a scenario that passes", async (_, input, exit, caller) => {
  const { code, saved, offbook } = await piped(["desk.ts#desk", "--save", "t"], input);
  expect([code, saved("t").caller]).toEqual([exit, caller]);
  expect(await offbook(["run", "--in-process"])).toMatchObject({ code: 0 });
});

test("the columns stay where they are as the speakers change", async () => {
  const chat = start(["desk.ts#desk"]);
  chat.child.stdin.end("move\nHello\n");
  await chat.closed;
  const columnOf = (words) =>
    chat.output
      .split("\n")
      .find((line) => line.includes(words))
      .indexOf(words);
  expect(columnOf("address speaking.")).toBe(columnOf("Welcome."));
});

test("a silence that the agent broke is saved, and so is a talk that Ctrl-C ends", async () => {
  const chat = start(["desk.ts#eager", "--save", "t"]);
  await vi.waitFor(() => expect(chat.output).toMatch(/(eager speaking[\s\S]*){2}/), 60_000);
  chat.child.kill("SIGINT");
  await chat.closed;
  expect(chat.saved("t").caller[0].silenceMs).toBeGreaterThan(200);
  expect(await chat.offbook(["run", "--in-process"])).toMatchObject({ code: 0 });
});

test("a live model answers, and the saved talk needs it no more", async () => {
  const chunk = { choices: [{ index: 0, delta: { content: "From afar.\u001b[2J" }, finish_reason: "stop" }] };
  const server = createServer((_, response) => response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const { output, offbook } = await piped(["desk.ts#desk", "--model", "m", "--base-url", url, "--save", "t"], "Hi\n");
  server.close();
  expect(output).toContain("From afar.\\u001b[2J");
  expect(await offbook(["run", "--in-process"])).toMatchObject({ code: 0 });
});

test("a chat with any kind of agent, or from a scenario file, is saved as a scenario that passes", async () => {
  const seen = [];
  const server = createServer(async (request, response) => {
    seen.push(request.url);
    const { stream } = await json(request);
    const choice = { index: 0, [stream ? "delta" : "message"]: { content: "From Hull." }, finish_reason: "stop" };
    const body = JSON.stringify(request.url === "/stock" ? { say: "Remote in Hull." } : { choices: [choice] });
    response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
    response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { STOCK_URL: `${url}/stock`, OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "" };
  const made = project({ "kinds.ts": OTHER_KINDS, "shop.ts": SHOP, "shop.scenario.ts": SHOP_SCENARIOS });
  symlinkSync(join(ROOT, "node_modules"), join(made.folder, "node_modules"));
  const chats = [
    [["shop.scenario.ts"], "find → mocked"],
    [["shop.scenario.ts", "--scenario", "handled"], "find → mocked"],
    [["shop.scenario.ts", "--scenario", "stood in", "--variant", "mock"], "find → mocked"],
    [["shop.scenario.ts", "--no-model"], "From Hull"],
    [["shop.scenario.ts#shop", "--model", "m", "--base-url", `${url}/other`], "From Hull"],
    [["shop.scenario.ts#remote"], "Remote in Hull"],
    [["shop.scenario.ts#echo"], "Hi from Hull"],
    [["kinds.ts#sdk"], "find → Hull"],
    [["kinds.ts#spoken"], "find → Hull"],
    [["shop.scenario.ts"], "was asked for step 3", "Hi\nAnd?\n", 1],
  ];
  await Promise.all(
    chats.map(async ([args, shown, input = "Hi\n", exit = 0], index) => {
      const { code, output } = await piped([...args, "--save", `talks/${index}`], input, made, env);
      expect({ code, output }, args.join(" ")).toEqual({ code: exit, output: expect.stringContaining(shown) });
    }),
  );
  expect(seen.sort()).toEqual(["/other/chat/completions", "/stock", "/v1/chat/completions"]);
  expect(await made.offbook(["run", "talks", "--in-process"], env)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("10 of 10 passed"),
  });

  // The saved chat whose model was the app's own can be recorded, on a tape of its own.
  const saved = join(made.folder, "talks/3.scenario.yaml");
  writeFileSync(saved, JSON.stringify({ ...parse(readFileSync(saved, "utf8")), model: "../shop.scenario.ts#own" }));
  expect(await made.offbook(["run", saved, "--record", "--in-process"], env)).toMatchObject({ code: 0 });
  expect(readdirSync(join(made.folder, "talks/__tapes__"))).toEqual([expect.stringMatching(/^3-/)]);
});

test.each([
  [["desk.ts#nobody"], "no export named nobody"],
  [["desk.ts#state"], "at agent"],
  [["desk.ts#desk", "--variant", "a"], "need a scenario file"],
  [["desk.ts#desk", "--model", "gpt-4.1"], "needs --base-url"],
])("chat %j is refused", async (args, message) => {
  expect(await piped(args, "")).toMatchObject({ code: 2, output: expect.stringContaining(message) });
});
