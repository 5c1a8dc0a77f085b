import { readFileSync } from "node:fs";
import { join } from "node:path";
import { agent, call, run, scriptedModel, simulatedCaller } from "offbook";
import { describe, expect, test } from "vitest";
import { parseCallerReply } from "../../../simulators/callers/reply.ts";
import { dialogue, does, sleep } from "../../support/conversation.ts";
import { chat, provider } from "../../support/live.ts";
import { needsData } from "../../support/needs.ts";
import { project } from "../../support/project.ts";

/** Runs a caller whose model gives these answers in turn, and keeps what that model was asked. */
async function phone(answers, { brief, steps, options, ...rest } = {}) {
  const asked = [];
  const model = scriptedModel((request) => answers[(asked.push(request) - 1) % answers.length]);
  const caller = simulatedCaller({ goal: "Get a refund.", persona: "plain", model, ...brief });
  const agents = scriptedModel(steps ? { a: steps } : () => "Go on.", { latencyMs: 400 });
  return { ...(await run(chat(agents, { caller, ...rest }), options)), asked };
}

const withTool = (work) => agent({ name: "a", instructions: "Secret policy.", tools: { refund: does(work) } });

test("it knows its goal and facts, and is shown only what was spoken", async () => {
  const { asked, verdict } = await phone(["Refund me.", "###STOP###"], {
    brief: { facts: { order: "A1001" } },
    agent: withTool(() => "secret result"),
    steps: [call("refund"), "Done."],
  });
  expect(verdict).toBe("pass");
  expect(asked[0].instructions).toMatch(/Get a refund\.[\s\S]*order: A1001/);
  expect(asked[1].messages.slice(1)).toEqual([
    { role: "assistant", text: "Refund me." },
    { role: "user", text: "Done." },
  ]);
  expect(JSON.stringify(asked)).not.toMatch(/secret/i);
});

test("it hears a greeting before it speaks", async () => {
  const greeter = agent({ name: "a", instructions: "", onEnter: (ctx) => ctx.say("Welcome.") });
  const { asked } = await phone(["Hi.", "###STOP###"], { agent: greeter });
  expect(asked[0].messages).toEqual([{ role: "user", text: "Welcome." }]);
});

test.for(["Yes, do it. ###STOP###", "Yes, do it.\n### stop ###", "Yes, do it. ###HANGUP###"])(
  "the agent gets to finish after %j",
  async (answer) => {
    const result = await phone([answer], { agent: withTool(() => sleep(5000)), steps: [call("refund"), "Done."] });
    expect([result.verdict, ...dialogue(result)]).toEqual(["pass", "caller: Yes, do it.", "a: Done."]);
  },
);

test.for([
  '"I need a refund."',
  "**Customer:** I need a refund.",
  "<think>What now?</think>\nI need a refund.",
  "I need a refund.\nAgent: Of course!\nCaller: Thanks. ###STOP###",
])("a small model's %j is tidied", async (answer) => {
  expect(dialogue(await phone([answer, "Bye. ###STOP###"])).slice(0, 3)).toEqual([
    "caller: I need a refund.",
    "a: Go on.",
    "caller: Bye.",
  ]);
});

describe.for([
  ["", /said nothing/],
  ["...", /said nothing/],
  ["Hello! How can I help you today?", /spoke as the agent/],
  ["(The caller waits.)", /said nothing/],
  ["I am a call center representative.", /spoke as the agent/],
  ["Agent: What is it about?", /spoke as the agent/],
  ["###STOP###", /left before saying anything/],
  ["Hello. The call has connected. Tell the agent what you need.", /repeated its prompt/],
  [{ error: "overloaded" }, /overloaded/],
])("the answer %j", ([answer, problem]) => {
  test("is asked for again, and never reaches the agent", async () => {
    expect(dialogue(await phone([answer, "Refund me. ###STOP###"]))).toEqual(["caller: Refund me.", "a: Go on."]);
  });

  test("is an error of the simulator if it keeps coming", async () => {
    const { verdict, reason } = await phone([answer]);
    expect(verdict).toBe("error");
    expect(reason).toMatch(/^The simulated caller failed 3 times/);
    expect(reason).toMatch(problem);
  });
});

