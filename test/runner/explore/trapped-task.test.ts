import { expect, test } from "vitest";
import { z } from "zod";
import { agent, call, run, scenario, script, scriptedModel, task, tool } from "../../../runner/index.ts";
import { explore } from "./explore.ts";

const act = (run, fields = {}) => tool({ description: "", input: z.object(fields), run });
const refuse = () => {
  throw new Error("Refused.");
};
const done = (_, ctx) => ctx.complete({});
const set = (key, value) => (_, ctx) => void Object.assign(ctx.state, { [key]: value });
const once = (key, value) => (_, ctx) => (ctx.state[key] === value ? done(_, ctx) : refuse());
const pin = act((input, ctx) => (input.pin === "73915" ? done(input, ctx) : "That is wrong."), { pin: z.string() });
const name = act(done, { name: z.string() });

function flow(tools, hooks = {}) {
  const form = task({ name: "form", instructions: "", result: z.object({}), tools, ...hooks });
  return scenario({
    name: "fills in a form",
    agent: agent({ name: "desk", instructions: "", tools: { begin: act((_, ctx) => ctx.delegate(form)) } }),
    caller: script(["Hello", "Well"]),
    model: scriptedModel(({ agent, messages }) =>
      agent === "desk" && messages.at(-1).text === "Hello" ? call("begin") : "Yes?",
    ),
  });
}

const [TRAP, UNKNOWN] = ["stuck.task", "bench.task-exit-unknown"];

test.each([
  ["its only tool does not complete it", TRAP, { note: act(() => "Noted.", { colour: z.string() }) }],
  ["its exit waits for what nothing sets", TRAP, { look: act(() => "Fine."), confirm: act(once("ready", true)) }],
  ["giving up only throws, though a value would do", TRAP, { name, decline: act(refuse, { reason: z.string() }) }],
  ["giving up completes it", undefined, { pin, decline: act(done, { reason: z.string() }) }],
  ["declining is one of its answers", undefined, { name, decline_insurance: act(() => "None.") }],
  ["it takes a PIN", UNKNOWN, { pin, help: act(() => "Five digits.") }],
  ["it refuses every made-up value", UNKNOWN, { find: act(refuse, { street: z.string() }) }],
  [
    "one tool undoes the first of two steps",
    undefined,
    {
      confirm: act(once("ready", true)),
      a: act(set("ready", false)),
      b: act(set("ready", true)),
      c: act(set("ready", false)),
    },
  ],
  [
    "only the last value of an enum opens the exit",
    undefined,
    {
      confirm: act(once("size", "l")),
      choose: act(({ size }, ctx) => set("size", size)({}, ctx), { size: z.enum(["s", "m", "l"]) }),
    },
  ],
  [
    "it takes a code that one of its tools gave",
    undefined,
    {
      check: act(({ code }, ctx) => (code === "K7731" ? done({}, ctx) : refuse()), { code: z.string() }),
      send: act(() => ({ code: "K7731" })),
    },
  ],
])("the model tries every tool of a task, where %s", async (_, code, tools) => {
  const result = await run(scenario({ ...flow(tools), perturb: [{ model: "form", triesEveryTool: true }] }));
  expect(result.failures.map((failure) => failure.code)).toEqual(code ? [code] : []);
  const left = result.events.some((event) => event.kind === "return" && event.error === undefined);
  expect(left).toBe(!code);
});

test("a search finds the call that closes the way out, and blames no task that has one", async () => {
  const tools = (isClosed) => ({ finish: act(once("held", undefined)), hold: act(set("held", isClosed)) });
  const found = async (isClosed) => (await explore(flow(tools(isClosed)), 120, {}, {})).findings;
  const [finding, ...others] = await found(true);
  expect(others).toEqual([]);
  expect(finding.cause).toMatch(/^the model of form calls hold\(\) .*, and then the model of form tries every tool/);
  expect(finding.failure.message).toMatch(
    /^No call that was tried leads out of the task form\.\n {2}finish, \d+ times: error: Refused/,
  );
  expect(finding.repeatable).toBe(true);
  expect(await found(undefined)).toEqual([]);
});

test("a search reaches a task behind a booking and a check of it, among many other tools", async () => {
  const form = task({ name: "form", instructions: "", result: z.object({}), tools: { note: act(() => "Noted.") } });
  const guest = { lastName: z.string() };
  const others = Array.from({ length: 8 }, (_, at) => [`other${at}`, act(() => "Done.")]);
  const tools = {
    ...Object.fromEntries(others),
    book: act(({ lastName, smoking, view }, ctx) => (smoking || view ? refuse() : set("guest", lastName)({}, ctx)), {
      ...guest,
      smoking: z.boolean().default(false),
      view: z.string().optional(),
    }),
    verify: act(({ lastName }, ctx) => (ctx.state.guest === lastName ? set("known", true)({}, ctx) : refuse()), guest),
    begin: act((_, ctx) => (ctx.state.known ? ctx.delegate(form) : refuse())),
  };
  const hotel = scenario({
    name: "hotel",
    agent: agent({ name: "desk", instructions: "", tools }),
    caller: script(["Hello", "Well"]),
    model: scriptedModel(() => "Yes?"),
  });
  const { findings } = await explore(hotel, 250, {}, {});
  expect(findings.map(({ failure }) => failure.code)).toEqual([TRAP]);
});
