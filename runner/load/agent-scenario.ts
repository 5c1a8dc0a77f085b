/** The scenario that `explore` makes for a file that has only an agent. All that happens in it comes from perturbations. */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { adapterOf } from "../../engine/agents/runtime.ts";
import { hasCapability } from "../../engine/host/adapter.ts";
import type { Model } from "../../engine/host/scope.ts";
import { InputError } from "../../engine/input/errors.ts";
import { type Scenario, scenario } from "../../engine/scenario/scenario.ts";
import { script } from "../../simulators/callers/script.ts";
import { fallbackAnswerTo } from "../../simulators/faults/fallback-answer.ts";
import { createUnsetState } from "../../simulators/faults/unset-state.ts";
import { deliverAfterLatency } from "../../simulators/models/playback.ts";
import { isLivekitEntryFile } from "./livekit-entry.ts";
import { agentFilePaths, DECLARATIONS_EXPORT } from "./modules/expose-declarations.ts";
import { importModule } from "./modules/import-module.ts";
import { parseCodeReference, resolveCodeReference } from "./reference.ts";

type ValuesByName = Record<string, unknown>;
type AgentLoader = () => Promise<Scenario["agent"]>;

const NEUTRAL_CALLER_LINES = ["Hello, I need some help.", "Yes, please.", "Go ahead.", "Thank you."];
const MODEL_LATENCY_MS = 400;

const FALLBACK_MODEL: Model = {
  open: (scope) => ({
    respond: (request) =>
      deliverAfterLatency(
        { response: fallbackAnswerTo(request, undefined), latencyMs: MODEL_LATENCY_MS },
        request,
        scope,
      ),
  }),
};

/** The scenario for the agent that `reference` names. There is none if its file default-exports scenarios. */
export async function readAgentScenario(reference: string): Promise<Scenario | undefined> {
  const { file, name: named } = parseCodeReference(reference);
  if (named === "default" && isLivekitEntryFile(file))
    return scenarioOfAgent(pathInPackage(file), (await resolveCodeReference(file)) as Scenario["agent"]);
  agentFilePaths.add(realpathSync(file));
  const module = await importModule(file);
  const declared = (module[DECLARATIONS_EXPORT] as (() => ValuesByName) | undefined)?.() ?? {};
  const name = file === reference ? soleAgentNameIn(module, declared, file) : named;
  if (name === undefined) return undefined;
  const load = agentLoaderOf(module[name] ?? declared[name] ?? (await resolveCodeReference(`${file}#${name}`)));
  if (!load) throw new InputError(`Its ${name} is no agent. ${AGENT_KINDS_ADVICE}`);
  const state = typeof module.state === "function" ? (module.state as Scenario["state"]) : createUnsetState;
  return scenarioOfAgent(pathInPackage(file) + (name === "default" ? "" : `#${name}`), await load(), state);
}

const AGENT_KINDS_ADVICE =
  "An agent is made by agent(), app(), livekit() or openaiAgents(), or is an Agent of OpenAI's SDK or of LiveKit.\n" +
  "For the AI SDK, LangGraph, Mastra or a provider's client, explore a file of your own that starts a conversation:\n" +
  '  import { app } from "offbook";\n' +
  "  export default app(() => async (text) => /* your app's answer to the text */);";

function soleAgentNameIn(module: ValuesByName, declared: ValuesByName, file: string): string | undefined {
  if (agentLoaderOf(module.default)) return "default";
  // A file of scenarios stays one, though it exports its agent too, or lacks its default export.
  const isScenario = (value: unknown): boolean => "name" in Object(value) && "agent" in Object(value);
  if (
    "caller" in module ||
    Array.isArray(module.default) ||
    Object.values({ ...declared, ...module })
      .flat()
      .some(isScenario)
  )
    return undefined;
  const agentNamesIn = (values: ValuesByName): string[] =>
    Object.keys(values).filter((name) => agentLoaderOf(values[name]));
  const exported = agentNamesIn(module);
  const names = exported.length > 0 ? exported : agentNamesIn(declared);
  if (names.length > 1)
    throw new InputError(`It has several agents. Name one: ${names.map((name) => `${file}#${name}`).join(", ")}.`);
  if (names.length === 1 || "caller" in Object(module.default)) return names[0];
  throw new InputError(
    `It must default-export a scenario, or have an agent in a top-level variable. ${AGENT_KINDS_ADVICE}`,
  );
}

/** A framework's agent is told by its methods, so that no framework is loaded for a file that does not use it. */
function agentLoaderOf(value: unknown): AgentLoader | undefined {
  const { kind, prototype } = Object(value);
  const hasMethods = (object: unknown, ...names: string[]): boolean =>
    names.every((name) => typeof Object(object)[name] === "function");
  if (kind === "agent" || kind === "adapter") return async () => value as Scenario["agent"];
  if (hasMethods(value, "asTool", "getAllTools"))
    return async () =>
      (await import("../entries/openai-agents.ts")).openaiAgents(value as never, { approve: () => true });
  if (!hasMethods(prototype ?? value, "onEnter", "llmNode")) return undefined;
  const create = (): never => (prototype ? Reflect.construct(value as () => unknown, []) : value) as never;
  return async () => (await import("../entries/livekit.ts")).livekit(create, { userData: {} });
}

function scenarioOfAgent(name: string, agent: Scenario["agent"], state?: Scenario["state"]): Scenario {
  const model = hasCapability(adapterOf({ agent }), "replacesModel") ? FALLBACK_MODEL : undefined;
  return scenario({ name, agent, state, model, caller: script(NEUTRAL_CALLER_LINES) });
}

/** Such as "shop/src/agent.ts", by its package's name. It is the same from any working directory and in any checkout, as a scenario's name must be. */
function pathInPackage(file: string): string {
  const path = resolve(file);
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, "package.json");
    if (!existsSync(manifest)) continue;
    const { name = "" } = JSON.parse(readFileSync(manifest, "utf8"));
    return join(name, relative(folder, path)).replaceAll("\\", "/");
  }
  return relative(dirname(path), path);
}
