import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { agent, call, tool } from "offbook";
import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { firstDifferenceOf } from "../../../reports/html/page/first-difference.ts";
import { converse } from "../../support/conversation.ts";
import { goTo, openReport } from "../browser.ts";
import { SHOWCASE, sharedReport } from "../reported.ts";

// The page runs in browsers that have this. Node 20 does not.
Map.groupBy ??= (items, keyOf) =>
  items.reduce((groups, item) => groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]), new Map());

const DATA_PATTERN = /(?<=id="offbook-data">).*?(?=<\/script>)/s;
const NEW = "CHANGED";
const report = sharedReport(SHOWCASE, "--trials", "1");
let data;
beforeAll(() => {
  data = JSON.parse(readFileSync(report.file, "utf8").match(DATA_PATTERN)[0]);
});

/** By an event's type, the ways in which one thing in it can change. */
const CHANGES = {
  caller_turn: [({ text }) => ({ text: `${text} ${NEW}` })],
  speech: [({ text }) => ({ text: `${NEW} ${text}` }), () => ({ unheard: NEW }), () => ({ agent: NEW })],
  tool_call: [() => ({ name: NEW }), ({ input }) => ({ input: { [NEW]: 1, ...input } })],
  tool_result: [
    () => ({ output: NEW, error: undefined, cancelled: undefined }),
    () => ({ error: NEW, cancelled: undefined }),
  ],
  transition: [() => ({ stack: NEW }), () => ({ result: { ok: NEW } }), () => ({ error: NEW })],
  model_response: [() => ({ error: NEW, cancelled: undefined })],
};

const changedTraces = () =>
  fc.tuple(fc.constantFrom(...data.runs), fc.nat(), fc.nat()).map(([run, which, how]) => {
    const events = data.traces[run.digest];
    const seqs = [...events.keys()].filter((seq) => CHANGES[events[seq].type]);
    const seq = seqs[which % seqs.length];
    const event = events[seq];
    const change = CHANGES[event.type][how % CHANGES[event.type].length](event);
    // A model's answer is in the row of its request.
    const rowSeq = event.type === "model_response" ? events.findIndex(({ id }) => id === event.id) : seq;
    return { run, events, changed: events.with(seq, { ...event, ...change }), rowSeq, type: event.type };
  });

test("a trace with one thing changed parts from its original exactly there", () => {
  const property = fc.property(changedTraces(), ({ events, changed, rowSeq, type }) => {
    const [left, right] = firstDifferenceOf(events, changed);
    expect(right).toBe(rowSeq);
    if (type !== "model_response") expect(left).toBe(rowSeq);
    expect(firstDifferenceOf(changed, events)).toEqual([right, left]);
  });
  fc.assert(property, { seed: 19, numRuns: 500 });
});

test("the page marks that row, and shows nothing of the change above the line", async (context) => {
  const samples = fc.sample(changedTraces(), { seed: 7, numRuns: 20 });
  const edited = structuredClone(data);
  for (const [index, { run, changed }] of samples.entries()) {
    const [id, digest] = [1000 + index, `changed ${index}`];
    edited.runs.push({ ...run, id, digest, failures: [] });
    edited.cases[0].samples.push({ id, digest, verdict: "pass", trial: 1 });
    edited.traces[digest] = changed;
  }
  const file = report.path("edited.html");
  writeFileSync(
    file,
    readFileSync(report.file, "utf8").replace(DATA_PATTERN, () => JSON.stringify(edited)),
  );
  const page = await openReport(context, file, { hash: "#run=1" });
  for (const [index, { run }] of samples.entries()) {
    await goTo(page, `#run=${run.id}&beside=${1000 + index}`);
    const rows = await page.$$eval(".pair > :last-child .transcript li", (all) =>
      all.map((row) => ({ text: row.textContent, isMarked: row.matches(".divergence ~ .pair .parted") })),
    );
    const first = rows.findIndex(({ text }) => text.includes(NEW));
    expect(rows[first], `sample ${index}`).toMatchObject({ isMarked: true });
  }
});

