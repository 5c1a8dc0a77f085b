/** `playback()`: the first turns of a stored run or a log, as a scenario's `from`. */

import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { filesOnCallStack } from "../../engine/input/call-stack.ts";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { readTextFile } from "../../engine/input/read-text.ts";
import { DEFAULT_DATABASE } from "../../engine/scenario/defaults.ts";
import type { Playback } from "../../engine/scenario/setup.ts";
import { Store } from "../../engine/store/store.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { stackSequenceOf } from "../../engine/trace/views.ts";
import { PlaybackMiddleware, type PlaybackSource } from "../../simulators/playback-middleware.ts";
import { type RecordedResponse, type Recording, recordingOfTrace } from "../../simulators/recording.ts";
import { readConfig } from "../run/config.ts";
import { readLog } from "./log.ts";

const MAX_FILE_BYTES = 200_000_000;

/** How many of the caller's turns to play. By default all. */
const turnCountSchema = z.int().nonnegative().optional();

export const playbackSchema = z.union([
  z.strictObject({
    /** What `offbook show --json` printed, or a log that `offbook import` reads. */
    file: z.union([z.string().min(1), z.instanceof(URL)]),
    /** Which of a log's conversations, counting from 1. */
    conversation: z.int().min(1).optional(),
    turns: turnCountSchema,
  }),
  z.strictObject({ run: z.int().min(1), db: z.string().optional(), turns: turnCountSchema }),
]);

export type PlaybackOptions = z.input<typeof playbackSchema>;

const showJsonOutputSchema = z.object({ digest: z.string(), events: z.array(z.looseObject({ type: z.string() })) });

/** A path is from the file that calls this. */
export function playback(options: PlaybackOptions): Playback {
  const [caller] = filesOnCallStack(playback);
  return playbackFromFolder(options, dirname(caller ?? "."));
}

export function playbackFromFolder(options: unknown, folder: string): Playback {
  const parsed = parseInput(playbackSchema, options, "A playback");
  const source =
    "run" in parsed
      ? sourceOfTrace(`run ${parsed.run}`, storedEvents(parsed.run, parsed.db), parsed.turns)
      : sourceOfFile(parsed.file instanceof URL ? fileURLToPath(parsed.file) : resolve(folder, parsed.file), parsed);
  return {
    turns: source.turns.length,
    sourceHash: hash("sha256", JSON.stringify(source)),
    open: (scope) => new PlaybackMiddleware(source, scope),
  };
}

function storedEvents(id: number, database: string = readConfig().get("db")?.[0] ?? DEFAULT_DATABASE): TraceEvent[] {
  using store = new Store(database, { create: false });
  return store.events(store.run(id).id);
}

function sourceOfFile(
  path: string,
  { turns, conversation }: { turns?: number; conversation?: number },
): PlaybackSource {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new InputError(`There is no file at ${path}.`);
  const name = basename(path);
  const events = eventsOfShowJsonOutput(readTextFile(path, MAX_FILE_BYTES));
  const recordings = events ? [events] : readLog(path).conversations;
  const chosen = conversation === undefined && recordings.length > 1 ? undefined : recordings[(conversation ?? 1) - 1];
  if (!chosen) {
    const count = recordings.length === 1 ? "1 conversation" : `${recordings.length} conversations`;
    throw new InputError(`${name} holds ${count}. Give the number of one as conversation, counting from 1.`);
  }
  return Array.isArray(chosen) ? sourceOfTrace(name, chosen, turns) : firstTurnsOf(name, chosen, turns);
}

/** Gives nothing for any other text. */
function eventsOfShowJsonOutput(text: string): TraceEvent[] | undefined {
  try {
    return showJsonOutputSchema.parse(JSON.parse(text)).events as unknown as TraceEvent[];
  } catch {
    return undefined;
  }
}

function firstTurnsOf(name: string, recording: Recording, turns: number = recording.turns.length): PlaybackSource {
  const { length } = recording.turns;
  if (turns <= length) return { ...recording, name, turns: recording.turns.slice(0, turns) };
  throw new InputError(`${name} has ${length === 1 ? "1 turn" : `${length} turns`}, so ${turns} cannot be played.`, [
    "turns",
  ]);
}

function sourceOfTrace(name: string, events: readonly TraceEvent[], turns: number | undefined): PlaybackSource {
  const source = firstTurnsOf(name, recordingOfTrace(withoutAnswersToPartialTurns(events)), turns);
  const starts = events.flatMap(({ type }, seq) => (type === "caller_turn" ? seq : []));
  for (const [index, responses] of [source.opening, ...source.turns.map((turn) => turn.responses)].entries()) {
    if (wasCutShort(events.slice(starts[index - 1], starts[index]))) responses.push(EMPTY_RESPONSE);
  }
  return { ...source, finalStack: stackSequenceOf(events.slice(0, starts[source.turns.length])).at(-1) };
}

/** A turn is played without its pauses, so no model is asked about a part of it. */
function withoutAnswersToPartialTurns(events: readonly TraceEvent[]): TraceEvent[] {
  const requestIds = new Set<number>();
  let isInTurn = false;
  return events.filter((event) => {
    if (event.type === "caller_paused" || event.type === "caller_turn") isInTurn = event.type === "caller_paused";
    else if (event.type === "model_request" && isInTurn) requestIds.add(event.id);
    return event.type !== "model_response" || !requestIds.has(event.id) || event.calls !== undefined;
  });
}

/** A playback waits for the agents where the recorded caller did not, so their model is asked once more. */
const EMPTY_RESPONSE: RecordedResponse = { text: "", calls: [] };

function wasCutShort(turnEvents: readonly TraceEvent[]): boolean {
  const last = turnEvents.findLast(({ type }) =>
    ["caller_turn", "model_request", "tool_call", "speech"].includes(type),
  );
  const isAnswered =
    last?.type === "model_request" &&
    turnEvents.some((event) => event.type === "model_response" && event.id === last.id && !event.cancelled);
  return last !== undefined && last.type !== "speech" && !isAnswered;
}
