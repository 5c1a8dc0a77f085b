/**
 * A tape is a folder with a file for each recording. No recording adds to another's file, so two branches never add
 * lines at one place, and git needs no merge driver.
 */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

export const TAPE_EXTENSION = ".tape";
export const TAPE_FILE_EXTENSION = `${TAPE_EXTENSION}.jsonl`;

/** What a file's first line says of the scenario that recorded it. */
export interface TapeOrigin {
  /** Its id. */
  scenario?: string;
  /** The name of its file. Unset under `run()` and Vitest. */
  file?: string;
  /** Unset for the default seed. */
  seed?: number;
}

/** The recordings of a tape that a run may prune, since it would have used whatever of them is still needed. */
export interface PruneScope {
  seed: TapeOrigin["seed"];
  /** False if a failed assertion may have kept a judge from running. */
  includesJudge: boolean;
}

/** What one run adds to its tape, either for the conversation or for the judge. */
export interface RecordingFileIdentity {
  role: "conversation" | "judge";
  /** Random, so that the recordings of two branches have different file names. */
  id: string;
  origin: TapeOrigin;
}

const sequenceNumberOf = (fileName: string): number => Number.parseInt(fileName, 10) || 0;

/** Oldest first. Recordings of two branches may have one number, and then their names decide. */
function recordingFileNames(tape: string): string[] {
  const names = existsSync(tape) ? readdirSync(tape) : [];
  return names
    .filter((name) => name.endsWith(TAPE_FILE_EXTENSION) && !name.startsWith("."))
    .sort((a, b) => sequenceNumberOf(a) - sequenceNumberOf(b) || (a < b ? -1 : 1));
}

/** Oldest first. Format 1 has a single file beside the folder. */
export function filesOfTape(tape: string): string[] {
  const format1File = `${tape}.jsonl`;
  return [
    ...(existsSync(format1File) ? [format1File] : []),
    ...recordingFileNames(tape).map((name) => join(tape, name)),
  ];
}

/** The tapes in a scenario's folder, of either layout. */
export function tapesInFolder(folder: string): string[] {
  const names = readdirSync(folder).map((name) => name.replace(/\.jsonl$/, ""));
  return [...new Set(names)].filter((name) => name.endsWith(TAPE_EXTENSION)).map((name) => join(folder, name));
}

/** Empty for a file whose first line does not say. */
export function originOfFile(path: string): TapeOrigin {
  try {
    const { scenario, file } = JSON.parse(readFileSync(path, "utf8").trim().split("\n", 1)[0] as string);
    return typeof scenario === "string" ? { scenario, file: typeof file === "string" ? file : undefined } : {};
  } catch {
    return {};
  }
}

export const isJudgeRecording = (path: string): boolean => /^\d+-judge-/.test(basename(path));

/** A new recording is numbered after all the others. */
export function fileOfRecording(tape: string, { role, id }: RecordingFileIdentity): string {
  const names = recordingFileNames(tape);
  const ending = `-${role}-${id}${TAPE_FILE_EXTENSION}`;
  return join(
    tape,
    names.find((name) => name.endsWith(ending)) ?? `${sequenceNumberOf(names.at(-1) ?? "") + 1}${ending}`,
  );
}
