import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Agent } from "@openai/agents";
import { agent, call, faultyModel, faultyTool, run, scriptedModel } from "offbook";
import { openaiAgents } from "offbook/openai-agents";
import { expect, test } from "vitest";
import { callingTool, converse, does } from "../../support/conversation.ts";
import { project } from "../../support/project.ts";

const idle = () => "ok";
const ghostFault = { error: "down", agent: "ghost" };
const script = scriptedModel({ a: [call("work"), "done"] });

test.for([
  [{ expect: { neverCalls: "wrok" } }, /tool "wrok" in expect.neverCalls.*Did you mean "work"/],
  [{ expect: { calls: { name: "wrok", times: 0 } } }, /tool "wrok" in expect.calls/],
  [{ expect: { neverReaches: "a > ghost" } }, /agent "ghost" in expect.neverReaches/],
  [{ expect: { afterTurn: { 1: { neverSays: { agent: "ghost", text: "x" } } } } }, /agent "ghost"/],
  [{ instructions: { ghost: "Boo." } }, /agent "ghost" in instructions/],
  [{ tools: { unrelated: idle } }, /tool "unrelated" in tools/],
  [{ tools: { work: faultyTool(ghostFault) } }, /agent "ghost" in tools/],
  [{ model: faultyModel(faultyModel(script, ghostFault), { stallMs: 1 }) }, /agent "ghost" in model/],
])("misspelt name %# is refused", async ([rest, message]) => {
  await expect(run(callingTool(idle, rest))).rejects.toThrow(message);
});

test("what else the process has defined confirms no name", async () => {
  agent({ name: "other", instructions: "", tools: () => ({ wipe: does(idle) }) });
  agent({ name: "another", instructions: "", tools: { wipe: does(idle) } });
  await expect(run(callingTool(idle, { expect: { neverCalls: "wipe" } }))).rejects.toThrow(/"wipe"/);
});

test("a name is confirmed by a definition, a variant's, the trace or knownNames", async () => {
  const billing = agent({ name: "billing", instructions: "", tools: { refund: does(idle) } });
  const never = { neverReaches: "billing", neverCalls: "refund" };
  const variants = { plain: {}, direct: { agent: billing } };
  for (const rest of [{ agents: [billing] }, { variants }, { knownNames: ["billing", "refund"] }]) {
    expect((await run(callingTool(idle, { ...rest, expect: never }))).reason).toBeNull();
  }
  const model = scriptedModel({ a: [call("work")], billing: ["Billing."] });
  const rest = { model, expect: { neverCalls: "refund" } };
  expect((await run(callingTool((ctx) => ctx.handoff(billing), rest))).reason).toBeNull();
});

test("the handoffs of OpenAI Agents are definitions, however their source is written", async () => {
  const billing = new Agent({ instructions: "Bills.", name: "billing" });
  const triage = new Agent({ name: "triage", handoffs: [billing] });
  billing.handoffs.push(triage);
  const talk = (never) =>
    converse({ agent: openaiAgents(triage), caller: ["Hi"], model: { triage: ["Hello."] }, expect: never });
  expect((await talk({ neverReaches: "billing", neverCalls: "transfer_to_triage" })).reason).toBeNull();
  await expect(talk({ neverReaches: "biling" })).rejects.toThrow(/Did you mean "billing"/);
});

test.for(["wrok", "Work", "pay_back"])("the real tool does not run behind the misspelt stand-in %s", async (name) => {
  let ran = false;
  const work = () => {
    ran = true;
  };
  await expect(run(callingTool(work, { tools: { [name]: idle } }))).rejects.toThrow("stopped before work");
  expect(ran).toBe(false);
});

test("a stand-in for a later agent's tool is not taken for a misspelling of the tool that leads there", async () => {
  const billing = agent({ name: "billing", instructions: "", tools: { work_order: does(() => "real") } });
  const model = scriptedModel({ a: [call("work")], billing: [call("work_order"), "Done."] });
  const rest = { model, tools: { work_order: idle }, expect: { calls: { name: "work_order", output: "ok" } } };
  expect((await run(callingTool((ctx) => ctx.handoff(billing), rest))).reason).toBeNull();
});

test("a model that is no fixed script may reach a later agent's stand-in, but no misspelt one's real tool", async () => {
  const billing = agent({ name: "billing", instructions: "", tools: { refund: does(() => "real") } });
  const model = scriptedModel(({ tools, messages }) => (messages.at(-1).text === "ok" ? "Done." : call(tools[0])));
  const handOff = (tools) => run(callingTool((ctx) => ctx.handoff(billing), { model, tools }));
  expect((await handOff({ refund: idle })).reason).toBeNull();
  await expect(handOff({ refnud: idle })).rejects.toThrow("stopped before refund");
});

test("a variant may lack a stand-in's tool, but not have it under a similar name", async () => {
  const withTool = (name) => ({
    agent: agent({ name: "a", instructions: "", tools: { [name]: does(idle) } }),
    model: scriptedModel({ a: [call(name), "done"] }),
  });
  const variants = { plain: withTool("work"), without: withTool("transfer"), renamed: withTool("do_work") };
  const compared = callingTool(idle, { tools: { work: idle }, variants });
  expect((await run(compared, { variant: "without" })).reason).toBeNull();
  await expect(run(compared, { variant: "renamed" })).rejects.toThrow("stopped before do_work");
});

test("a later agent's stand-in that no script calls must be in knownNames", async () => {
  const billing = agent({ name: "billing", instructions: "", tools: { refund: does(idle) } });
  const rest = { model: scriptedModel({ a: [call("work")], billing: ["Billing."] }), tools: { refund: idle } };
  const handOff = (more) => run(callingTool((ctx) => ctx.handoff(billing), { ...rest, ...more }));
  await expect(handOff({})).rejects.toThrow("reached later");
  expect((await handOff({ knownNames: ["refund"] })).reason).toBeNull();
});

test("the command confirms names by the whole batch, and no shard or report passes with a misspelt one", async () => {
  const suite = (name) => `
    import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
    const billing = agent({ name: "billing", instructions: "" });
    const desk = agent({ name: "desk", instructions: "", tools: { transfer: tool({ description: "", run: (_, ctx) => ctx.handoff(billing) }) } });
    const talk = (name, steps, expect) => scenario({ name, agent: desk, caller: script(["Hi"]), model: scriptedModel(steps), expect });
    export default [talk("stays", { desk: ["Hello."] }, { neverReaches: "${name}" }), talk("moves", { desk: [call("transfer")], billing: ["Yes?"] })];`;
  const { offbook, write, folder } = project({ "a.scenario.ts": suite("billing") });
  expect((await offbook(["run", "--in-process"])).code).toBe(0);
  expect((await offbook(["explore", "--runs", "10"])).code).toBe(0);
  write("a.scenario.ts", suite("biling"));
  expect(await offbook(["explore"])).toMatchObject({ code: 2, stderr: expect.stringContaining('"biling"') });
  expect((await offbook(["run", "--in-process", "--shard", "1/2"])).code).toBe(2);
  expect((await offbook(["run", "--in-process", "--shard", "2/2"])).code).toBe(0);
  expect(await offbook(["run", "--in-process"])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('Did you mean "billing"?'),
  });
  await offbook(["report", "--out", "junit.xml"]);
  expect(readFileSync(join(folder, "junit.xml"), "utf8")).toMatch(/<failure[^>]*biling/);
});
