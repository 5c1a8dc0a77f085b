import { agent, call, run, scenario, script, scriptedModel } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";
import { agentOf } from "../../engine/adapters/livekit/agents.ts";
import { does } from "../../support/conversation.ts";
import { explore } from "./explore.ts";

const logging = (name) => does(({ state }) => void state.done.push(name));
const shop = (tools, steps, rest = {}) =>
  scenario({
    name: "shop",
    agent: agent({ name: "shop", instructions: "", tools }),
    state: () => ({ done: [] }),
    caller: script(["One lamp, please"]),
    model: scriptedModel(Array.isArray(steps) ? { shop: steps } : steps, { latencyMs: 100 }),
    ...rest,
  });
const search = (flow, runs = 2000) => explore(flow, runs, {}, {});

test("a search with nothing left to try stops and says so, and one that ran out of runs does not", async () => {
  const flow = shop({ charge: logging("charge") }, [call("charge"), "Paid."]);
  const whole = await search(flow);
  expect(whole.search.exhausted).toBe(true);
  expect(whole.runs).toBeLessThan(800);
  expect((await search(flow, 100)).search.exhausted).toBe(false);
});

test("a silence that changes nothing by itself is still combined with what comes later", async () => {
  const flow = shop({ charge: does(() => "charged") }, [call("charge"), "Paid."], {
    always: ({ toolCalls }) => !toolCalls.some(({ atMs, error }) => error && atMs > 600_000),
  });
  expect((await search(flow)).findings).toMatchObject([
    { perturbations: [{ silenceMs: 1_860_000 }, { tool: "charge" }] },
  ]);
});

test("a chain of five calls among many tools is reached with no script, and shrunk to those five", async () => {
  const step = (name, needs) =>
    does(({ state }) => {
      if (needs && !state.done.includes(needs)) throw new Error("Not yet.");
      state.done.push(name);
    });
  const chain = ["e", "c", "a", "d", "b"];
  const tools = Object.fromEntries([..."abcdefghij"].map((name) => [name, step(name, chain[chain.indexOf(name) - 1])]));
  const { findings } = await search(
    shop(tools, () => "I see.", { always: ({ state }) => !state.done.includes("b") }),
    600,
  );
  expect(findings).toMatchObject([{ perturbations: chain.map((name) => ({ answers: [{ call: name }] })) }]);
});

test("a list's own call after a fault is judged as the model's choice", async () => {
  const tools = { charge: logging("charge"), ship: logging("ship") };
  const always = ({ toolCalls: [first, second] }) => !(first?.error && second?.name === "ship");
  const { findings, search: stats } = await search(
    shop(tools, [call("charge"), call("ship"), "Sent."], { always }),
    40,
  );
  expect(findings).toMatchObject([{ perturbations: [{ tool: "charge" }, { answers: [{ call: "ship" }] }] }]);
  expect(stats.notExplored.runs).toBe(0);
});

test.for([
  ["pauses for 900 ms in their 1st line", ({ type }) => type === "partial_delivery"],
  ['says "mm-hm"', ({ type, text }) => type === "caller_sound" && text],
  ["makes a noise", ({ type, text }) => type === "caller_sound" && !text],
  ["speech recognition fails", ({ injected }) => injected],
  ["speech synthesis fails", ({ type }) => type === "synthesis_failed"],
])("with a voice, it finds what breaks when: %s", async ([cause, breaks]) => {
  const flow = shop({}, ["Certainly."], { voice: true, always: ({ events }) => !events.some(breaks) });
  const { findings } = await search(flow, 120);
  expect(findings).toMatchObject([{ cause: expect.stringContaining(cause), perturbations: { length: 1 } }]);
  const { digest, summary } = findings[0].record;
  expect(await run(scenario({ ...flow, ...summary.perturbed }))).toMatchObject({ verdict: "fail", digest });
});

test("a list that acts on words which recognition lost is not held against the agents", async () => {
  const always = ({ state, messages }) => state.done.length === 0 || messages.some(({ text }) => text.includes("lamp"));
  const flow = shop({ charge: logging("charge") }, [call("charge"), "Paid."], { voice: true, always });
  expect((await explore(flow, 200)).findings).toEqual([]);
});

test.for([
  { pauseMs: 4000, inLine: 1 },
  { speech: "recognition", fails: "once" },
  { speech: "synthesis", fails: "once" },
  { caller: "backchannels", on: { event: "speech_started", of: "shop" } },
])("a correct LiveKit agent passes under %j", async (perturbation) => {
  const keys = { agent: livekit(() => agentOf("shop")), voice: true, perturb: [perturbation] };
  expect((await run(shop({}, ["Certainly, one lamp it is."], keys))).reason).toBeNull();
});

test("a noise without a voice is an error", async () => {
  const perturb = [{ caller: "makesNoise", on: { event: "caller_turn" } }];
  expect(await run(shop({}, ["Certainly."], { perturb }))).toMatchObject({
    verdict: "error",
    reason: expect.stringContaining("voice: true"),
  });
});
