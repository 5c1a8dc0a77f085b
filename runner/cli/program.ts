import { readFileSync } from "node:fs";
import { Command, CommanderError, type Option } from "commander";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { packageFilePath } from "../../engine/input/package-file.ts";
import { CONFIG_FILE, readConfig } from "../run/config.ts";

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

/** Makes the config's values the defaults of `command`. Only `db` reaches the commands that run no suite. */
function applyConfigDefaults(command: Command): void {
  const paths = command.registeredArguments.find((argument) => argument.name() === "paths" && argument.defaultValue);
  for (const [key, words] of readConfig()) {
    if (key === "paths") paths?.default(words);
    const option = command.options.find((candidate) => candidate.attributeName() === key);
    if (!option || !(paths || key === "db")) continue;
    command.setOptionValueWithSource(key, parseConfigValue(option, words), "config");
    // A bare --baseline then means the config's file.
    if (option.optional) option.preset(words[0]);
  }
}

function parseConfigValue(option: Option, words: string[]): unknown {
  try {
    return words.reduce<unknown>(
      (previous, word) => (option.parseArg ? option.parseArg(word, previous) : word),
      undefined,
    );
  } catch (error) {
    throw new InputError(`${CONFIG_FILE}: "${option.attributeName()}": ${errorMessageOf(error)}`);
  }
}
