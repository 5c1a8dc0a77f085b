import { agent, call, task } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { flowCoverageOf } from "../../../engine/trace/flow.ts";
import { CoverageTally } from "../../../reports/coverage/coverage.ts";
import { coverageRows } from "../../../reports/terminal/coverage.ts";
import { converse, does } from "../../support/conversation.ts";

const ask = task({
  name: "ask",
  instructions: "",
  result: z.string(),
  tools: { save: does((ctx) => ctx.complete("x")) },
});
const billing = agent({ name: "billing", instructions: "", tools: { refund: does(() => "ok") } });
const front = agent({
  name: "front",
  instructions: "",
  tools: { collect: does((ctx) => ctx.delegate(ask)), transfer: does((ctx) => ctx.handoff(billing)) },
});

const collects = () =>
  converse({ agent: front, caller: ["hi"], model: { front: [call("collect"), "Saved."], ask: [call("save")] } });
const transfers = () =>
  converse({ agent: front, caller: ["hi"], model: { front: [call("transfer")], billing: ["Yes?"] } });

function coverageOf(...results) {
  const tally = new CoverageTally();
  for (const { events } of results) tally.add(JSON.parse(JSON.stringify(flowCoverageOf(events))));
  return tally.coverage();
}

test("runs add up to one graph, whatever their order", async () => {
  const [first, second] = [await collects(), await transfers()];
  const coverage = coverageOf(first, second, first);
  expect(coverage).toEqual(coverageOf(second, first, first));
  expect(coverage.agents).toEqual([
    { name: "ask", entries: 2, tools: [{ name: "save", calls: 2 }] },
    { name: "billing", entries: 1, tools: [{ name: "refund", calls: 0 }] },
    {
      name: "front",
      entries: 3,
      tools: [
        { name: "collect", calls: 2 },
        { name: "transfer", calls: 1 },
      ],
    },
  ]);
  expect(coverage.transitions.map(({ kind, from, to, count }) => `${kind} ${from} ${to} ${count}`)).toEqual([
    "start null front 3",
    "return ask front 2",
    "delegate front ask 2",
    "handoff front billing 1",
  ]);
  expect(coverageRows(coverage)).toEqual([
    ["Coverage", "3 agents, 4 transitions, 3 of 4 tools called"],
    ["", expect.stringContaining("Never called: billing.refund")],
  ]);
});

test("a tool that the model made up is not counted", async () => {
  const result = await converse({ agent: billing, caller: ["hi"], model: { billing: [call("invented"), "Sorry."] } });
  expect(coverageOf(result).agents[0].tools).toEqual([{ name: "refund", calls: 0 }]);
});

test("a task that was only unwound by a hang-up has not returned", async () => {
  const result = await converse({ agent: front, caller: ["hi"], model: { front: [call("collect")], ask: ["What?"] } });
  expect(coverageOf(result).transitions.map(({ kind }) => kind)).toEqual(["start", "delegate"]);
});
