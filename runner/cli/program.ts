import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { packageFile } from "../../engine/input/package-file.ts";
import { applyConfig } from "./project.ts";

const COMMANDS = "init run show replay explore report compare chat import merge worker prune schema".split(" ");

/** Runs the command line, of which `name` is the first word, and says whether it was understood. */
export async function runProgram(name: string): Promise<boolean> {
  const program = new Command("offbook")
    .description("A deterministic test bench for conversational agents.")
    .version(JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version)
    .enablePositionalOptions()
    .hook("preSubcommand", (_, command) => applyConfig(command))
    .exitOverride();
  // Only the command that is wanted is loaded, so that none pays for another's imports.
  for (const wanted of COMMANDS.includes(name) ? [name] : COMMANDS) {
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
