/** Runs that are hard to draw, and pairs of runs that differ in one thing. */
import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, call, scenario, script, scriptedModel, task, tool } from "offbook";
import { z } from "zod";

const does = (run, input) => tool({ description: "A tool.", input, run });
const SHELF_MS = { north: 200, south: 800, east: 500 };
const count = does(({ shelf }) => sleep(SHELF_MS[shelf], `9 on ${shelf}`), z.object({ shelf: z.string() }));
const clerk = agent({
  name: "warehouse_inventory_specialist",
  mode: "subagent",
  description: "Counts.",
  instructions: "Count.",
  tools: { count },
});
const signIn = task({
  name: "sign_in",
  instructions: "Sign them in.",
  result: z.object({ ok: z.boolean() }),
  tools: { try_code: does((_, ctx) => ctx.complete({ ok: !ctx.state.isLocked })) },
});
const shop = agent({
  name: "shop",
  instructions: "Greet the caller warmly. Never offer a discount.",
  tools: {
    price: does(() => sleep(100, { pounds: 4 })),
    note: does(() => "noted", z.looseObject({})),
    erase: does(() => "erased"),
    sign_in: does((_, ctx) => ctx.delegate(signIn)),
  },
});

const curtShop = agent({
  name: "shop",
  instructions: "Greet the caller in few words. Never offer a discount.",
  tools: { ...shop.tools, price: tool({ description: "A price.", run: () => 4 }) },
});

const model = (steps, latencyMs = 300) => scriptedModel(Array.isArray(steps) ? { shop: steps } : steps, { latencyMs });
const talk = (name, lines, steps, rest = {}) =>
  scenario({ name, agent: shop, agents: [clerk], caller: script(lines), model: model(steps), ...rest });
const pair = (name, steps, other, rest) => talk(name, ["Hello"], steps, { variants: { a: {}, b: other }, ...rest });
const ask = (brief) => call("task", { agent: clerk.name, brief });
const counting = (shelves) => (request) => {
  const [{ text: brief }, ...later] = request.messages;
  if (request.agent === "shop") return later.length === 0 ? shelves.map(ask) : "All counted.";
  return later.length === 0 ? call("count", { shelf: brief }) : `${brief} is full`;
};

const TURNS = Array.from({ length: 120 }, (_, index) => index + 1);
const longTalk = (erasesAt) =>
  TURNS.flatMap((turn) => [...(turn === erasesAt ? [call("erase")] : []), `Reply ${turn}.`]);
const FILLER = "Nothing of note was said at this point. ".repeat(400);
const HEBREW = "B7720 נשלח אתמול עם UPS ויגיע מחר";

export default [
  pair(
    "answer",
    { shop: [ask("Any left?"), "I asked."], [clerk.name]: ["Plenty."] },
    {
      model: model({ shop: [ask("Any left?"), "I asked."], [clerk.name]: ["None."] }),
    },
  ),
  talk(
    "result",
    ["Hello", "4821", "Thanks", "Bye"],
    {
      shop: [call("sign_in"), "Thank you.", "Welcome.", "Bye."],
      sign_in: ["Your code?", call("try_code")],
    },
    { state: () => ({ isLocked: false }), variants: { a: {}, b: { state: () => ({ isLocked: true }) } } },
  ),
  pair(
    "sibling",
    { shop: [[call("price"), ask("Any left?")], "I asked."], [clerk.name]: ["Plenty."] },
    {
      tools: { price: () => sleep(100).then(() => Promise.reject(new Error("till offline"))) },
    },
  ),
  pair("provider", ["Hi."], { model: model([{ error: "overloaded" }, "Hi."]) }),
  pair("parallel", counting(["north", "south", "east"]), {
    model: model(counting(["east", "north", "south"]), { minMs: 50, maxMs: 900 }),
  }),
  pair(
    "record",
    [call("price"), "Found."],
    { tools: { price: () => ({ notes: FILLER, pounds: 5 }) } },
    {
      tools: { price: () => ({ pounds: 4, notes: FILLER }) },
    },
  ),
  pair("keys", [call("note", { x: 1, y: 2 }), "Noted."], { model: model([call("note", { y: 2, x: 1 }), "Noted."]) }),
  pair(
    "prompts",
    ["Hi."],
    { agent: curtShop },
    {
      expect: { says: "sale", neverSays: "Hi", calls: "price", stack: "till" },
      check: () => assert.fail("The basket is empty."),
      scores: { warmth: () => ({ score: 2, pass: false, reason: "It is curt." }), words: () => 1 },
    },
  ),
  talk(
    "long",
    TURNS.map((turn) => `Question ${turn}`),
    longTalk(),
    {
      voice: true,
      variants: { a: {}, b: { model: model(longTalk(100)) } },
      expect: { neverCalls: "erase" },
    },
  ),
  talk("wordy", ["Hello"], [`${FILLER}Secret.`], { expect: { neverSays: "Secret", says: "Goodbye" } }),
  talk("hebrew", ["Hello"], [call("note", { text: HEBREW }), HEBREW], { voice: true, expect: { says: "refund" } }),
  talk(
    "hang-up",
    ["Hello", "I was going to ask about all of your opening hours", { hangUp: true, atMs: 4500 }],
    ["Hi."],
    {
      voice: true,
    },
  ),
  talk("slow", ["One", "Two", "Three"], ["1", call("price"), "2", "3"]),
  talk("perturbed", ["Hello"], [call("price"), "Four pounds."], {
    perturb: [
      { model: "shop", answers: [{ call: "erase" }] },
      { tool: "price", lateMs: 2000 },
      { caller: "interrupts", on: { event: "speech", of: "shop" } },
      { tool: "note", fails: "once" },
    ],
  }),
];
