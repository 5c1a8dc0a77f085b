import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { http } from "msw";
import { run, scenario, script, scriptedModel, turnByTurn } from "offbook";
import { expect, onTestFinished, test } from "vitest";
import { callingTool, sleep } from "../../support/conversation.ts";

const crash = () => {
  throw new Error("late");
};
const leaving = (start) => (ctx) => void start(ctx);
const inTool = (start, rest) => run(callingTool(leaving(start), rest));
const inCheck = (start) => run(callingTool(() => {}, { check: leaving(start) }));

test.for([
  ["after a timer", () => sleep(59_000).then(crash), "crash.rejection"],
  [
    "after a timer and a file",
    () =>
      sleep(10)
        .then(() => readFile(import.meta.filename))
        .then(crash),
    "crash.rejection",
  ],
  ["in an interval", () => setInterval(crash, 1000), "crash.exception"],
  ["beside a fast interval", () => [setInterval(() => {}, 1), setTimeout(crash, 30_000)], "crash.exception"],
])("a crash %s fails the run that left it running", async ([, start, code]) => {
  for (const [result, score] of [
    [await inTool(start), "completed"],
    [await inCheck(start), "check"],
  ]) {
    expect(result.failures).toMatchObject([{ code, message: expect.stringContaining("late") }]);
    expect(result.scores.filter(({ pass }) => pass === false)).toMatchObject([{ name: score }]);
  }
});

test("a check that does not await a file it reads still fails", async () => {
  expect((await inCheck(() => readFile(import.meta.filename).then(crash))).reason).toContain("late");
});

test.for([
  ["an interval", () => setInterval(() => {}, 1)],
  [
    "a loop",
    async () => {
      for (;;) await sleep(1);
    },
  ],
  ["a crash past the bound", () => setTimeout(crash, 61_000)],
  ["an agent that speaks late", (ctx) => sleep(10).then(() => ctx.say("Late."))],
])("%s that is left running changes nothing", async ([, start]) => {
  const [plain, { verdict, digest, virtualMs }] = [await inTool(() => {}), await inTool(start)];
  expect([verdict, digest, virtualMs]).toEqual(["pass", plain.digest, plain.virtualMs]);
});

test("a request from work that is left running is not sent, and makes the run an error", async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(`${++requests}`)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const flush = () => setInterval(() => fetch(`http://127.0.0.1:${server.address().port}`), 1000);
  for (const result of [await inTool(flush), await inCheck(flush)]) {
    expect(result.failures).toMatchObject([{ code: "bench.host-refused", message: expect.stringContaining("left") }]);
  }
  expect(requests).toBe(0);
});

test("a handler serves work that is left running, and its assertion counts", async () => {
  const send = () => sleep(1000).then(() => fetch("https://sms.example"));
  const served = (resolver) => inTool(send, { http: [http.get("https://sms.example", resolver)] });
  expect((await served(() => new Response())).reason).toBeNull();
  expect((await served(crash)).failures).toMatchObject([{ code: "script.handler-threw" }]);
});

test("expectations and checks see the state as the conversation left it", async () => {
  const hold = ({ state }) => {
    state.held = true;
    setTimeout(() => Object.assign(state, { held: false }), 100);
  };
  const { reason } = await inTool(hold, { expect: { state: { held: true } }, check: ({ state }) => state.held });
  expect(reason).toBeNull();
});

test("work that is left running reaches neither a model nor the trace", async () => {
  let asked = 0;
  const agent = turnByTurn("a", ({ host, history, stack, say, life }) => ({
    answer() {
      const question = { agent: "a", session: 0, instructions: "", toolSpecs: [], thread: history.threadOf([], 0) };
      setTimeout(() => [host.ask({ ...question, cancellation: life }), stack.report("late")], 100);
      return say("Hello.");
    },
  }));
  const model = scriptedModel(() => `${++asked}`);
  const { reason, events } = await run(scenario({ name: "late", agent, caller: script(["Hi"]), model }));
  expect([reason, asked, events.at(-1).kind]).toEqual([null, 0, "end"]);
});
