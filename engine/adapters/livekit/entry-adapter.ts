import { statSync } from "node:fs";
import { relative } from "node:path";
import { type AgentDefinition, defineAgent, type voice } from "@livekit/agents";
import type { Adapter } from "../../host/adapter.ts";
import type { Host } from "../../host/host.ts";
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

export function createEntryFileAdapter(
  findEntryFile: (scenarioFolder: string) => string,
  options: LivekitAppOptions,
  importAfresh: ImportAfresh,
): Adapter {
  const subject = "The second argument of livekitApp()";
  refuseUnknownKeys(subject, options, ["session", ...JOB_OPTION_KEYS]);
  const { session: sessionOptions, ...jobOptions } = options;
  if (sessionOptions) refuseUnknownKeys("The session of livekitApp()", sessionOptions, SESSION_OPTION_KEYS);

  const load = async ({ scope }: Host): Promise<AgentDefinition> => {
    const path = findEntryFile(scope.scenarioFolder);
    const shown = relative(".", path);
    if (!statSync(path, { throwIfNoEntry: false })?.isFile())
      return scope.abort(
        "bench.adapter",
        `There is no file at ${shown}. livekitApp() takes a path from the file that calls it.`,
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
