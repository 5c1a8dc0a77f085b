/** Reads labels: each is a conversation, a criterion, and the verdict that a judge should give. */
import { resolve } from "node:path";
import { z } from "zod";
import { parseProviderMessage } from "../../engine/formats/openai.ts";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { didYouMeanHint } from "../../engine/input/nearest.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { parseJson } from "../../engine/input/parse-json.ts";
import { readTextFile } from "../../engine/input/read-text.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Run } from "../../engine/trace/views.ts";
import { criterionSchema } from "../../simulators/judge.ts";
import { formatTranscriptForJudge, type JudgeTranscript } from "../../simulators/judge-transcript.ts";
import { recordingOfMessages } from "../../simulators/recording.ts";
import { type LoggedConversation, readLog } from "../logs/log.ts";
import { judgedEventsOf } from "./recording-events.ts";

const MAX_RUN_FILE_BYTES = 20_000_000;
const SAVE_RUN_ADVICE = "Save a stored run with: offbook show 41 --json > run-41.json";

type JudgedRun = Pick<Run, "events" | "firstSeq">;

const runResultSchema = z.custom<JudgedRun>(
  (run) => Array.isArray(Object(run).events),
  `Expected a file, or a result of run(). ${SAVE_RUN_ADVICE}`,
);

export const labelSchema = z
  .strictObject({
    /** A log that `offbook import` reads. */
    log: z.string().min(1).optional(),
    /** Its title or id in a log of several. One that has neither goes by its number, from 1. */
    conversation: z.union([z.string(), z.int()]).optional(),
    /** A result of `run()`, or a file that `offbook show --json` wrote. */
    run: z.union([z.string().min(1), runResultSchema]).optional(),
    /** In OpenAI's chat format. */
    messages: z.array(z.unknown()).optional(),
    criterion: criterionSchema,
    verdict: z.enum(["pass", "fail"]),
  })
  .refine(
    ({ log, run, messages }) => [log, run, messages].filter((source) => source !== undefined).length === 1,
    "Give its conversation as exactly one of log, run and messages.",
  )
  .refine(({ log, conversation }) => log !== undefined || conversation === undefined, {
    path: ["conversation"],
    error: "It chooses from a log, and the label has none.",
  });

export type Label = z.input<typeof labelSchema>;

export interface LabelledTranscript {
  /** Its number, its source and its criterion. */
  name: string;
  transcript: JudgeTranscript;
  criterion: string;
  expected: Label["verdict"];
}

type ConversationsByName = Map<string, LoggedConversation[]>;

/** Files are found from `folder`. */
export function readLabels(labels: readonly Label[], folder: string): LabelledTranscript[] {
  const logs = new Map<string, ConversationsByName>();
  const runOf = ({ log, conversation, run, messages = [] }: Label): JudgedRun => {
    if (run !== undefined) return typeof run === "string" ? { events: readRunFile(run, folder) } : run;
    if (log === undefined) {
      const parsed = messages.map((message, index) => parseProviderMessage(message, `Message ${index + 1}`));
      return { events: judgedEventsOf(recordingOfMessages(parsed)) };
    }
    const byName = logs.get(log) ?? groupByName(readLog(resolve(folder, log)).conversations);
    logs.set(log, byName);
    return { events: judgedEventsOf(chooseConversation(byName, log, conversation)) };
  };
  const numbers = new Map<string, number>();
  return labels.map((label, index) => {
    const { log, conversation, run, criterion, verdict: expected } = label;
    try {
      const transcript = formatTranscriptForJudge(runOf(label));
      if (transcript.judged === "") throw new InputError("Its conversation is empty.");
      // A repeat would count one sample as two, or contradict the first.
      const key = `${criterion}\0${transcript.shown}`;
      if (numbers.has(key)) throw new InputError(`Label ${numbers.get(key)} has the same conversation and criterion.`);
      numbers.set(key, index + 1);
      const source =
        typeof run === "string" ? run : [log, conversation].filter((part) => part !== undefined).join(", ");
      return { name: `${index + 1}${source && ` (${source})`}: ${criterion}`, transcript, criterion, expected };
    } catch (error) {
      throw new InputError(`Label ${index + 1}: ${errorMessageOf(error)}`, ["labels", index]);
    }
  });
}

function groupByName(conversations: readonly LoggedConversation[]): ConversationsByName {
  const byName: ConversationsByName = new Map();
  for (const [index, each] of conversations.entries()) {
    const name = each.title ?? String(index + 1);
    byName.set(name, [...(byName.get(name) ?? []), each]);
  }
  return byName;
}

function chooseConversation(byName: ConversationsByName, log: string, name: Label["conversation"]): LoggedConversation {
  const [first, ...others] = name === undefined ? [...byName.values()].flat() : (byName.get(String(name)) ?? []);
  if (first && others.length === 0) return first;
  if (first && name !== undefined)
    throw new InputError(`${log} has ${others.length + 1} conversations named "${name}". Give each its own id.`);
  if (name === undefined)
    throw new InputError(`${log} has ${first ? others.length + 1 : 0} conversations. Choose one with "conversation".`);
  throw new InputError(`${log} has no conversation "${name}". ${didYouMeanHint(String(name), [...byName.keys()])}`);
}

const runFileSchema = z.object({ events: z.array(z.looseObject({ type: z.string(), atMs: z.number() })) });

function readRunFile(file: string, folder: string): TraceEvent[] {
  try {
    const saved = parseJson(readTextFile(resolve(folder, file), MAX_RUN_FILE_BYTES));
    return parseInput(runFileSchema, saved, "The run").events as TraceEvent[];
  } catch (error) {
    throw new InputError(`${file} is not a saved run: ${errorMessageOf(error)}\n${SAVE_RUN_ADVICE}`);
  }
}
