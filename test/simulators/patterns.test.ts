import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { project, ROOT } from "../support/project.ts";
import { serveProvider } from "../support/provider.mjs";

const PATTERNS = ["single", "tasks", "subagents", "handoffs"];

const TEAM = `
import { agent, app, call, httpAgent, liveModel, patterns, recast, scenario, script, scriptedModel, tool } from "offbook";
const desk = (name, model) =>
  agent({
    name,
    model,
    description: "Knows " + name + ".",
    instructions: (name + " rule. ").repeat(600),
    tools: { ["read_" + name]: tool({ description: "Read.", run: () => "record ".repeat(400) }) },
  });
const router = agent({ name: "front", instructions: "Route the caller. ".repeat(300) });
const team = { router, specialists: [desk("orders"), desk("bills")] };
const about = (by, calls = [call("read_" + by)]) => ({ say: "About " + by, work: { by, calls }, reply: "That is fine." });
`;

async function estimatesOf(source, { run = [], flags = [] } = {}) {
  const folder = project({ "a.scenario.ts": TEAM + source });
  await folder.offbook(["run", ...run]);
  const { stdout, stderr } = await folder.offbook(["patterns", "--json", ...flags]);
  expect(stderr).toBe("");
  return { ...folder, report: JSON.parse(stdout) };
}

/** Each variant's runs as they really went: the mean cost, and the mean wait of a turn. */
function realFiguresOf(query) {
  const rows = query("SELECT variant, summary FROM runs").map((row) => ({ ...row, ...JSON.parse(row.summary) }));
  const mean = (values) => values.reduce((a, b) => a + b) / values.length;
  const costOf = ({ spend }) => Object.values(spend.agents).reduce((sum, { costUsd }) => sum + costUsd, 0);
  return (pattern) => {
    const runs = rows.filter(({ variant }) => variant === pattern);
    return {
      costUsd: mean(runs.map(costOf)),
      waitMs: mean(runs.flatMap(({ turns }) => turns.map(({ latencyMs }) => latencyMs))),
    };
  };
}

const errorOf = (estimate, real) => Math.abs(estimate / real - 1);

test("runs of each pattern give what the others really take", async () => {
  const { report, query } = await estimatesOf(`
      const briefed = (turns) => turns.map((turn, index) => ({
        ...turn,
        work: [turn.work].flat().map((work) => ({
          ...work,
          brief: [index > 0 && turns[index - 1].reply, turn.say, ...work.calls.map(() => "{}")].filter(Boolean).join("\\n"),
        })),
      }));
      const both = { say: "Both", work: ["bills", "orders"].map((by) => ({ ...about(by).work, findings: "No faults." })), reply: "All is fine." };
      const options = { like: "anthropic/claude-sonnet-4-5", latencyMs: 500, tokensPerSecond: 50 };
      export default Object.entries({
        "there and back": [about("orders"), about("orders", []), about("bills"), about("orders"), both],
        "never reaches bills": [about("orders")],
      }).map(([name, turns]) => scenario({ name, ...recast(team, briefed(turns), options) }));`);

  const real = realFiguresOf(query);
  expect(report.flows.map(({ used }) => used)).toEqual([["handoffs"], ["subagents"], ["tasks"]]);
  expect(report.leftOut).toEqual({ erred: 0, singleAgent: 2, promptsUnseen: 0 });
  for (const { variant, own, estimates, check, assumptions } of report.flows) {
    expect(own.costUsd).toBeCloseTo(real(variant).costUsd, 9);
    expect(check).toMatchObject({ of: "cost", runsOutsideTolerance: 0 });
    expect(assumptions).toMatchObject({ borrowedAgents: ["bills"], unseenAgents: [], scaledModels: [] });
    for (const pattern of PATTERNS) {
      const pair = `${pattern} from ${variant}`;
      expect(errorOf(estimates[pattern].costUsd, real(pattern).costUsd), pair).toBeLessThan(0.01);
      expect(errorOf(estimates[pattern].waitMs, real(pattern).waitMs), pair).toBeLessThan(0.01);
    }
  }
});