const SHELVES = ["north", "south", "east"];
const timings = fc.record({
  latencyMs: fc.oneof(fc.constant(0), fc.constant({ minMs: 0, maxMs: 3000 })),
  toolMs: fc.array(fc.oneof(fc.constant(0), fc.nat(4000)), { minLength: 3, maxLength: 3 }),
  order: fc.shuffledSubarray([0, 1, 2, 3, 4, 5], { minLength: 6 }),
  keys: fc.shuffledSubarray(["shelf", "unit"], { minLength: 2 }),
  seed: fc.nat(1000),
});

/** Three sub-agents and three tools at once, and then two rounds that the agent talks over. */
async function stockTake({ latencyMs, toolMs, order, keys, seed }, voice, steps = ["hold", "pay"]) {
  const inputFor = (shelf) => Object.fromEntries(keys.map((key) => [key, key === "shelf" ? shelf : "box"]));
  const run = (input) => sleep(toolMs[SHELVES.indexOf(input.shelf)], inputFor(input.shelf));
  const count = tool({ description: "Counts.", input: z.looseObject({}), run });
  const round = SHELVES.flatMap((shelf) => [
    call("count", inputFor(shelf)),
    call("task", { agent: "clerk", brief: shelf }),
  ]);
  const shop = [
    order.map((index) => round[index]),
    ...steps.map((name, index) => [`Step ${index}, which takes a while.`, call(name, inputFor("north"))]),
    "Done.",
  ];
  const model = ({ agent: name, messages }) => {
    if (name === "shop") return shop[messages.filter(({ calls }) => calls).length];
    return messages.length === 1 ? call("count", inputFor(messages[0].text)) : `${messages[0].text} is full`;
  };
  const result = await converse({
    agent: agent({ name: "shop", instructions: "", tools: { count, hold: count, pay: count } }),
    agents: [agent({ name: "clerk", mode: "subagent", description: "Counts.", instructions: "", tools: { count } })],
    ...{ caller: ["Count it all"], model, latencyMs, voice, options: { seed } },
  });
  expect(result.toolCalls).toHaveLength(11);
  return result.events;
}

test("runs that differ only in times, or in the order of parallel work and of keys, do not part", async () => {
  const property = fc.asyncProperty(timings, timings, fc.boolean(), async (one, other, voice) => {
    expect(firstDifferenceOf(await stockTake(one, voice), await stockTake(other, voice))).toBeUndefined();
  });
  await fc.assert(property, { seed: 19, numRuns: 60 });
});

test("the order of calls that are made one after the other does count, whatever the timing", async () => {
  const property = fc.asyncProperty(timings, timings, fc.boolean(), async (one, other, voice) => {
    const [left, right] = [await stockTake(one, voice), await stockTake(other, voice, ["pay", "hold"])];
    const [leftSeq, rightSeq] = firstDifferenceOf(left, right);
    expect([left[leftSeq].name, right[rightSeq].name]).toEqual(["hold", "pay"]);
  });
  await fc.assert(property, { seed: 19, numRuns: 20 });
});

test("the calls of one response do not part runs even if a framework runs them one by one", async () => {
  const oneByOne = async (names) => {
    const look = tool({ description: "", run: () => "ok" });
    const { events } = await converse({
      agent: agent({ name: "shop", instructions: "", tools: { hold: look, pay: look } }),
      caller: ["Hello"],
      model: ({ messages }) => (messages.length === 1 ? names.map((name) => call(name)) : "Done."),
    });
    const isTool = ({ type }) => type.startsWith("tool_");
    return events.toSpliced(events.findIndex(isTool), 4, ...events.filter(isTool).sort((a, b) => a.id - b.id));
  };
  expect(firstDifferenceOf(await oneByOne(["hold", "pay"]), await oneByOne(["pay", "hold"]))).toBeUndefined();
});

test("a run that stops early parts where the other goes on", () => {
  const events = data.traces[data.runs[0].digest];
  const seq = events.findIndex(({ type }) => type === "tool_call");
  expect(firstDifferenceOf(events.slice(0, seq), events)).toEqual([undefined, seq]);
});
