/** Scratch projects, which have Offbook and the frameworks installed as a user's project has. */
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freshFolder, ROOT } from "./timing.mjs";

const PACKAGES = ["zod", "msw", "vitest", "ai", "openai", "@ai-sdk", "@livekit"];

/** Writes `files`, which maps a name to its text, and gives the folder. */
export function writeProject(files = {}) {
  const folder = freshFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules/offbook"));
  for (const name of PACKAGES) symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  for (const [name, text] of Object.entries({ "package.json": '{"type":"module"}', ...files }))
    writeFileSync(join(folder, name), text);
  return folder;
}

export const readSource = (path) => readFileSync(join(ROOT, path), "utf8");

/** The parcel app on each client, with one of the scenario files in `parcel/`. */
export const parcelFiles = (scenario) =>
  Object.fromEntries(
    ["openai.mjs", "ai-sdk.mjs", `${scenario}.scenario.ts`].map((name) => [
      name,
      readSource(`test/bench/parcel/${name}`),
    ]),
  );

const deskScenario = (imports, agent) => `
  import { call, scenario, script, scriptedModel } from "offbook";
  ${imports}
  export default scenario({
    name: "an order",
    agent: ${agent},
    caller: script(["Where is order A1001?"]),
    model: scriptedModel({ "*": [call("lookup_order", { id: "A1001" }), "It has shipped."] }),
    expect: { calls: ["lookup_order"], says: "shipped" },
  });`;

const deskProject = (starter, imports, agent) => ({
  "desk.ts": readSource(`runner/starters/${starter}/desk.ts`),
  "desk.scenario.ts": deskScenario(imports, agent),
});

/** The agent that `offbook init` writes, in `desk.ts`, with a scenario of one turn. */
export const DESK_PROJECTS = {
  "built-in agents": deskProject("built-in", 'import { desk } from "./desk.ts";', "desk"),
  "app() on the AI SDK": deskProject(
    "ai-sdk",
    'import { app } from "offbook"; import { newConversation } from "./desk.ts";',
    "app(() => newConversation())",
  ),
  "livekit()": deskProject(
    "livekit",
    'import { livekit } from "offbook/livekit"; import { Desk } from "./desk.ts";',
    "livekit(() => new Desk())",
  ),
  "livekitApp()": {
    ...deskProject("livekit", 'import { livekitApp } from "offbook/livekit";', 'livekitApp("./main.ts")'),
    "main.ts": `
      import { defineAgent, voice } from "@livekit/agents";
      import { Desk } from "./desk.ts";
      export default defineAgent({
        entry: (ctx) =>
          new voice.AgentSession({ stt: "deepgram/nova-3", llm: "openai/gpt-4.1", tts: "cartesia/sonic-3" })
            .start({ agent: new Desk(), room: ctx.room }),
      });`,
  },
};
