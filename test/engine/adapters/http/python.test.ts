import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { call, httpAgent, run, scenario, script, scriptedModel } from "offbook";
import { expect, onTestFinished, test } from "vitest";
import { INSTRUCTIONS } from "../../../fixtures/apps/parcels.ts";
import { needs } from "../../../support/needs.ts";
import { expectParcelConversation, STACK, stepsWith, TURNS } from "../../../support/parcel-conversation.ts";
import { start } from "../../../support/processes.ts";
import { project, ROOT } from "../../../support/project.ts";

const STEPS = stepsWith(call);

function serverOptions(context, env = {}) {
  const python = needs(context, "Python with openai-agents: set AGENTS_PYTHON", process.env.AGENTS_PYTHON);
  return {
    command: [python, "-B", "-m", "uvicorn", "openai_agents_app:app", "--port", "$PORT"],
    cwd: join(ROOT, "test/fixtures/apps/python"),
    url: "/turn",
    env,
  };
}

const talk = (options, turns, rest, runOptions) =>
  run(scenario({ name: "python", agent: httpAgent(options), caller: script(turns), ...rest }), runOptions);

test("the Python OpenAI Agents SDK has the stacks and calls of the TypeScript apps, and repeats exactly", async (context) => {
  const model = scriptedModel(STEPS, { latencyMs: 100 });
  const converse = () => talk(serverOptions(context), TURNS, { model, expect: { stack: STACK } });
  const result = await converse();
  expectParcelConversation(result);
  expect((await converse()).digest).toBe(result.digest);
});

test("its parallel sub-agents overlap and stay apart, and a tool's bug is told from its refusal", async (context) => {
  const ask = (input) => call("ask_customs", { input });
  const find = (id) => call("find_parcel", { id });
  const steps = {
    tracker: [[ask("Norway?"), ask("Chile?"), find("P9"), find("X1")], "Done."],
    customs: ["Six.", "Twelve."],
  };
  const result = await talk(serverOptions(context), ["Duty?"], { model: scriptedModel(steps, { latencyMs: 100 }) });
  expect(result.turns[0].latencyMs).toBe(300);
  expect(result.toolCalls.map(({ output, error }) => output ?? { error })).toEqual([
    "Twelve.",
    "Six.",
    { error: expect.stringMatching(/^TypeError: cannot unpack/) },
    { error: "ValueError: X1 is not a parcel id." },
  ]);
  expect(result.failures.map(({ code }) => code)).toEqual(["agent.tool-bug"]);
  expect(result.transitions.filter(({ kind }) => kind === "spawn")).toHaveLength(2);
});

/** A provider on loopback that follows `STEPS` in the Responses API, and keeps what it was sent. */
async function serveProvider() {
  const requests = [];
  const steps = structuredClone(STEPS);
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const headers = Object.entries(request.headers).filter(([name]) => /^x-|^authorization/.test(name));
    const id = requests.push({ path: request.url, body, headers: Object.fromEntries(headers) });
    const agent = Object.keys(INSTRUCTIONS).find((name) => INSTRUCTIONS[name] === JSON.parse(body).instructions);
    const step = steps[agent].shift();
    const item = step.call
      ? { type: "function_call", call_id: `call_${id}`, name: step.call, arguments: JSON.stringify(step.input ?? {}) }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: step, annotations: [] }] };
    const output = [{ id: `item_${id}`, status: "completed", ...item }];
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ id: `resp_${id}`, object: "response", status: "completed", output }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const env = { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, OPENAI_API_KEY: "sk-test-12345678" };
  return { requests, env };
}

test("a recording sends the provider what the app alone sends, and replays without it", async (context) => {
  const [alone, recorded] = [await serveProvider(), await serveProvider()];
  const { command, cwd } = serverOptions(context);
  const variables = Object.entries({ ...alone.env, OPENAI_AGENTS_DISABLE_TRACING: 1 }).map((each) => each.join("="));
  const server = start("env", [...variables, ...command.with(-1, "0")], cwd);
  const [, origin] = /running on (\S+)/.exec(await server.says("running on"));
  for (const words of TURNS)
    await fetch(`${origin}/turn`, { method: "POST", body: JSON.stringify({ conversation: "one", text: words }) });

  const tapeDir = project().folder;
  const rest = { expect: { stack: STACK } };
  const result = await talk(serverOptions(context, recorded.env), TURNS, rest, { tapes: "record", tapeDir });
  expect(result.failures).toEqual([]);
  expect(recorded.requests).toEqual(alone.requests);

  const replayed = await talk(serverOptions(context, { ...recorded.env, OPENAI_API_KEY: "" }), TURNS, rest, {
    tapeDir,
  });
  expect(replayed.digest).toBe(result.digest);
  expect(recorded.requests).toHaveLength(10);
});
