import { basename } from "node:path";
import { hasCapability } from "../../engine/host/adapter.ts";
import { ANY_AGENT } from "../../engine/host/model.ts";
import type { Model } from "../../engine/host/scope.ts";
import { InputError } from "../../engine/input/errors.ts";
import { type Scenario, scenario } from "../../engine/scenario/scenario.ts";
import { script } from "../../simulators/callers/script.ts";
import { resolveCodeReference } from "../load/reference.ts";
import { run } from "../run/run.ts";
import { scenarioFromRecording, standInAgentSourceCode, type TargetAgent } from "./from-log.ts";
import { readLog } from "./log.ts";
import {
  relativeCodeReference,
  splitIntoYamlFiles,
  withoutScenarioSuffix,
  withScenarioSuffix,
} from "./scenario-file.ts";
import { refuseExistingFile, writeNewFiles } from "./write-new.ts";

export interface ImportOptions {
  agent?: string;
  state?: string;
  out?: string;
}

export interface ImportResult {
  files: string[];
  /** The agent that was written for the scenarios, if none was named. */
  standIn: string | null;
  scenarios: number;
  /** Conversations in which the user never speaks. */
  skipped: number;
}

export async function importLogs(logs: readonly string[], options: ImportOptions): Promise<ImportResult> {
  if (options.state && !options.agent) throw new InputError("--state needs --agent.");
  const file = withScenarioSuffix(options.out ?? basename(logs[0] as string).replace(/(?<=.)\.\w+$/, ""));
  refuseExistingFile(file);
  const all = logs
    .flatMap((log) => readLog(log).conversations)
    .map(({ title, ...recording }) => ({ title, recording }));
  const spoken = all.filter(({ recording }) => recording.turns.length > 0);
  const instructions = spoken[0]?.recording.instructions;
  if (instructions === undefined) throw new InputError(`${logs.join(", ")}: There is no message from a user.`);

  const standIn = `${withoutScenarioSuffix(file)}.agent.ts`;
  if (!options.agent && basename(standIn).includes("#")) throw new InputError("Give --out a name with no # in it.");
  const target: TargetAgent = options.agent
    ? {
        reference: relativeCodeReference(file, options.agent),
        state: options.state && relativeCodeReference(file, options.state),
        greets: await probeAgentSpeaksFirst(options.agent, options.state),
      }
    : { reference: `./${basename(standIn)}` };
  // A name identifies a scenario in the whole suite, so each starts with its file's and its number.
  const scenarios = spoken.map(({ title, recording }, index) => {
    const name = `${basename(withoutScenarioSuffix(file))} ${index + 1}${title ? `: ${title.slice(0, 80)}` : ""}`;
    return scenarioFromRecording(name, recording, target, instructions);
  });
  const files = splitIntoYamlFiles(file, scenarios);
  const scenarioFiles = [...files.keys()];
  const recordings = spoken.map(({ recording }) => recording);
  if (!options.agent) files.set(standIn, standInAgentSourceCode(recordings, instructions));
  writeNewFiles(files);
  return {
    files: scenarioFiles,
    standIn: options.agent ? null : standIn,
    scenarios: spoken.length,
    skipped: all.length - spoken.length,
  };
}

/** Finds out by opening a call in which nobody says anything. No tool runs. */
async function probeAgentSpeaksFirst(reference: string, stateReference: string | undefined): Promise<boolean> {
  const agent = (await resolveCodeReference(reference)) as Scenario["agent"];
  if (agent?.kind === "adapter" && !hasCapability(agent, "replacesModel")) {
    throw new InputError(`${reference} has a model of its own, so a log cannot be its model's script.`);
  }
  const model: Model = { scripted: [ANY_AGENT], open: () => ({ respond: async () => ({}) }) };
  const state = (stateReference && (await resolveCodeReference(stateReference))) as Scenario["state"];
  const { events } = await run(scenario({ name: reference, agent, model, state, caller: script([]) }));
  return events.some(({ type }) => type === "model_request");
}
