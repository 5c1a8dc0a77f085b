/** What a pattern matches, and the patterns that are refused because they never could. */
import { agent, call, run, scenario, script, tool } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { callingTool, converse } from "../../support/conversation.ts";

const mute = agent({ name: "a", instructions: "" });
const idle = () => "ok";

test.for([
  ["We won’t pay", "we won't", true],
  ["We won't pay", "won’t", true],
  ["Say “yes”", 'say "yes"', true],
  ["It is 20\u00a0euros,\n  today", "20 euros, today\n", true],
  ["Gone—for good", "gone - for good", true],
  ["Cafe\u0301 Straße, ｎｏ ﬁ\u00adle…", "CAFÉ STRASSE, no file...", true],
  ["No more", " no ", true],
  ["I know more", " no ", false],
  ["Total - 5", "-5", false],
  ["A well-known fact", "—", false],
  ["We won’t\npay", /won't pay/, true],
  ["We won't pay", /won’t/, true],
  ["Dial 555‑0100", { matches: "\\d{3}-\\d{4}\n" }, true],
  ["One\nTwo", /^Two/m, true],
  ["We won’t pay", /^(?!.*won't)/, false],
  ["A well-known fact", /—|delve/, false],
  ["Gone—for good", /^[^—]*$/, false],
  ["Gone—for good", /^[ -~]*$/, false],
  ["See /docs/billing/ or C:\\data. **Done.**", "/docs/billing/ or C:\\data. **Done.**", true],
])("text %# matches alike in each expectation and in a caller's branch", async ([text, pattern, matches]) => {
  const { failures, messages } = await converse({
    agent: mute,
    caller: ["hi", { ifHeard: pattern, steps: ["7"], otherwise: ["8"] }],
    model: { a: [text, "8"] },
    expect: { afterTurn: { 1: { says: pattern, neverSays: pattern } } },
  });
  expect(failures.map(({ code }) => code)).toEqual([matches ? "expectation.neverSays" : "expectation.says"]);
  expect(messages[2].text).toBe(matches ? "7" : "8");
});

test("typography excuses no forbidden call, though a required value is exact", async () => {
  const made = { name: "work", output: { note: "Won't pay\n" } };
  const { failures } = await run(
    callingTool(() => ({ note: "Won’t pay" }), { expect: { calls: made, neverCalls: made } }),
  );
  expect(failures.map(({ code }) => code)).toEqual(["expectation.calls", "expectation.neverCalls"]);
});

test("what a model is shown matches through the escapes of a tool's JSON", async () => {
  const result = await run(callingTool(() => ({ note: 'The\n"PIN"' }), { expect: { neverShown: "the “pin”" } }));
  expect(result.reason).toContain("never should be");
});

test.for([
  [{ neverSays: "/pay \\d+/i" }, /neverSays.*Write \{ matches: 'pay \\d\+' \}/],
  [{ neverSays: ["ok", { agent: "a", text: "pay|credit" }] }, /neverSays\.1\.text.*regular expression/],
  [{ neverShown: "card.*number" }, /regular expression/],
  [{ neverSays: "sorry$" }, /regular expression/],
  [{ neverSays: { matches: "/pay/" } }, /slashes/],
  [{ neverSays: { matches: "\bpay" } }, /backspace/],
  [{ neverSays: { matches: "(" } }, /Invalid regular expression/],
  [{ says: { matches: "pay|" } }, /matches every text/],
  [{ says: new RegExp(undefined) }, /matches every text/],
  [{ says: " " }, /empty/],
  [{ neverCalls: [] }, /neverCalls: It is empty/],
  [{ afterTurn: { 1: { says: [] } } }, /afterTurn\.1\.says: It is empty/],
  [{ results: {} }, /results: It is empty/],
  [{ latency: {} }, /latency: It is empty/],
  [{ neverSays: undefined }, /neverSays: It is undefined/],
  [{ latency: { maxMs: undefined } }, /latency\.maxMs: It is undefined/],
  [{ calls: { name: "work", input: undefined } }, /input: It is undefined/],
  [{ afterTurn: { 1: { state: { seats: [{ id: undefined }] } } } }, /state\.seats\.0\.id: It is undefined/],
  [{ neverCalls: { name: "work", input: null } }, /never null/],
  [{ neverCalls: { name: "work", input: { id: "/^A/" } } }, /input\.id.*regular expression/],
  [{ neverCalls: { name: "work", output: { id: { matches: "/A/" } } } }, /slashes/],
  [{ neverCalls: { name: "work", output: { at: new Date(0) } } }, /JSON, which has no Date/],
  [{ neverCalls: { name: "work", input: { id: (id) => id > 1 } } }, /no Function/],
  [{ neverCalls: { name: "work", input: expect.anything() } }, /matcher/],
])("mistake %# is refused", ([wanted, message]) => {
  expect(() => callingTool(idle, { expect: wanted })).toThrow(message);
});

test("a wildcard, an empty list beside another key, and a key of another agent's tool are no mistakes", async () => {
  const neverCalls = { name: "work", agent: "billing", input: { invoice: "7" } };
  const wanted = { calls: { name: "work", output: /.*/ }, neverSays: [], neverCalls };
  const result = await run(callingTool(() => "ok", { expect: wanted, knownNames: ["billing"] }));
  expect(result.reason).toBe(null);
});

test("a caller's branch and a variant are held to the same rules", () => {
  expect(() => script([{ ifHeard: "/yes/", steps: [] }])).toThrow(/regular expression/);
  expect(() => callingTool(idle, { variants: { b: { expect: { says: undefined } } } })).toThrow(/undefined/);
});

const Leg = z.object({
  city: z.string(),
  get next() {
    return Leg.optional();
  },
});
const book = tool({
  description: "",
  input: z.object({
    id: z.string(),
    seats: z.coerce.number().int().optional(),
    cabin: z.enum(["economy", "business"]).optional(),
    legs: z.array(Leg).nullish(),
    pay: z.union([z.object({ card: z.string() }), z.object({ points: z.number() })]).optional(),
    notes: z.record(z.string(), z.string()).optional(),
  }),
  run: idle,
});

test.for([
  [{ ID: "7" }, /schema has no input\.ID\. Did you mean "id"/],
  [{ id: 7 }, /input\.id is 7, but .* type string/],
  [{ seats: 1.5 }, /type integer/],
  [{ cabin: "buisness" }, /Did you mean "business"/],
  [{ legs: [{ next: { town: "Oslo" } }] }, /no input\.legs\.0\.next\.town/],
  [{ legs: /Oslo/ }, /type array or null/],
  [{ pay: { cash: 1 } }, /no input\.pay\.cash/],
  [{ notes: { any: 1 } }, /type string/],
  [{ id: { matches: "^\\d$" } }, /book was called/],
  [{ id: "8", seats: "3", legs: null, pay: { points: 1 }, notes: { any: /x/ } }, /^pass$/],
])("input %# of neverCalls is held to the tool's schema", async ([input, outcome]) => {
  const result = converse({
    agent: agent({ name: "a", instructions: "", tools: { book } }),
    caller: ["hi"],
    model: { a: [call("book", { id: "7", seats: "2" }), "Booked."] },
    expect: { neverCalls: { name: "book", input } },
  });
  expect(await result.then(({ reason }) => reason ?? "pass", String)).toMatch(outcome);
});

test("a variant's expect is merged by key, and by turn", async () => {
  const base = { neverCalls: "work", says: "bye", afterTurn: { 1: { neverSays: "done" } } };
  const variants = {
    merged: { expect: { says: "done", afterTurn: { 1: { calls: "work" } } } },
    removed: { expect: { neverCalls: [], afterTurn: { 1: { neverSays: [] } } } },
  };
  const varied = scenario({ ...callingTool(idle, { expect: base, variants }) });
  const codes = async (variant) => (await run(varied, { variant })).failures.map(({ code }) => code);
  expect(await codes("merged")).toEqual(["expectation.neverCalls", "expectation.neverSays"]);
  expect(await codes("removed")).toEqual(["expectation.says"]);
});

class Pin {
  #digits;
  constructor(digits) {
    this.#digits = digits;
  }
  get length() {
    return this.#digits.length;
  }
}
const pins = { 1: new Pin("1"), 2: new Pin("2") };

test.for([
  (n) => new URL(`https://shop.test/${n}`),
  (n) => new URLSearchParams({ n }),
  (n) => new Date(n),
  (n) => new Error(`${n}`),
  (n) => new (n === 1 ? TypeError : RangeError)("same"),
  (n) => new Map([[{ n }, "same"]]),
  (n) => new Map(Object.entries(n === 1 ? { a: 1, b: 2 } : { a: 1 })),
  (n) => new Set([new URL(`https://shop.test/${n}`)]),
  (n) => new Uint8Array(3 - n),
  (n) => pins[n],
  (n) => (n === 1 ? pins[1] : {}),
])("object %# in the state equals only its like", async (make) => {
  const failed = async (n) => {
    const wanted = { state: { held: make(n) } };
    const keys = { state: () => ({ held: make(1) }), expect: { ...wanted, afterTurn: { 1: wanted } } };
    return (await run(callingTool(idle, keys))).failures.length;
  };
  expect([await failed(1), await failed(2)]).toEqual([0, 2]);
});
