/** The project's config file and `.env`. */
import { didYouMeanHint } from "../../engine/input/nearest.ts";
import { parseJson } from "../../engine/input/parse-json.ts";
import { readEnvFile, readProjectFile } from "../../engine/input/project-file.ts";

export const CONFIG_FILE = "offbook.config.json";

/** Flags that only say where things are, or how much to do. One that spends money or rewrites files has to be typed. */
const CONFIG_KEYS =
  "paths db trials seed workers timeout report baseline maxCostRise maxLatencyRise maxScoreDrop concurrency maxCost allowHosts".split(
    " ",
  );
const LIST_VALUED_CONFIG_KEYS = ["paths", "report", "allowHosts"];

let variablesFromEnvFile: [name: string, value: string][] = [];

/** A variable that is already set keeps its value, unless an earlier call set it. */
export function loadEnvFile(): void {
  const variables = Object.entries(readEnvFile());
  for (const [name, value] of variablesFromEnvFile) if (process.env[name] === value) delete process.env[name];
  variablesFromEnvFile = variables.filter(([name]) => process.env[name] === undefined);
  for (const [name, value] of variablesFromEnvFile) process.env[name] = value;
}

function parseConfigEntries(text: string): [key: string, words: string[]][] {
  const config = parseJson(text);
  if (typeof config !== "object" || config === null || Array.isArray(config)) {
    throw new Error("It must hold an object.");
  }
  return Object.entries(config).map(([key, value]) => {
    if (!CONFIG_KEYS.includes(key))
      throw new Error(`There is no setting "${key}". ${didYouMeanHint(key, CONFIG_KEYS)}`);
    const words = LIST_VALUED_CONFIG_KEYS.includes(key) ? [value].flat() : [value];
    if (words.some((word) => typeof word !== "string" && typeof word !== "number")) {
      throw new Error(`"${key}" must be text or a number.`);
    }
    return [key, words.map(String)];
  });
}

/** The config's settings, each as the words that would follow its flag. */
export const readConfig = (): Map<string, string[]> => new Map(readProjectFile(CONFIG_FILE, parseConfigEntries));

/** The hosts that every scenario may reach, and so may code that belongs to no run. */
export const readConfigAllowHosts = (): string[] => readConfig().get("allowHosts") ?? [];
