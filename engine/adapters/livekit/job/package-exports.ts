/** What users' modules get when they import one of LiveKit's packages. Outside a job only `cli.runApp` differs. */
import { createRequire } from "node:module";
import { isModuleNamespaceObject } from "node:util/types";
import * as agents from "@livekit/agents";
import type { Command } from "commander";
import { InputError } from "../../../input/errors.ts";
import { wrapMethod } from "../../../world/replace.ts";
import { initializeLogger, loggerOptions } from "../private-members.ts";
import { currentJob } from "./current-job.ts";
import { provideLivekitPlaceholders } from "./keys.ts";
import { stubIfTurnDetector, stubPluginClass } from "./plugins.ts";

// LiveKit's classes cannot be constructed before it has a logger.
if (!loggerOptions()) initializeLogger({ pretty: false, level: "silent" });
provideLivekitPlaceholders();

function runApp(): void {
  if (currentJob()) return;
  throw new InputError(
    "This file calls cli.runApp(), which would start a LiveKit worker, so it cannot be imported. " +
      'Name it instead: agent: livekitApp("./path/to/it.ts"), from "offbook/livekit". ' +
      "To import its agents, move them to a file of their own.",
  );
}

/** A module that Node or Vitest imports gets LiveKit's own `runApp`, which is stopped as it parses the command line. */
function guardLivekitCommandLine(): void {
  const require = createRequire(createRequire(import.meta.url).resolve("@livekit/agents"));
  wrapMethod<Command>(require("commander").Command.prototype, "parse", (command, _args, parse) =>
    command.description() === "LiveKit Agents CLI" ? runApp() : parse(),
  );
}
guardLivekitCommandLine();

const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

function mergeOptions(base: unknown, overrides: unknown): unknown {
  if (!isPlainObject(overrides)) return overrides;
  const own = isPlainObject(base) ? base : {};
  const merged = Object.entries(overrides).map(([key, value]) => [key, mergeOptions(own[key], value)]);
  return { ...own, ...Object.fromEntries(merged) };
}

const AgentSession = new Proxy(agents.AgentSession, {
  construct(target, [options], newTarget) {
    const overrides = currentJob()?.sessionOptions;
    return Reflect.construct(target, [overrides ? mergeOptions(options, overrides) : options], newTarget);
  },
});

const AGENTS_EXPORTS = {
  ...agents,
  AgentSession,
  voice: { ...agents.voice, AgentSession },
  cli: { ...agents.cli, runApp },
  // LiveKit would keep the provider, and send it the spans of every later run.
  telemetry: {
    ...agents.telemetry,
    setTracerProvider: (...args: Parameters<typeof agents.telemetry.setTracerProvider>) =>
      void (currentJob() || agents.telemetry.setTracerProvider(...args)),
  },
  // In production the worker has set the log up. An app that does it again would print every run's log.
  initializeLogger: (options: agents.LoggerOptions) => void (currentJob() || initializeLogger(options)),
};

/** A bundler writes a namespace as a plain object of getters. */
const isNamespace = (value: unknown): value is object => isModuleNamespaceObject(value) || isPlainObject(value);

function stubPluginExports(namespace: object, depth: number): object {
  let isChanged = false;
  const entries = Object.entries(namespace).map(([name, value]) => {
    let given = value;
    if (typeof value === "function" && value.prototype) {
      stubPluginClass(value);
      given = stubIfTurnDetector(value);
    } else if (depth > 0 && isNamespace(value)) given = stubPluginExports(value, depth - 1);
    isChanged ||= given !== value;
    return [name, given];
  });
  return isChanged ? Object.fromEntries(entries) : namespace;
}

export const exportsForApps = (namespace: object): object =>
  namespace === agents ? AGENTS_EXPORTS : stubPluginExports(namespace, 2);
