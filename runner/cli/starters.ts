/** The files that `offbook init` writes for each framework. */
import { readFileSync } from "node:fs";
import { relative, sep } from "node:path";
import { packageFilePath } from "../../engine/input/package-file.ts";

/** How a starter makes its model with one provider's package. */
interface ModelPackage {
  name: string;
  exportName: string;
  model: string;
}

interface Starter {
  /** It identifies the framework in package.json. */
  dependency?: string;
  /** The scenario's imports, beside those from "offbook". */
  imports: string;
  agent: string;
  /** The starter is written with the first, which is replaced by whichever the project has. */
  modelPackages?: readonly ModelPackage[];
}

const APP_STARTER = {
  imports: 'import { newConversation } from "./desk.js";',
  agent: `app(() => newConversation(), { agents: { desk: "Help with orders", billing: "questions about charges" } })`,
};

const APP_STARTER_COMMENT = `  // Put your own app here: a function that starts a conversation and gives answer(text).
  // \`agents\` names each agent by some words of its instructions, unless the framework names it.
`;

const [GPT, CLAUDE, GEMINI] = ["gpt-4.1", "claude-sonnet-4-6", "gemini-2.5-flash"] as const;

/** A framework comes before the clients that its users may also have. */
const STARTERS_BY_FRAMEWORK = {
  livekit: {
    dependency: "@livekit/agents",
    imports: 'import { livekit } from "offbook/livekit";\nimport { Desk } from "./desk.js";',
    agent: "livekit(() => new Desk())",
  },
  "openai-agents": {
    dependency: "@openai/agents",
    imports: 'import { openaiAgents } from "offbook/openai-agents";\nimport { desk } from "./desk.js";',
    agent: "openaiAgents(desk)",
  },
  mastra: { ...APP_STARTER, dependency: "@mastra/core" },
  langgraph: {
    ...APP_STARTER,
    dependency: "@langchain/langgraph",
    modelPackages: [
      { name: "@langchain/openai", exportName: "ChatOpenAI", model: GPT },
      { name: "@langchain/anthropic", exportName: "ChatAnthropic", model: CLAUDE },
      { name: "@langchain/google-genai", exportName: "ChatGoogleGenerativeAI", model: GEMINI },
    ],
  },
  "ai-sdk": {
    ...APP_STARTER,
    dependency: "ai",
    modelPackages: [
      { name: "@ai-sdk/openai", exportName: "openai", model: GPT },
      { name: "@ai-sdk/anthropic", exportName: "anthropic", model: CLAUDE },
      { name: "@ai-sdk/google", exportName: "google", model: GEMINI },
    ],
  },
  openai: { ...APP_STARTER, dependency: "openai" },
  anthropic: { ...APP_STARTER, dependency: "@anthropic-ai/sdk" },
  google: { ...APP_STARTER, dependency: "@google/genai" },
  "built-in": { imports: 'import { desk } from "./desk.js";', agent: "desk" },
} satisfies Record<string, Starter>;

export type Framework = keyof typeof STARTERS_BY_FRAMEWORK;
export const FRAMEWORKS = Object.keys(STARTERS_BY_FRAMEWORK) as Framework[];

/** `installed` is the dependencies of the project. Of the frameworks in it, one whose starter can run at once is preferred. */
export function frameworkInUse(installed: readonly string[]): Framework {
  const used = FRAMEWORKS.filter((name) => installed.includes(starterOf(name).dependency ?? ""));
  return used.find((name) => missingPackagesOf(name, installed).length === 0) ?? used[0] ?? "built-in";
}

/** The packages that the starter imports and the project does not list. */
export function missingPackagesOf(framework: Framework, installed: readonly string[]): string[] {
  const needed = [starterOf(framework).dependency ?? [], modelPackageOf(framework, installed)?.name ?? []].flat();
  return needed.filter((name) => !installed.includes(name));
}

export function starterFilesOf(framework: Framework, installed: readonly string[]): Record<string, string> {
  const [written, chosen] = [modelPackageOf(framework, []), modelPackageOf(framework, installed)];
  let source = readFileSync(packageFilePath(`runner/starters/${framework}/desk.ts`), "utf8");
  if (written && chosen) {
    for (const part of ["name", "exportName", "model"] as const)
      source = source.replaceAll(written[part], chosen[part]);
  }
  return { "scenarios/desk.ts": source, "scenarios/desk.scenario.ts": scenarioSourceOf(starterOf(framework)) };
}

/** For a project that has its own LiveKit app. The script cannot know that app's agents, so a function answers them all. */
export function livekitAppStarterFilesOf(entryFile: string): Record<string, string> {
  const source = `import { scenario, script, scriptedModel } from "offbook";
import { livekitApp } from "offbook/livekit";

export default scenario({
  name: "answers the caller",
  agent: livekitApp(${JSON.stringify(relative("scenarios", entryFile).replaceAll(sep, "/"))}),
  caller: script(["Hello", "What can you do?"]),
  // The entry, the tools and the handoffs really run. To call a tool, give each agent a list of steps:
  // scriptedModel({ my_agent: ["Hello.", call("lookup_order", { id: "A1001" }), "It has shipped."] })
  model: scriptedModel(({ messages }) => \`You said: \${messages.findLast(({ role }) => role === "user")?.text ?? "nothing yet"}\`, {
    latencyMs: 400,
  }),
  // Change this to see what a failure looks like.
  expect: { says: "You said: What can you do?" },
});
`;
  return { "scenarios/app.scenario.ts": source };
}

const starterOf = (framework: Framework): Starter => STARTERS_BY_FRAMEWORK[framework];

function modelPackageOf(framework: Framework, installed: readonly string[]): ModelPackage | undefined {
  const { modelPackages = [] } = starterOf(framework);
  return modelPackages.find(({ name }) => installed.includes(name)) ?? modelPackages[0];
}

function scenarioSourceOf({ imports, agent }: Starter): string {
  const isApp = agent === APP_STARTER.agent;
  return `import { ${isApp ? "app, " : ""}call, scenario, script, scriptedModel } from "offbook";
${imports}

export default scenario({
  name: "asks about an order, then about a charge",
${isApp ? APP_STARTER_COMMENT : ""}  agent: ${agent},
  caller: script(["Where is order A1001?", "Why was I charged twice?"]),
  // What each agent's model answers, in order. The tools and handoffs really run.
  model: scriptedModel(
    {
      desk: [call("lookup_order", { id: "A1001" }), "It has shipped.", call("transfer_to_billing")],
      billing: ["Billing here. Let me look."],
    },
    { latencyMs: 400 },
  ),
  // Change one of these to see what a failure looks like.
  expect: {
    stack: ["desk", "billing"],
    calls: { name: "lookup_order", output: { status: "shipped" } },
    latency: { maxMs: 1000 },
  },
});
`;
}
