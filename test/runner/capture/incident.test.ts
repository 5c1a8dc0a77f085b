import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { countingServer } from "../../support/counting-server.ts";
import { project, ROOT } from "../../support/project.ts";

const user = (content) => ({ role: "user", content });
const says = (content) => ({ role: "assistant", content });
const called = (name, input, output, is_error) => [
  { type: "function_call", call_id: name, name, arguments: JSON.stringify(input) },
  { type: "function_call_output", call_id: name, output, is_error },
];
const handoff = (new_agent_id) => ({ type: "agent_handoff", new_agent_id });

const fares = (isMended) => `
  export function refund() { ${isMended ? 'return "Refunded."' : 'throw new Error("The bank is down.")'} }
  export const stock = () => ${isMended ? '"3 seats"' : '"Error: no database"'};
  export const fare = ({ to }) => (to === "York" ? 20 : ${isMended ? 12 : 0});`;

/** The same three tools, behind a built-in agent, which greets in its own words, and an app. week.test.ts has LiveKit. */
const TOOLS = `
  import { z } from "zod";
  import * as fares from "./fares.ts";
  const input = z.object({ to: z.string().optional() });
  const toolsBy = (make) => Object.fromEntries(Object.entries(fares).map(([name, run]) => [name, make(run, name)]));`;
const AGENTS = {
  "built-in.ts": `${TOOLS}
    import { agent, tool } from "offbook";
    const tools = toolsBy((run) => tool({ description: "", input, run }));
    export default agent({ name: "desk", instructions: "", tools, onEnter: (ctx) => ctx.say("Tickets.") });`,
  "app.ts": `${TOOLS}
    import { app } from "offbook";
    const tools = Object.keys(fares).map((name) => ({ type: "function", function: { name, parameters: z.toJSONSchema(input) } }));
    function resultOf({ name, arguments: given }) {
      try { return String(fares[name](JSON.parse(given))); } catch (error) { return String(error); }
    }
    export default app((_, messages = []) => async (content) => {
      for (messages.push({ role: "user", content }); ; ) {
        const request = { method: "POST", body: JSON.stringify({ model: "local", messages, tools }) };
        const { message } = (await (await fetch("http://127.0.0.1:9/v1/chat/completions", request)).json()).choices[0];
        messages.push(message);
        if (!message.tool_calls) return message.content;
        for (const call of message.tool_calls) messages.push({ role: "tool", tool_call_id: call.id, content: resultOf(call.function) });
      }
    });`,
};

const INCIDENTS = [
  ["thrown", ...called("refund", {}, "An internal error occurred", true)],
  ["worded", ...called("stock", {}, "Error: no database", false)],
  ["wrong", ...called("fare", { to: "York" }, "20", false), ...called("fare", { to: "Hull" }, "0", false)],
].map(([room, ...calls]) => ({
  room,
  chat_history: { items: [handoff("desk"), says("Tickets."), user("// Help"), ...calls, says("There you are.")] },
}));

test("an incident fails until its tool is mended, whatever the kind of agent", async () => {
  const { offbook, write, query, folder } = project({
    "log.json": JSON.stringify(INCIDENTS),
    ...AGENTS,
    "fares.ts": fares(false),
  });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const importFor = (name, ...flags) => offbook(["import", "log.json", "--agent", `${name}.ts`, ...flags]);
  const [first, , , refused] = await Promise.all([
    ...["built-in", "app"].map((name) => importFor(name, "--wrong", "fare", "--out", name)),
    importFor("built-in", "--play-results", "refund", "--allow-errors", "--out", "played"),
    importFor("app", "--play-results"),
  ]);
  expect(first).toMatchObject({
    stderr: "",
    stdout: expect.stringContaining("must now succeed: refund (1); stock (1)"),
  });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("Nothing can stand in") });
  const verdicts = async () => {
    await offbook(["run", "--in-process"]);
    const latest = "batch = (SELECT max(batch) FROM runs)";
    return query(
      `SELECT scenario LIKE 'played%' AS played, verdict, count(*) AS n FROM runs WHERE ${latest} GROUP BY 1, 2`,
    );
  };
  const played = { played: 1, verdict: "pass", n: 3 };
  expect(await verdicts()).toEqual([{ played: 0, verdict: "fail", n: 6 }, played]);
  write("fares.ts", fares(true));
  const [mended, late] = await Promise.all([
    verdicts(),
    importFor("built-in", "--wrong", "fare", "--out", ".late/log"),
  ]);
  expect(mended).toEqual([{ played: 0, verdict: "pass", n: 6 }, played]);
  expect([first, late].map(({ stdout }) => stdout.split("does not go wrong here").length - 1)).toEqual([0, 3]);
  expect(query("SELECT count(*) AS n FROM tool_calls WHERE error = 'An internal error occurred'")).toEqual([{ n: 2 }]);
});

