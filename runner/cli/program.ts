import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { packageFilePath } from "../../engine/input/package-file.ts";
import { applyConfigDefaults } from "./config-defaults.ts";

const COMMAND_NAMES =
  "init run regrade show replay explore report compare trend patterns chat import merge worker prune schema".split(" ");

/** Runs the command line, of which `name` is the first word, and says whether it was understood. */
export async function runProgram(name: string): Promise<boolean> {
  const program = new Command("offbook")
    .description("A deterministic test bench for conversational agents.")
    .version(JSON.parse(readFileSync(packageFilePath("package.json"), "utf8")).version)
    .enablePositionalOptions()
    .hook("preSubcommand", (_, command) => applyConfigDefaults(command))
    .exitOverride();
  // Only the command that is wanted is loaded, so that none pays for another's imports.
  for (const wanted of COMMAND_NAMES.includes(name) ? [name] : COMMAND_NAMES) {
    const { default: command }: { default: Command } = await import(`./commands/${wanted}.ts`);
    program.addCommand(command.exitOverride());
  }
  try {
    await program.parseAsync();
    return true;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0;
    throw error;
  }
}
