import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT } from "../support/project.ts";

const NO_KEYS = {
  OPENAI_API_KEY: "",
  ANTHROPIC_API_KEY: undefined,
  GEMINI_API_KEY: undefined,
  GOOGLE_API_KEY: undefined,
};

const appScenario = (name, says, imports) => `
  ${imports}
  import { app, scenario, script, scriptedModel } from "offbook";
  export default scenario({
    name: "${name}", agent: app(() => answer), caller: script(["Hi"]),
    model: scriptedModel({ app: [] }), expect: { says: "${says}" },
  });`;
const liveScenario = (from) => `
  import { skipFile } from "offbook";
  import { key } from "${from}";
  if (!key) skipFile("no key");
  throw new Error("misled");`;

test("an app loads with placeholder keys, and no check for a real key is misled", async () => {
  const { folder, offbook, query } = project({
    "config.ts": "export const key = process.env.OPENAI_API_KEY;",
    "client.ts": `
      import Anthropic from "@anthropic-ai/sdk";
      import { GoogleGenAI } from "@google/genai";
      import OpenAI from "openai";
      import { z } from "zod";
      import { key } from "./config.ts";
      z.object({ ANTHROPIC_API_KEY: z.string() }).parse(process.env);
      if (!key) throw new Error("OPENAI_API_KEY is not set");
      const keys = [new OpenAI(), new Anthropic(), new GoogleGenAI({})].map((client) => client.apiKey);
      export const answer = () => [...keys, process.env.GROQ_API_KEY].join();`,
    "settings.ts": "export const key = process.env.OPENAI_API_KEY;",
    "app.env": "XAI_API_KEY=from-the-file",
    "own-loader.ts": 'for (const name of ["MISTRAL_API_KEY"]) process.env[name] ??= "own";',
    "dotenv.ts": `
      import "./own-loader.ts";
      import { config } from "dotenv";
      const env = config({ path: "app.env", quiet: true }).parsed;
      export const answer = () => "same: " + (process.env.XAI_API_KEY === env.XAI_API_KEY && process.env.MISTRAL_API_KEY === "own");`,
    "a.scenario.ts": liveScenario("./config.ts"),
    "b.scenario.ts": appScenario(
      "clients",
      Array(4).fill("offbook-placeholder-key").join(),
      'import { answer } from "./client.ts";',
    ),
    "c.scenario.ts": liveScenario("./config.ts"),
    "d.scenario.ts": appScenario("dotenv", "same: true", 'import { answer } from "./dotenv.ts";'),
    "e.scenario.ts": appScenario(
      "test code",
      "sees nothing",
      `import { key } from "./settings.ts";
       import "./client.ts";
       const seen = key || process.env.OPENAI_API_KEY || "nothing";
       const answer = () => "sees " + seen;`,
    ),
  });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const { code, stdout, stderr } = await offbook(["run", "--trials", "2", "--workers", "1"], NO_KEYS);
  expect(stderr).toBe("Skipped a.scenario.ts: no key\nSkipped c.scenario.ts: no key\n");
  expect(code, stdout).toBe(0);
  expect(query("select count(*) as runs, count(distinct scenario) as names from runs")).toEqual([
    { runs: 6, names: 3 },
  ]);
});