test("an import repeats no side effect of the log unless it is told to", async () => {
  const { host, seen } = await countingServer((socket) => socket.end("HTTP/1.1 204 OK\r\n\r\n"));
  const { offbook } = project({
    "offbook.config.json": JSON.stringify({ allowHosts: [host] }),
    "log.json": JSON.stringify([user("Refund me"), ...called("refund", {}, "204"), says("Done.")]),
    "desk.ts": `import { agent, tool } from "offbook";
      const refund = tool({ description: "", run: async () => (await fetch("http://${host}/refund")).status });
      export default agent({ name: "desk", instructions: "", tools: { refund } });`,
  });
  const importTo = (...flags) => offbook(["import", "log.json", "--agent", "desk.ts", "--out", ...flags]);
  expect([(await importTo("a")).stdout, seen.text]).toEqual([expect.stringContaining("--repeat-side-effects"), ""]);
  await importTo("b", "--repeat-side-effects");
  expect(seen.text).toContain("/refund");
});

const FLOW = `
  import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
  const planner = agent({ name: "planner", instructions: "Plan." });
  const sales = agent({ name: "sales", instructions: "Sell.", onEnter: (ctx) => ctx.say("Sales here.") });
  export const desk = agent({
    name: "desk",
    instructions: "Help.",
    tools: {
      plan: tool({ description: "", run: (_, ctx) => ctx.spawn(planner, "A route") }),
      buy: tool({ description: "", run: (_, ctx) => ctx.handoff(sales) }),
    },
  });
  export default scenario({
    name: "first",
    agent: desk,
    caller: script(["To Hull?", "Yes", "Yes"]),
    model: scriptedModel(
      { desk: [{ error: "overloaded" }, call("plan"), "By Leeds.", call("buy")], planner: ["Change at Leeds."], sales: ["Sold."] },

    ),
  });`;

test("a run comes back from its OTLP, and from a history that has neither its sub-agent nor who said what", async () => {
  const history = [
    user("To Hull?"),
    ...called("plan", {}, "Change at Leeds."),
    says("By Leeds."),
    user("Yes"),
    ...called("buy", {}, "Done."),
    says("Sales here."),
    user("Yes"),
    says("Sold."),
  ];
  const { offbook, query, folder } = project({ "first.scenario.ts": FLOW, "history.json": JSON.stringify(history) });
  await offbook(["run", "--in-process", "--report", "spans.otlp.json"], {
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
  });
  await Promise.all(
    ["spans.otlp.json", "history.json"].map((log) => offbook(["import", log, "--agent", "first.scenario.ts#desk"])),
  );
  expect((await offbook(["run", "--in-process"])).stdout).toContain("3 of 3 passed");
  expect(query("SELECT DISTINCT digest FROM runs WHERE scenario LIKE '%first'")).toHaveLength(1);
  const scenarioIn = (name) => parse(readFileSync(join(folder, `${name}.scenario.yaml`), "utf8"));
  expect(scenarioIn("spans.otlp").expect).toEqual({ reaches: ["sales"], calls: ["plan", "buy"] });
  expect(scenarioIn("history").model).toEqual({
    "*": [{ call: "plan" }, "By Leeds.", { call: "buy" }, "Sold."],
    planner: ["Change at Leeds."],
  });
});
