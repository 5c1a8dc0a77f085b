import { appendFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "../../support/project.ts";

const DESK = `
  import { llm, voice } from "@livekit/agents";
  import { livekit } from "offbook/livekit";
  import { z } from "zod";
  import { statusOf } from "./orders.ts";
  const lookup = llm.tool({ description: "", parameters: z.object({ id: z.string() }), execute: async ({ id }) => statusOf(id) });
  export const desk = livekit(() => new voice.Agent({ id: "desk", instructions: "Help.", tools: { lookup } }), {
    onStart: (session) => session.say("Orders."),
  });`;

const orders = (key) => `export const statusOf = (id) => ({ 99: { status: "lost" } })[${key}].status;`;

const REPORT = {
  room: "call-7",
  chat_history: {
    items: [
      { type: "agent_handoff", new_agent_id: "desk" },
      { type: "message", role: "assistant", content: ["Orders."] },
      { type: "message", role: "user", content: ["Where is #99?"] },
      { type: "function_call", call_id: "c1", name: "lookup", arguments: '{"id":"#99"}' },
      { type: "function_call_output", call_id: "c1", output: "An internal error occurred", is_error: true },
      { type: "message", role: "assistant", content: ["I cannot find it."] },
    ],
  },
};

test("an incident is imported, fails, is mended, gets a score, and shows in the trend", async () => {
  const { offbook, write, query, folder } = project({
    "offbook.config.json": JSON.stringify({ workers: 1 }),
    "desk.ts": DESK,
    "orders.ts": orders("id"),
    "report.json": JSON.stringify(REPORT),
    "greets.scenario.yaml": "{ name: greets, agent: ./desk.ts#desk, caller: [Hi], model: { desk: [Hello.] } }",
  });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const command = async (line, code, text) => {
    const result = await offbook(line.split(" "));
    expect(result.stdout + result.stderr).toMatch(text);
    expect(result.code).toBe(code);
  };

  await command("import report.json --agent ./desk.ts#desk", 0, "must now succeed: lookup");
  await command("run --label incident", 1, /The tool lookup is broken[\s\S]*1 of 2 passed/);

  write("orders.ts", orders('id.replace("#", "")'));
  await command("run --failed --label fix", 0, /PASS {2}report 1: call-7[\s\S]*1 of 1 passed/);

  write("scores.ts", 'export const words = (run) => run.messages.at(-1).text.split(" ").length;');
  appendFileSync(join(folder, "report.scenario.yaml"), "scores: { words: ./scores.ts#words }\n");
  await command("regrade --label scored", 0, /words {2}4 [\s\S]*Not graded.*\n {2}greets\n.*--batch 1/);
  expect(query("SELECT batch, value FROM scores JOIN runs ON run_id = id WHERE name = 'words'")).toEqual([
    { batch: 3, value: 4 },
  ]);

  await command(
    "trend",
    0,
    /incident .* 1 broke\n.* fix .* 1 mended, part of batch 1\n.* scored .* regrade of batch 2[\s\S]*batch 1 +broke +report 1: call-7/,
  );
  await command("run --failed", 2, "No scenario is failing");
});
