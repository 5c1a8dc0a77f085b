import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { packageFilePath } from "../../engine/input/package-file.ts";
import { applyConfigDefaults } from "./config-defaults.ts";

/** Only the command that is wanted is loaded, so that none pays for another's imports. */
const COMMAND_LOADERS = new Map<string, () => Promise<{ default: Command }>>([
  ["init", () => import("./commands/init.ts")],
  ["run", () => import("./commands/run.ts")],
  ["regrade", () => import("./commands/regrade.ts")],
  ["show", () => import("./commands/show.ts")],
  ["replay", () => import("./commands/replay.ts")],
  ["explore", () => import("./commands/explore.ts")],
  ["report", () => import("./commands/report.ts")],
  ["compare", () => import("./commands/compare.ts")],
  ["trend", () => import("./commands/trend.ts")],
  ["patterns", () => import("./commands/patterns.ts")],
  ["chat", () => import("./commands/chat.ts")],
  ["import", () => import("./commands/import.ts")],
  ["merge", () => import("./commands/merge.ts")],
  ["worker", () => import("./commands/worker.ts")],
  ["prune", () => import("./commands/prune.ts")],
  ["schema", () => import("./commands/schema.ts")],
]);

/** Runs the command line, of which `name` is the first word, and says whether it was understood. */
export async function runProgram(name: string): Promise<boolean> {
  const program = new Command("offbook")
    .description("A deterministic test bench for conversational agents.")
    .version(JSON.parse(readFileSync(packageFilePath("package.json"), "utf8")).version)
    .enablePositionalOptions()
    .hook("preSubcommand", (_, command) => applyConfigDefaults(command))
    .exitOverride();
  const wanted = COMMAND_LOADERS.get(name);
  for (const load of wanted ? [wanted] : COMMAND_LOADERS.values())
    program.addCommand((await load()).default.exitOverride());
  try {
    await program.parseAsync();
    return true;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0;
    throw error;
  }
}
