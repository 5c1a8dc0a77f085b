import { existsSync, readFileSync } from "node:fs";
import { Command, Option } from "commander";
import { packageFilePath } from "../../../engine/input/package-file.ts";
import { readProjectFile } from "../../../engine/input/project-file.ts";
import { writeNewFiles } from "../../capture/write-new.ts";
import { CONFIG_FILE } from "../../run/config.ts";
import { formatHelpExamples } from "../options.ts";

/** The dependency that identifies a framework, and how a scenario refers to the starter agent. */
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
  "built-in": { dependency: "", imports: 'import { desk } from "./desk.js";', agent: "desk" },
};

type Framework = keyof typeof STARTERS_BY_FRAMEWORK;

const starterScenarioSource = (
  framework: Framework,
): string => `import { call, scenario, script, scriptedModel } from "offbook";
${STARTERS_BY_FRAMEWORK[framework].imports}

export default scenario({
  name: "asks about an order, then about a charge",
  agent: ${STARTERS_BY_FRAMEWORK[framework].agent},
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

export default new Command("init")
  .description("write a small agent, a scenario for it and a config; nothing is overwritten")
  .addOption(
    new Option("--framework <name>", "by default the one in package.json").choices(Object.keys(STARTERS_BY_FRAMEWORK)),
  )
  .addHelpText("after", formatHelpExamples("offbook init && offbook run"))
  .action(({ framework = frameworkInUse() }: { framework?: Framework }) => {
    // The scenario fits only this agent, so the two are written together or not at all.
    writeFilesIfNoneExist({
      "scenarios/desk.ts": readFileSync(packageFilePath(`runner/starters/${framework}/desk.ts`), "utf8"),
      "scenarios/desk.scenario.ts": starterScenarioSource(framework),
    });
    writeFilesIfNoneExist({ [CONFIG_FILE]: '{\n  "paths": ["scenarios"]\n}\n' });
    writeFilesIfNoneExist({ ".offbook/.gitignore": "*\n" });
    console.log("\nNext: npx offbook run");
  });

function frameworkInUse(): Framework {
  const { dependencies, devDependencies } = readProjectFile("package.json", JSON.parse) ?? {};
  const names = Object.keys(STARTERS_BY_FRAMEWORK) as Framework[];
  return (
    names.find((name) => STARTERS_BY_FRAMEWORK[name].dependency in { ...dependencies, ...devDependencies }) ??
    "built-in"
  );
}

function writeFilesIfNoneExist(files: Record<string, string>): void {
  const paths = Object.keys(files);
  const taken = paths.find((path) => existsSync(path));
  if (!taken) writeNewFiles(new Map(Object.entries(files)));
  for (const path of paths) {
    if (!taken) console.log(`Wrote    ${path}`);
    else console.log(path === taken ? `Kept     ${path}` : `Skipped  ${path}, since ${taken} is there`);
  }
}
