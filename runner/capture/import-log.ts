import { basename } from "node:path";
import { hasCapability } from "../../engine/host/adapter.ts";
import { InputError } from "../../engine/input/errors.ts";
import { didYouMeanHint } from "../../engine/input/nearest.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { allRecordedResponses, type RecordedCall } from "../../simulators/recording.ts";
import { resolveCodeReference } from "../load/reference.ts";
import { countSkipped, type LoggedConversation, readLog, type SkippedCounts } from "../logs/log.ts";
import { type ImportTarget, scenarioForAgent } from "./from-log.ts";
import {
  relativeCodeReference,
  type ScenarioData,
  splitIntoYamlFiles,
  withoutScenarioSuffix,
  withScenarioSuffix,
} from "./scenario-file.ts";
import { scenariosForStandIn, standInAgentSourceCode } from "./stand-in-agent.ts";
import { refuseExistingFile, writeNewFiles } from "./write-new.ts";

export interface ImportOptions {
  agent?: string;
  state?: string;
  out?: string;
  /** Tools' names with commas between them, or true for all. */
  playResults?: string | true;
  /** Each is `TOOL` or `TOOL:N`. */
  wrong?: string[];
  allowErrors?: boolean;
  repeatSideEffects?: boolean;
}

export interface ImportResult {
  files: string[];
  /** The agent that was written for the scenarios, if none was named. */
  standIn: string | null;
  scenarios: number;
  /** Conversations in which the user never speaks. */
  skipped: number;
  /** All else that is in the logs and not in the scenarios. */
  skippedItems: SkippedCounts;
  /** By tool, how many calls failed in the logs and must now succeed. */
  failedCalls: Record<string, number>;
  /** Each begins with its scenario's name. */
  warnings: string[];
}

const FLAGS_NEEDING_AGENT = { state: "--state", wrong: "--wrong", allowErrors: "--allow-errors" } as const;

export async function importLogs(logs: readonly string[], options: ImportOptions): Promise<ImportResult> {
  for (const [key, flag] of Object.entries(FLAGS_NEEDING_AGENT))
    if (options[key as keyof ImportOptions] && !options.agent) throw new InputError(`${flag} needs --agent.`);
  const file = withScenarioSuffix(options.out ?? basename(logs[0] as string).replace(/(?<=.)\.\w+$/, ""));
  refuseExistingFile(file);
  const skippedItems: SkippedCounts = Object.create(null);
  const all = logs.map(readLog).flatMap(({ conversations, skipped }) => {
    for (const [name, count] of Object.entries(skipped)) countSkipped(skippedItems, name, count);
    return conversations;
  });
  // A name identifies a scenario in the whole suite, so each starts with its file's and its number.
  const spoken = all
    .filter(({ turns }) => turns.length > 0)
    .map((each, index) => ({
      ...each,
      name: `${basename(withoutScenarioSuffix(file))} ${index + 1}${each.title ? `: ${each.title.slice(0, 80)}` : ""}`,
    }));
  if (spoken.length === 0) throw new InputError(`${logs.join(", ")}: There is no message from a user.`);

  const standIn = `${withoutScenarioSuffix(file)}.agent.ts`;
  const failedCalls: Record<string, number> = Object.create(null);
  const warnings: string[] = [];
  let scenarios: ScenarioData[] = [];
  if (options.agent) {
    const target = await resolveImportTarget(file, options.agent, options, spoken);
    for (const conversation of spoken) {
      const imported = await scenarioForAgent(conversation.name, conversation, target, skippedItems);
      scenarios.push(imported.data);
      warnings.push(...imported.warnings.map((warning) => currentSecrets().blank(`${conversation.name}: ${warning}`)));
      for (const tool of imported.failedCalls) failedCalls[tool] = (failedCalls[tool] ?? 0) + 1;
    }
  } else {
    if (basename(standIn).includes("#")) throw new InputError("Give --out a name with no # in it.");
    scenarios = scenariosForStandIn(spoken, `./${basename(standIn)}`, skippedItems);
  }
  const files = splitIntoYamlFiles(file, scenarios);
  const scenarioFiles = [...files.keys()];
  if (!options.agent) files.set(standIn, standInAgentSourceCode(spoken));
  writeNewFiles(files);
  return {
    files: scenarioFiles,
    standIn: options.agent ? null : standIn,
    scenarios: spoken.length,
    skipped: all.length - spoken.length,
    skippedItems,
    failedCalls,
    warnings,
  };
}

async function resolveImportTarget(
  file: string,
  reference: string,
  { state, playResults, wrong = [], allowErrors = false, repeatSideEffects = false }: ImportOptions,
  conversations: readonly LoggedConversation[],
): Promise<ImportTarget> {
  const agent = (await resolveCodeReference(reference)) as Scenario["agent"];
  if (agent?.kind === "adapter" && !hasCapability(agent, "replacesModel"))
    throw new InputError(`${reference} has a model of its own, so a log cannot be its model's script.`);
  if (playResults && agent?.kind === "adapter" && !hasCapability(agent, "replacesTools"))
    throw new InputError(
      `Nothing can stand in for the tools of ${reference}. Leave out --play-results, and mock what they call with http or state.`,
    );

  const callLists = conversations.map((each) => allRecordedResponses(each).flatMap(({ calls }) => calls));
  const tools = [...new Set(callLists.flat().map(({ name }) => name))];
  const played = playResults === true || (playResults?.split(",").map((name) => name.trim()) ?? []);
  const unknown = played === true ? undefined : played.find((name) => !tools.includes(name));
  if (unknown !== undefined)
    throw new InputError(`--play-results: The log has no call to ${unknown}. ${didYouMeanHint(unknown, tools)}`);
  const missing = wrong.find((each) => !callLists.some((calls) => findWrongCall(calls, each)));
  if (missing !== undefined)
    throw new InputError(`--wrong: The log has no result for ${missing}. ${didYouMeanHint(missing, tools)}`);
  return {
    references: { agent: relativeCodeReference(file, reference), state: state && relativeCodeReference(file, state) },
    code: { agent, state: (state && (await resolveCodeReference(state))) as Scenario["state"] },
    played,
    wrongCallsOf: (calls) => wrong.flatMap((each) => findWrongCall(calls, each) ?? []),
    allowsErrors: allowErrors,
    repeatSideEffects,
  };
}

/** `TOOL` is that tool's last call, and `TOOL:N` its Nth. */
function findWrongCall(calls: readonly RecordedCall[], written: string): RecordedCall | undefined {
  const [tool, number] = written.split(/:(?=[1-9]\d*$)/);
  const call = calls.filter(({ name }) => name === tool).at(number ? Number(number) - 1 : -1);
  return call?.result === undefined ? undefined : call;
}
