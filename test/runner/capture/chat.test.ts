import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { CLI, project } from "../../support/project.ts";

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

function start(args) {
  const made = project({ "desk.ts": DESK });
  const child = spawn(process.execPath, [CLI, "chat", ...args], {
    cwd: made.folder,
    env: { ...process.env, FORCE_COLOR: "0" },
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

async function piped(args, input) {
  const chat = start(args);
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

test.each([
  [["desk.ts#nobody"], "no export named nobody"],
  [["desk.ts#state"], "at agent"],
  [["desk.ts#desk", "--model", "gpt-4.1"], "needs --base-url"],
])("chat %j is refused", async (args, message) => {
  expect(await piped(args, "")).toMatchObject({ code: 2, output: expect.stringContaining(message) });
});
