/** Reads the conversations in a log of any known format. */
import { statSync } from "node:fs";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { isTooDeep, NESTING_TOO_DEEP_MESSAGE } from "../../engine/input/nesting.ts";
import { readTextFile } from "../../engine/input/read-text.ts";
import { redact } from "../../engine/input/redact.ts";
import { currentSecrets, mapStrings } from "../../engine/input/secrets.ts";
import { allRecordedResponses, type Recording, recordingOfMessages } from "../../simulators/recording.ts";
import { normaliseTurns } from "./normalise-turns.ts";
import { readThreads } from "./records.ts";

const MAX_LOG_BYTES = 20_000_000;
const MAX_CONVERSATIONS = 5000;

export interface LoggedConversation extends Recording {
  title: string | undefined;
  /** When it began, in ISO 8601. */
  startDate: string | undefined;
}

/** By name, how many things were left out, such as reasoning. */
export type SkippedCounts = Record<string, number>;

export interface Log {
  conversations: LoggedConversation[];
  skipped: SkippedCounts;
}

export function countSkipped(counts: SkippedCounts, name: string, count = 1): void {
  if (count > 0) counts[name] = (counts[name] ?? 0) + count;
}

export function readLog(file: string): Log {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new InputError(`There is no file at ${file}.`);
  try {
    return parseLog(readTextFile(file, MAX_LOG_BYTES));
  } catch (error) {
    throw new InputError(`${file}: ${withoutSecrets(errorMessageOf(error))}`);
  }
}

/** Production's keys are not in this environment, so whatever looks like one is blanked too. */
const withoutSecrets = (text: string): string => redact(text, []);

export function parseLog(text: string): Log {
  const threads = readThreads(text);
  if (threads.length > MAX_CONVERSATIONS)
    throw new InputError(`There are over ${MAX_CONVERSATIONS} conversations. Split the log.`);
  const skipped: SkippedCounts = {};
  const secrets = currentSecrets();
  const blank = (own: string): string => {
    const blanked = withoutSecrets(secrets.blank(own));
    if (blanked !== own) countSkipped(skipped, "secret");
    return blanked;
  };
  const conversations = threads.map(({ title, startedAtMs, isExact, items }, index) => {
    for (const item of items) if (item.skipped) countSkipped(skipped, item.skipped);
    const recording = recordingOfMessages(items, () => countSkipped(skipped, "result without its call"));
    if (allRecordedResponses(recording).some(({ calls }) => calls.some(({ input }) => isTooDeep(input))))
      throw new InputError(`A call's arguments in conversation ${index + 1}: ${NESTING_TOO_DEEP_MESSAGE}`);
    const startDate = startedAtMs ? (new Date(startedAtMs).toJSON() ?? undefined) : undefined;
    return mapStrings({ title, startDate, ...(isExact ? recording : normaliseTurns(recording)) }, blank);
  });
  return { conversations, skipped };
}
