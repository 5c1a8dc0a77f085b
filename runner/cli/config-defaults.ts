import type { Command, Option } from "commander";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { CONFIG_FILE, readConfig } from "../run/config.ts";

/** Makes the config's values the defaults of `command`. Only `db` reaches the commands that run no suite. */
export function applyConfigDefaults(command: Command): void {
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