/** Routes rightly with whatever tools it is offered. It counts by characters, reasons, and has a warm cache. */
function answerAsProvider({ messages, tools = [] }, index, sent) {
  const offered = tools.map((tool) => tool.function.name);
  const last = messages.at(-1);
  const topic = /About (\w+)/.exec(messages.findLast(({ role }) => role === "user").content)[1];
  const isDone = last.role === "tool" && /^(record|That is)/.test(last.content);
  const name = ["read_", "ask_", "delegate_to_", "transfer_to_"]
    .map((verb) => verb + topic)
    .find((n) => offered.includes(n));
  const input = name === undefined ? { summary: "Done." } : name.startsWith("ask_") ? { brief: `About ${topic}` } : {};
  const answer = isDone ? { text: "That is fine." } : { calls: [[name ?? "finish", input, `call_${index}`]] };
  const prompt = JSON.stringify([tools, messages]).slice(0, -2);
  const warm = JSON.stringify([tools, messages[0]]).length;
  const cached = Math.max(warm, ...sent.filter((earlier) => prompt.startsWith(earlier)).map(({ length }) => length));
  sent.push(prompt);
  const usage = {
    prompt_tokens: Math.ceil(prompt.length / 4),
    completion_tokens: 60 + Math.ceil(JSON.stringify(answer).length / 4),
    prompt_tokens_details: { cached_tokens: Math.floor(cached / 4) },
  };
  const tool_calls = answer.calls?.map(([name, input, id]) => ({
    index: 0,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  const delta = { role: "assistant", content: answer.text, tool_calls };
  const chunk = { choices: [{ index: 0, delta, finish_reason: tool_calls ? "tool_calls" : "stop" }], usage };
  return { body: `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n` };
}

test("a provider's own counts and cache hits carry over to the other patterns, with each agent's model", async () => {
  const sent = [];
  const provider = await serveProvider((body, index) => answerAsProvider(body, index, sent));
  onTestFinished(provider.stop);
  const { report, query } = await estimatesOf(
    `const on = (model) => liveModel({ baseURL: "${provider.baseURL}", model, like: "openai/" + model });
    const specialists = [desk("orders", on("gpt-4.1-mini")), desk("bills", on("gpt-4.1-mini"))];
    export default scenario({
      name: "taped",
      agent: router,
      model: on("gpt-4.1"),
      variants: patterns({ router, specialists }),
      caller: script(["About orders", "About bills", "About bills", "About orders"]),
    });`,
    { run: ["--record"] },
  );

  const real = realFiguresOf(query);
  expect(report.flows).toHaveLength(3);
  for (const { variant, estimates, check, assumptions } of report.flows) {
    expect(check.runsOutsideTolerance).toBe(0);
    expect(assumptions.scaledModels).toEqual(["openai/gpt-4.1", "openai/gpt-4.1-mini"]);
    expect(assumptions.singleAgentModels).toEqual(["openai/gpt-4.1"]);
    for (const pattern of PATTERNS) {
      expect(errorOf(estimates[pattern].costUsd, real(pattern).costUsd), `${pattern} from ${variant}`).toBeLessThan(
        0.1,
      );
    }
  }
});

test("the check fails for an app that shows its agents less than the pattern does, and no price is not free", async () => {
  const { report, offbook } = await estimatesOf(`
    const windowed = (keep) => app(() => {
      const messages = [];
      return async (text) => {
        messages.push({ role: "user", content: text });
        const system = { role: "system", content: messages.length > 1 ? "You advise." : "You greet." };
        const body = JSON.stringify({ model: "gpt-4.1", messages: [system, ...messages.slice(-keep)] });
        const response = await fetch("https://api.openai.com/v1/chat/completions", { method: "POST", body });
        messages.push((await response.json()).choices[0].message);
        return messages.at(-1).content;
      };
    }, { agents: { ["greeter" + keep]: "You greet", adviser: "You advise" } });
    const caller = script([1, 2, 3, 4, 5].map((number) => ("Question " + number + ". ").repeat(20)));
    const hostile = { router: agent({ name: "x\\u001b[2J", instructions: "Route." }), specialists: [desk("orders")] };
    const { variants, ...unpriced } = recast(hostile, [about("orders")]);
    const slow = agent({ name: "slow", instructions: "Read.", tools: { read: tool({ description: "Read.", run: async (_, ctx) => (await ctx.reply(), "record ".repeat(99)) }) } });
    const { handoffs } = patterns({ router: agent({ name: "z", instructions: "Route." }), specialists: [slow] });
    const steps = { z: [call("transfer_to_slow")], slow: [call("read"), "One moment.", "Found it."] };
    export default [
      ...[3, 99].map((keep) => scenario({ name: "keeps " + keep, agent: windowed(keep), caller, model: scriptedModel(() => "Yes.") })),
      scenario({ name: "unpriced", ...unpriced, ...variants.tasks }),
      scenario({ name: "speaks in a tool", ...handoffs, caller: script(["Hi"]), model: scriptedModel(steps) }),
    ];`);

  const [trimmed, , unpriced] = report.flows;
  expect(report.flows.map(({ check }) => check.runsOutsideTolerance)).toEqual([1, 0, 0, 0]);
  expect(trimmed.check.worst.error).toBeGreaterThan(0.2);
  expect([unpriced.own, ...Object.values(unpriced.estimates)].map(({ costUsd }) => costUsd)).toEqual(
    new Array(5).fill(null),
  );
  expect(unpriced.check).toMatchObject({ of: "tokens", runsOutsideTolerance: 0 });

  const [plain, priced, unknown] = await Promise.all(
    [[], ["--like", "openai/gpt-4.1", "--json"], ["--like", "no-such-model"]].map((flags) =>
      offbook(["patterns", ...flags]),
    ),
  );
  expect(plain.stdout).toMatch(/Unreliable: the estimate for handoffs .* \(keeps 3\).*unknown.*--like/s);
  expect(plain.stdout).not.toContain("\u001b");
  const { own, check } = JSON.parse(priced.stdout).flows[2];
  expect(own.costUsd).toBeCloseTo((2 * own.inputTokens - 1.5 * own.cachedTokens + 8 * own.outputTokens) / 1e6, 9);
  expect(check).toMatchObject({ of: "cost", runsOutsideTolerance: 0 });
  expect([unknown.code, unknown.stderr]).toEqual([2, expect.stringContaining("no-such-model")]);
});

test("the check is met by the examples, unless they mix patterns, and by LiveKit's handoffs and tasks", async () => {
  const { offbook, folder } = project({
    "a.scenario.ts": `
    import { llm, voice } from "@livekit/agents";
    import { call, scenario, script, scriptedModel } from "offbook";
    import { livekit } from "offbook/livekit";
    const tool = (execute) => llm.tool({ description: "Does it.", execute });
    class Address extends voice.AgentTask {
      constructor(chatCtx) { super({ id: "next", instructions: "Ask.", chatCtx, tools: { save: tool(async () => this.complete("Saved. ".repeat(30))) } }); }
      async onEnter() { this.session.generateReply(); }
    }
    const flow = (name, go, next) => scenario({
      name,
      agent: livekit(() => { const desk = new voice.Agent({ id: name, instructions: "Help.", tools: { go: tool(() => go(desk)) } }); return desk; }),
      caller: script(["One", "Two ".repeat(30), "Three"]),
      model: scriptedModel({ [name]: [call("go"), "Right.", ...(name === "handoff" ? [] : ["Bye."])], next }, { like: "openai/gpt-4.1" }),
    });
    export default [
      flow("handoff", async () => llm.handoff({ agent: new voice.Agent({ id: "next", instructions: "Sell." }), returns: "ok" }), ["A", "B"]),
      flow("task", () => new Address().run(), ["Where?", call("save")]),
      flow("briefed task", (desk) => new Address(desk.chatCtx.copy({ excludeInstructions: true })).run(), ["Where?", call("save")]),
    ];`,
  });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const examples = ["ai-sdk", "livekit", "clinic.scenario.ts"].map((name) => join(ROOT, "scenarios/examples", name));
  expect((await offbook(["run", "a.scenario.ts", ...examples, "--workers", "1"])).code).toBe(0);
  const { flows } = JSON.parse((await offbook(["patterns", "--json", "--like", "openai/gpt-4.1"])).stdout);
  expect(flows.map(({ used, check }) => [used.join(), check?.runsOutsideTolerance]).sort()).toEqual([
    ["handoffs", 0],
    ["subagents", 0],
    ...new Array(3).fill(["tasks", 0]),
    ["tasks,handoffs", undefined],
  ]);
});

test("a batch with no usable run exits 2, and counts what it left out", async () => {
  const server = await serveProvider(() => ({ contentType: "application/json", body: { say: "Hello." } }));
  onTestFinished(server.stop);
  const { offbook } = project({
    "a.scenario.ts": `${TEAM}
    const { variants, ...alone } = recast(team, [about("orders")]);
    export default [
      scenario({ name: "alone", ...alone }),
      scenario({ name: "errs", ...alone, ...variants.handoffs, caller: script(["About orders", "And more"]) }),
      scenario({ name: "remote", agent: httpAgent("${server.baseURL}"), caller: script(["Hi"]) }),
    ];`,
  });
  await offbook(["run"]);
  const { code, stderr } = await offbook(["patterns"]);
  expect(code).toBe(2);
  expect(stderr).toContain(
    "1 run that erred, 1 run in which only one agent asked a model, 1 run whose prompts are unseen",
  );
});
