import { dirname } from "node:path";
import { adapterOf } from "../../engine/agents/runtime.ts";
import { hasCapability } from "../../engine/host/adapter.ts";
import type { Model } from "../../engine/host/scope.ts";
import { InputError } from "../../engine/input/errors.ts";
import { didYouMeanHint } from "../../engine/input/nearest.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { findKeyUnsupportedByAdapter } from "../../engine/scenario/capabilities.ts";
import { type Scenario, setupSchema, variantNames, withVariant } from "../../engine/scenario/scenario.ts";
import { liveModel } from "../../simulators/live/live-model.ts";
import { findScenarioFiles, isScenarioFile } from "../load/find.ts";
import { isLivekitEntryFile } from "../load/livekit-entry.ts";
import { describeLoadError } from "../load/load-error.ts";
import { readScenarioFile } from "../load/load-suite.ts";
import { importModule } from "../load/modules/import-module.ts";
import { loadPackageModel } from "../load/package-model.ts";
import { parseCodeReference, resolveCodeReference } from "../load/reference.ts";

/** Each is a `./file.ts#export`, except a model's name beside `baseUrl` or `package`, and the names of a scenario and a variant. */
export interface AgentFlags {
  /** False for `--no-model`. */
  model?: string | false;
  baseUrl?: string;
  package?: string;
  apiKeyEnv?: string;
  agents?: string[];
  harness?: string;
  state?: string;
  scenario?: string;
  variant?: string;
}

const CHAT_SETUP_KEYS = {
  agent: true,
  agents: true,
  harness: true,
  state: true,
  model: true,
  models: true,
  instructions: true,
  tools: true,
  http: true,
} as const;

export interface ChatSetup extends Pick<Scenario, keyof typeof CHAT_SETUP_KEYS> {
  /** The scenario that it was taken from. */
  source?: { file: string; scenario: Scenario; variant: string };
}

const chatSetupSchema = setupSchema.pick(CHAT_SETUP_KEYS).partial();
const GIVE_MODEL_ADVICE = "Give --model ./file.ts#export, or --model NAME --base-url URL.";

/** Whether an adapter's agents need a model shows only when they ask one. */
const MISSING_MODEL: Model = {
  open: (scope) => ({
    respond: ({ agent }) => scope.abort("bench.adapter", `${agent} has no model. ${GIVE_MODEL_ADVICE}`),
  }),
};

/** Who takes part in a chat, from the command line. `target` is a scenario file, or an export of a module. */
export async function loadChatSetup(target: string, flags: AgentFlags): Promise<ChatSetup> {
  const source = isScenarioFile(target) ? await loadScenario(target, flags) : undefined;
  if (!source && (flags.scenario || flags.variant))
    throw new InputError(`--scenario and --variant need a scenario file, and ${target} is none.`);
  const base: Partial<Scenario> = source ? withVariant(source.scenario, source.variant) : {};
  const given = {
    ...Object.fromEntries(Object.entries(base).filter(([key]) => key in CHAT_SETUP_KEYS)),
    agent: base.agent ?? (await resolveCodeReference(target)),
    ...(flags.agents && { agents: await Promise.all(flags.agents.map((each) => resolveCodeReference(each))) }),
    ...(flags.harness && { harness: await resolveCodeReference(flags.harness) }),
    ...(flags.state && { state: await resolveCodeReference(flags.state) }),
    ...((flags.model !== undefined || flags.baseUrl || flags.package) && {
      model: await loadModel(flags),
      models: undefined,
    }),
  };
  const setup = { ...(parseInput(chatSetupSchema, given, "The chat") as ChatSetup), source };
  const adapter = adapterOf(setup);
  const takesModel = hasCapability(adapter, "replacesModel");
  if (takesModel && !source && !setup.model && flags.model !== false) setup.model = await exportedModelOf(target);
  const { key, problem } = findKeyUnsupportedByAdapter(setup, setup) ?? {};
  if (key) throw new InputError(`The chat, at ${key}: ${problem}`);
  if (setup.model || adapter.providerModel || !takesModel) return setup;
  if (setup.agent.kind !== "agent") return { ...setup, model: MISSING_MODEL };
  if (setup.agent.model) return setup;
  throw new InputError(`${setup.agent.name} has no model. ${GIVE_MODEL_ADVICE}`);
}

/** Relative paths in the agent's options start here, in the chat and in the scenario that it is saved as. */
export const scenarioFolderOf = ({ source }: ChatSetup, savedFile: string | undefined): string =>
  dirname(source?.scenario.basedOn?.file ?? source?.file ?? savedFile ?? ".");

async function loadScenario(path: string, flags: AgentFlags): Promise<ChatSetup["source"]> {
  const [file = path] = findScenarioFiles([path]).files;
  const { scenarios } = await readScenarioFile(file).catch((error: unknown) => {
    throw new InputError(describeLoadError(error, file));
  });
  const names = scenarios.map(({ name }) => name);
  const scenario = scenarios[flags.scenario === undefined ? 0 : names.indexOf(flags.scenario)];
  if (!scenario) {
    throw new InputError(
      `${file} has no scenario named "${flags.scenario}". ${didYouMeanHint(flags.scenario ?? "", names)}`,
    );
  }
  return { file, scenario, variant: flags.variant ?? (variantNames(scenario)[0] as string) };
}

async function loadModel({ model, baseUrl, package: name, apiKeyEnv }: AgentFlags): Promise<unknown> {
  if (name) return loadPackageModel({ package: name, baseURL: baseUrl, model, apiKeyEnv });
  if (baseUrl) return liveModel({ baseURL: baseUrl, model: model as string, apiKeyEnv });
  if (!model) return undefined;
  if (/#|\.[cm]?[jt]s$/.test(model)) return resolveCodeReference(model);
  throw new InputError(
    `--model ${model} needs --base-url, such as https://api.openai.com/v1, or --package, such as @ai-sdk/anthropic.`,
  );
}

async function exportedModelOf(reference: string): Promise<Model | undefined> {
  const { file } = parseCodeReference(reference);
  if (isLivekitEntryFile(file)) return undefined;
  const { model } = await importModule(file);
  return (parseInput(chatSetupSchema, { model }, "The chat") as ChatSetup).model;
}