test("a talk with no end is an error", async () => {
  const { verdict, reason, turns } = await phone(["And?"], { brief: { maxTurns: 3 } });
  expect([verdict, turns.length, reason]).toEqual(["error", 3, expect.stringContaining("after 3 turns")]);
});

describe("with little patience", () => {
  const speech = "One two three four five six seven eight nine ten eleven twelve.";
  const impatient = { brief: { patienceMs: 2400 }, voice: true };

  test("it cuts in, knowing only the words so far, but not twice running", async () => {
    const result = await phone(["Hi.", "Be quick.", "###STOP###"], { ...impatient, steps: [speech, speech] });
    expect(dialogue(result)).toEqual(["caller: Hi.", "a: One two three", "caller: Be quick.", `a: ${speech}`]);
    expect(result.asked[1].messages.at(-1).text).toMatch(/^One two three \(/);
    expect(result.asked[2].messages.slice(2).map(({ text }) => text)).toEqual(["One two three", "Be quick.", speech]);
  });

  test("it can hang up in the middle", async () => {
    const { events } = await phone(["Hi.", "###HANGUP###"], { ...impatient, steps: [speech] });
    expect(events.find(({ type }) => type === "ending").reason).toBe("hang-up");
  });
});

describe("its persona", () => {
  const promptOf = async (persona, options, rest) =>
    (await phone(["Hi. ###STOP###"], { brief: { persona }, options, ...rest })).asked[0].instructions;

  test("is drawn from the seed and trial, and is the same for every variant", async () => {
    const variants = { a: {}, b: {} };
    const drawn = await Promise.all(
      [{}, { trial: 2 }, { seed: 2 }, { variant: "b" }].map((key) => promptOf(undefined, key, { variants })),
    );
    expect(new Set(drawn).size).toBe(3);
    expect(drawn[3]).toBe(drawn[0]);
  });

  test("can be fixed in part, or described whole", async () => {
    expect(await promptOf({ name: "Test Caller", style: "terse" })).toMatch(
      /terse[\s\S]*Name: Test Caller.*@example\./,
    );
    expect(await promptOf("You whisper.")).toMatch(/You whisper\.\n\nRules/);
  });
});

describe("on the callers that τ-bench recorded", () => {
  const conversationsOf = (context) =>
    JSON.parse(
      readFileSync(join(needsData(context, "TAU_BENCH"), "historical_trajectories/gpt-4o-airline.json"), "utf8"),
    ).map(({ traj }) => traj);
  const linesOf = (messages, role) => messages.flatMap((message) => (message.role === role && message.content) || []);

  test("no line is taken for the agent's", (context) => {
    const lines = linesOf(conversationsOf(context).flat(), "user");
    expect(lines.length).toBeGreaterThan(1000);
    for (const line of lines) expect(() => parseCallerReply(line, "", true), line).not.toThrow();
  });

  test("it says each line, is billed apart from the agent, and replays", async (context) => {
    const lines = linesOf(conversationsOf(context)[0], "user");
    const server = await provider((_, index) => lines[index]);
    const scenario = chat(
      scriptedModel(() => "Go on."),
      { caller: simulatedCaller({ goal: "Book a flight.", model: server.model }) },
    );
    const tapeDir = project().folder;
    const recorded = await run(scenario, { tapes: "record", tapeDir });
    server.stop();

    const said = recorded.messages.filter(({ role }) => role === "user").map(({ text }) => text);
    expect(said).toEqual(lines.map((line) => line.replace("###STOP###", "").trim()).filter(Boolean));
    expect(recorded.events.filter(({ type, by }) => type === "bench_usage" && by === "caller")).toHaveLength(
      lines.length,
    );
    expect(await run(scenario, { tapeDir })).toMatchObject({ verdict: "pass", digest: recorded.digest });
  });
});
