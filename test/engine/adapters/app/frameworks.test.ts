import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { app, call, run, scenario, script, scriptedModel, session } from "offbook";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { INSTRUCTIONS } from "../../../fixtures/apps/parcels.ts";
import { codes } from "../../../support/chat-app.ts";
import { dialogue, moves } from "../../../support/conversation.ts";
import { expectParcelConversation, STACK, stepsWith, TURNS } from "../../../support/parcel-conversation.ts";
import { project, ROOT } from "../../../support/project.ts";

const CLIENTS = ["openai", "anthropic", "google"];
const FRAMEWORKS = ["ai-sdk", "langgraph", "mastra", "openai-agents"];
const APPS = [...CLIENTS, ...FRAMEWORKS];
const agentsFor = (name) => (CLIENTS.includes(name) ? INSTRUCTIONS : {});
const pathOf = (name) => join(ROOT, `test/fixtures/apps/${name}.ts`);

async function talk(name, steps, turns = ["Where is my parcel?"], rest = {}) {
  const { newConversation } = await import(pathOf(name));
  const agent = app(() => newConversation({ apiKey: "none" }), { agents: agentsFor(name) });
  const model = scriptedModel(steps, { latencyMs: 100 });
  return run(scenario({ name, agent, caller: script(turns), model, ...rest }));
}

// Mastra logs each error of a tool.
beforeAll(() => void vi.spyOn(console, "error").mockImplementation(() => {}));
afterAll(() => void vi.restoreAllMocks());

describe("one conversation with a tool, a sub-agent and a handoff", () => {
  test.each(APPS)("has the same stacks and calls with %s, and repeats exactly", async (name) => {
    const once = () => talk(name, stepsWith(call), TURNS, { expect: { stack: STACK } });
    const result = await once();
    expectParcelConversation(result);
    expect(result.toolCalls[0].durationMs).toBe(30);
    expect((await once()).digest).toBe(result.digest);
  });

  test.each(FRAMEWORKS)("has the same stacks and outcomes in a session with %s", async (name) => {
    const steps = stepsWith(call);
    steps.tracker.unshift(call("find_parcel", { id: "X1" }));
    const { newConversation } = await import(pathOf(name));
    const live = session({ agent: app(() => newConversation({ apiKey: "none" })), model: scriptedModel(steps) });
    for (const turn of TURNS) await live.send(turn);
    const summary = (result) => [
      moves(result),
      result.toolCalls.map(({ name, output, error }) => [name, output, error]),
    ];
    expect(summary(await live.hangUp())).toEqual(summary(await talk(name, steps, TURNS)));
  });

  test.each(["langgraph", "mastra"])("is followed from the first trial if answer imports %s", async (name) => {
    // LangChain's context sets the global that LangGraph would, and the first run's own global is removed when it ends.
    const { offbook, query } = project({
      "late.scenario.ts": `
        import { app, call, scenario, script, scriptedModel } from "offbook";
        import ${JSON.stringify(join(ROOT, "node_modules/@langchain/openai/dist/index.js"))};
        import ${JSON.stringify(join(ROOT, "node_modules/@langchain/core/dist/context.js"))};
        const late = (answer) => async (text) => {
          answer ??= (await import(${JSON.stringify(pathOf(name))})).newConversation({ apiKey: "none" });
          return answer(text);
        };
        export default [
          scenario({ name: "first", agent: app(() => () => (globalThis.pool ??= "Hello.")), caller: script(["a", "b"]) }),
          scenario({
            name: "late",
            agent: app(() => late()),
            caller: script(${JSON.stringify(TURNS)}),
            model: scriptedModel((${stepsWith})(call)),
            expect: { stack: ${JSON.stringify(STACK)} },
          }),
        ];`,
    });
    await offbook(["run", "--workers", "1"], { MASTRA_TELEMETRY_DISABLED: "1" });
    expect(query("SELECT reason FROM runs")).toEqual([{ reason: null }, { reason: null }]);
  });

  test.each([
    ["through its web entry", 'await import("@langchain/langgraph/web")'],
    ["in the instant that it is required", 'createRequire(import.meta.url)("@langchain/langgraph")'],
  ])("neverReaches does not pass on a graph that runs %s", async (_, load) => {
    const { folder, offbook, query } = project({
      "graph.scenario.ts": `
        import { createRequire } from "node:module";
        import { app, scenario, script, scriptedModel } from "offbook";
        import OpenAI from "openai";
        const ask = async () => {
          await new OpenAI().chat.completions.create({ model: "gpt-4.1", messages: [{ role: "user", content: "Hi" }] });
          return {};
        };
        async function answer() {
          const { StateGraph, MessagesAnnotation, START } = ${load};
          await new StateGraph(MessagesAnnotation).addNode("refunds", ask).addEdge(START, "refunds").compile().invoke({ messages: [] });
          return "Done.";
        }
        export default scenario({
          name: "graph",
          agent: app(() => answer),
          caller: script(["Hi"]),
          model: scriptedModel({ "*": ["Refunded."] }),
          knownNames: ["refunds"],
          expect: { neverReaches: ["refunds"] },
        });`,
    });
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    await offbook(["run"]);
    expect(query("SELECT verdict, reason FROM runs")).toEqual([
      { verdict: "error", reason: expect.stringMatching(/cannot be relied on for the agent refunds/) },
    ]);
  });

  test("passes through the CLI, which loads the apps by itself", async () => {
    const { offbook, query } = project({
      "apps.scenario.ts": `
        import { app, call, scenario, script, scriptedModel } from "offbook";
        ${APPS.map((name, index) => `import { newConversation as app${index} } from ${JSON.stringify(pathOf(name))};`).join("\n")}
        const one = (name, open, agents) => scenario({
          name,
          agent: app(() => open({ apiKey: "none" }), { agents }),
          caller: script(${JSON.stringify(TURNS)}),
          model: scriptedModel((${stepsWith})(call)),
          expect: { stack: ${JSON.stringify(STACK)}, calls: ["find_parcel", "look_up_duty", "open_claim"] },
        });
        export default [${APPS.map((name, index) => `one("${name}", app${index}, ${JSON.stringify(agentsFor(name))})`)}];`,
    });
    const { code, stdout } = await offbook(["run", "--workers", "1"]);
    expect(code, stdout).toBe(0);
    expect(query("select count(*) as passed from runs where verdict = 'pass'")).toEqual([{ passed: APPS.length }]);
  });
});

