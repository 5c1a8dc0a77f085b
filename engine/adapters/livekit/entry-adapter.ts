import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type AgentDefinition, defineAgent, type voice } from "@livekit/agents";
import type { Adapter } from "../../host/adapter.ts";
import type { Host } from "../../host/host.ts";
import { InputError } from "../../input/errors.ts";
import { parseInput } from "../../input/parse-input.ts";
import { refuseUnknownKeys } from "../../input/unknown-keys.ts";
import { createLivekitAdapter, SESSION_OPTION_KEYS } from "./adapter.ts";
import { JOB_OPTION_KEYS, type JobOptions, jobOptionsSchema } from "./job/options.ts";

export interface LivekitAppOptions extends JobOptions {
  /** Merged over the entry's own options for its `AgentSession`, at every depth. */
  session?: voice.AgentSessionOptions;
}

/** Evaluates a module, and the app's other modules, for one job. */
export type ImportAfresh = (path: string) => Promise<{ default?: unknown }>;

/** A worker takes only what `defineAgent` has marked. */
const isAgentDefinition = (value: unknown): value is AgentDefinition =>
  Reflect.ownKeys(defineAgent({ entry: async () => {} })).every((key) => key in Object(value));

/** `baseFolder` is where a relative path starts. By default that is the scenario's folder. */
export function createEntryFileAdapter(
  file: string | URL,
  options: LivekitAppOptions,
  importAfresh: ImportAfresh,
  baseFolder: string | undefined,
): Adapter {
  if (!(file instanceof URL) && (typeof file !== "string" || file === ""))
    throw new InputError('livekitApp() takes the path or the URL of an entry file: livekitApp("../src/main.ts").');
  const subject = "The second argument of livekitApp()";
  refuseUnknownKeys(subject, options, ["session", ...JOB_OPTION_KEYS]);
  const { session: sessionOptions, ...jobOptions } = options;
  if (sessionOptions) refuseUnknownKeys("The session of livekitApp()", sessionOptions, SESSION_OPTION_KEYS);
  const given = file instanceof URL || file.startsWith("file:") ? fileURLToPath(file) : file;

  const load = async ({ scope }: Host): Promise<AgentDefinition> => {
    const path = [baseFolder ?? scope.scenarioFolder, scope.scenarioFolder]
      .map((folder) => resolve(folder, given))
      .reduce((first, second) => (existsSync(first) || !existsSync(second) ? first : second));
    const shown = relative(".", path);
    if (!existsSync(path))
      return scope.abort(
        "bench.adapter",
        `There is no file at ${shown}. livekitApp() takes a path from the scenario's file.`,
      );
    const exported = (await importAfresh(path)).default;
    const definition = [exported, Object(exported).default].find(isAgentDefinition);
    const remedy = "For a file that exports an Agent, use livekit(() => new MyAgent()).";
    return definition ?? scope.abort("bench.adapter", `${shown} must default-export defineAgent({ entry }). ${remedy}`);
  };
  return createLivekitAdapter(parseInput(jobOptionsSchema, jobOptions, subject), (host) => ({
    name: "The entry file",
    isEntryFile: true,
    sessionOptions,
    load: () => load(host),
  }));
}
