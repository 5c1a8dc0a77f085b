/** Turns a scenario in YAML or JSON into the one that the same keys would make in code. */
import { realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { httpAgent } from "../../engine/adapters/http/adapter.ts";
import { InputError } from "../../engine/input/errors.ts";
import { didYouMeanHint } from "../../engine/input/nearest.ts";
import { type Scenario, scenario } from "../../engine/scenario/scenario.ts";
import { script } from "../../simulators/callers/script.ts";
import { simulatedCaller } from "../../simulators/callers/simulated.ts";
import { judge } from "../../simulators/judge.ts";
import { liveModel } from "../../simulators/live/live-model.ts";
import { scriptedModel, scriptedOptionsSchema } from "../../simulators/models/scripted.ts";
import { scriptedTool } from "../../simulators/scripted-tool.ts";
import { judgeAgreementInFolder } from "../labels/judge-agreement.ts";
import { playbackFromFolder } from "../logs/playback.ts";
import { inheritFromBase, type ScenarioReader } from "./based-on.ts";
import { InputErrorAtLine } from "./data-document.ts";
import { readDataFile } from "./data-file.ts";
import { noteRead } from "./modules/file-use.ts";
import { loadPackageModel } from "./package-model.ts";
import { resolveCodeReference } from "./reference.ts";

type PlainObject = Record<string, unknown>;

/** The keys whose value may be code, named as `./file.ts#export`. */
const CODE_REFERENCE_KEYS = [
  "agent",
  "agents",
  "harness",
  "caller",
  "model",
  "state",
  "tools",
  "http",
  "check",
  "always",
  "scores",
];

export async function loadScenariosFromDataFile(file: string, readBase?: ScenarioReader): Promise<Scenario[]> {
  const scenarios: Scenario[] = [];
  // As with a module's imports, what a linked file names is found from where it really is.
  const folder = dirname(realpathSync.native(file));
  for (const { value, lineOf } of readDataFile(file)) {
    try {
      if (!isPlainObject(value))
        throw new InputError("A scenario is a set of keys, such as name, agent, caller and model.");
      const { $schema: _, ...data } = value;
      const own = await buildScenarioOptions(data, folder);
      if ("labels" in own) scenarios.push(judgeAgreementInFolder(own as never, folder));
      else scenarios.push(scenario((own.basedOn ? await inheritFromBase(own, folder, readBase) : own) as never));
    } catch (error) {
      throw error instanceof InputError ? new InputErrorAtLine(error.message, lineOf(error.path)) : error;
    }
  }
  if (scenarios.length === 0) throw new InputError("It holds no scenario.");
  return scenarios;
}

const isPlainObject = (value: unknown): value is PlainObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Maps the values of `data`, and adds the key to the path of any mistake in one. */
async function mapValuesWithErrorPath(
  data: object,
  map: (value: unknown, key: string) => unknown,
): Promise<PlainObject> {
  const entries: [string, unknown][] = [];
  for (const [key, value] of Object.entries(data)) {
    try {
      entries.push([key, await map(value, key)]);
    } catch (error) {
      throw error instanceof InputError ? new InputError(error.message, [key, ...error.path]) : error;
    }
  }
  return Object.fromEntries(entries);
}

/** What each maker is given comes from a file, and the maker checks it. */
function buildScenarioOptions(data: PlainObject, folder: string): Promise<PlainObject> {
  const followAny = (value: unknown): unknown =>
    typeof value === "string" ? resolveCodeReference(value, folder) : value;
  return mapValuesWithErrorPath(data, async (value, key) => {
    if (Array.isArray(value)) {
      if (key === "caller") return script(value);
      return key === "agents" || key === "always"
        ? Object.values(await mapValuesWithErrorPath(value, followAny))
        : value;
    }
    if (!isPlainObject(value)) return CODE_REFERENCE_KEYS.includes(key) ? followAny(value) : value;
    switch (key) {
      case "agent":
        return httpAgent(withResolvedCommandCwd(value, folder) as never);
      case "caller":
        return simulatedCaller((await buildScenarioOptions(value, folder)) as never);
      case "check":
        return judge((await buildScenarioOptions(value, folder)) as never);
      case "model":
        return buildModel(value, folder);
      case "models":
        return mapValuesWithErrorPath(value, (own) => {
          if (isPlainObject(own)) return buildModel(own, folder);
          return typeof own === "string" && own.startsWith(".") ? followAny(own) : own;
        });
      case "from":
        if (isPlainObject(value) && typeof value.file === "string") noteRead(resolve(folder, value.file));
        return playbackFromFolder(value, folder);
      case "state":
        return () => structuredClone(value);
      case "tools":
        return mapValuesWithErrorPath(value, (own) => (Array.isArray(own) ? scriptedTool(own) : followAny(own)));
      case "scores":
        return mapValuesWithErrorPath(value, async (own) =>
          isPlainObject(own) ? judge((await buildScenarioOptions(own, folder)) as never) : followAny(own),
        );
      case "variants":
        return mapValuesWithErrorPath(value, (overrides) =>
          isPlainObject(overrides) ? buildScenarioOptions(overrides, folder) : (overrides ?? {}),
        );
      default:
        return value;
    }
  });
}

function buildModel(model: PlainObject, folder: string): unknown {
  // A list is the script of an agent named "package".
  if (typeof model.package === "string") return loadPackageModel(model, folder);
  return "baseURL" in model ? liveModel(model as never) : buildScriptedModel(model);
}

/** A command runs from its own file's folder, even in a scenario that is based on that file. */
function withResolvedCommandCwd(agent: PlainObject, folder: string): PlainObject {
  const { cwd = "." } = agent;
  return "command" in agent && typeof cwd === "string" ? { ...agent, cwd: resolve(folder, cwd) } : agent;
}

/** The options of a scripted model stand beside its agents' lists. */
function buildScriptedModel(model: PlainObject): unknown {
  const options = Object.keys(scriptedOptionsSchema.shape);
  const entries = Object.entries(model);
  const [stray] = entries.find(([key, value]) => !Array.isArray(value) && !options.includes(key)) ?? [];
  if (stray !== undefined) {
    throw new InputError(
      `In a model, "${stray}" must be an agent with a list of steps, or an option. ${didYouMeanHint(stray, [...options, "baseURL", "package"])}`,
      [stray],
    );
  }
  const part = (lists: boolean): never =>
    Object.fromEntries(entries.filter(([, value]) => Array.isArray(value) === lists)) as never;
  return scriptedModel(part(true), part(false));
}
