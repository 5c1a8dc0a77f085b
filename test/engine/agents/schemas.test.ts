import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import { agent, call, task, tool } from "offbook";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { toolParametersOf } from "../../../engine/agents/schema.ts";
import { converse, does } from "../../support/conversation.ts";

const zodOrder = (z) =>
  z.object({ id: z.string().describe("the order's id"), count: z.string().transform((text) => Number(text)) });
const zodUnion = (z) => z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]);

describe.for([
  ["zod 4", zodOrder(z), zodUnion(z)],
  ["zod 3", zodOrder(z3), zodUnion(z3)],
  [
    "Valibot",
    toStandardJsonSchema(
      v.object({
        id: v.pipe(v.string(), v.description("the order's id")),
        count: v.pipe(v.string(), v.transform(Number)),
      }),
    ),
    toStandardJsonSchema(v.union([v.object({ a: v.string() }), v.object({ b: v.string() })])),
  ],
  [
    "ArkType",
    type({ id: type("string").describe("the order's id"), count: type("string").pipe((text) => Number(text)) }),
    type({ a: "string" }).or({ b: "string" }),
  ],
])("a schema of %s", ([, input, union]) => {
  test("is shown to the model, refuses bad arguments, and gives the tool its output", async () => {
    const order = tool({ description: "Order.", input, run: ({ count }) => count + 1 });
    const steps = [
      call("order", { count: "2" }),
      call("order", { id: 1, count: "2" }),
      call("order", { id: "A", count: "2" }),
      "Done.",
    ];
    const { toolCalls } = await converse({
      agent: agent({ name: "desk", instructions: "Help.", tools: { order } }),
      caller: ["Hello"],
      model: { desk: steps },
    });
    expect(toolParametersOf(input)).toMatchObject({
      type: "object",
      properties: { id: { type: "string", description: "the order's id" }, count: { type: "string" } },
    });
    expect(toolCalls).toMatchObject([
      { error: "id is required" },
      { error: expect.stringMatching(/^id: ./) },
      { output: 3 },
    ]);
  });

  test("checks a task's result", async () => {
    const tools = {
      bad: does((ctx) => ctx.complete({ count: "2" })),
      good: does((ctx) => ctx.complete({ id: "A", count: "2" })),
    };
    const order = task({ name: "order", instructions: "Order.", result: input, tools });
    const { toolCalls } = await converse({
      agent: agent({ name: "desk", instructions: "Help.", tools: { begin: does((ctx) => ctx.delegate(order)) } }),
      caller: ["Hello"],
      model: { desk: [call("begin"), "Done."], order: [call("bad"), call("good")] },
    });
    expect(toolCalls.slice(0, 2)).toMatchObject([{ output: { id: "A", count: 2 } }, { error: "id is required" }]);
  });

  test("may not be a union", () => {
    const tools = { either: tool({ description: "Either.", input: union, run() {} }) };
    expect(() => agent({ name: "desk", instructions: "Help.", tools })).toThrow("is a union");
  });
});

test.for([
  [{ type: "object" }, "must be a zod schema, or another Standard Schema"],
  [v.object({}), "Wrap it in toStandardJsonSchema()"],
  [
    toStandardJsonSchema(v.object({ id: v.pipe(v.string(), v.check(Boolean)) })),
    "gives no JSON Schema to show to a model: ",
  ],
])("an input that no model could be shown is refused at once (%#)", ([input, problem]) => {
  expect(() => tool({ description: "Order.", input, run() {} })).toThrow(problem);
});

test("an asynchronous schema fails the run as a bug, and is not taken to have passed", async () => {
  const result = v.pipeAsync(
    v.string(),
    v.checkAsync(async () => false),
  );
  const order = task({
    name: "order",
    instructions: "Order.",
    result,
    tools: { save: does((ctx) => ctx.complete("A")) },
  });
  const { failures } = await converse({
    agent: agent({ name: "desk", instructions: "Help.", tools: { begin: does((ctx) => ctx.delegate(order)) } }),
    caller: ["Hello"],
    model: { desk: [call("begin")], order: [call("save"), "Sorry."] },
  });
  expect(failures).toMatchObject([{ code: "agent.tool-bug", message: expect.stringContaining("asynchronous") }]);
});