describe.each(FRAMEWORKS)("under %s", (name) => {
  test("parallel calls have their own durations, and sub-agents with one brief stay apart", async () => {
    const ask = call("ask_customs", { input: "Duty?" });
    const result = await talk(name, {
      tracker: [[call("find_parcel", { id: "P7" }), call("find_parcel", { id: "P8" }), ask, ask], "Done."],
      customs: [call("look_up_duty", { country: "NO" }), "Quick.", "Slow."],
    });
    expect(result.failures).toEqual([]);
    expect(
      result.toolCalls.map(({ output, durationMs }) => [output.status ?? output.percent ?? output, durationMs]),
    ).toEqual([
      ["delivered", 30],
      ["held at customs", 10],
      ["Slow.", 200],
      ["Quick.", 100],
      [12, 0],
    ]);
    expect(moves(result).filter((move) => move.includes("customs"))).toHaveLength(2);
    expect(result.events.filter(({ type }) => type === "stack_uncertain")).toEqual([]);
  });

  test("giving up on a model that a perturbation made to fail is no failure", async () => {
    const perturb = [{ model: "tracker", nth: 1, fails: "fromThenOn" }];
    const result = await talk(name, { tracker: ["In Hull."] }, undefined, { perturb });
    expect(result.failures).toEqual([]);
    expect(dialogue(result)).toEqual(["caller: Where is my parcel?"]);
  });

  test("a tool's bug fails the run with its stack, and its refusal does not", async () => {
    const result = await talk(name, {
      tracker: [call("find_parcel", { id: "7" }), call("find_parcel", { id: "P0" }), "Sorry."],
    });
    expect(result.toolCalls.map(({ error, errorKind }) => errorKind ?? (error && "refusal"))).toEqual([
      "refusal",
      "bug",
    ]);
    expect(codes(result)).toEqual(["agent.tool-bug"]);
    expect(String(result.failures[0].stack)).toContain("parcels.ts");
  });
});
