/** Tapes on disk. Every operation is synchronous, so those of concurrent runs cannot interleave. */
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { compiledSchema } from "../../engine/input/compiled-schema.ts";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { ENTRY_SCHEMAS, READABLE_TAPE_VERSIONS, referencesOf, TAPE_VERSION, type TapeEntry } from "./format.ts";
import {
  fileOfRecording,
  filesOfTape,
  isJudgeRecording,
  type PruneScope,
  type RecordingFileIdentity,
} from "./layout.ts";

const CONFLICT_MARKER_PATTERN = /^(?:<{7}|\|{7}|={7}|>{7})/;
const SCHEMAS_BY_KEY = Object.entries(ENTRY_SCHEMAS);

interface TapeFile {
  path: string;
  header: Record<string, unknown>;
  lines: TapeEntry[];
}

export const readTape = (tape: string): TapeEntry[] => filesOfTape(tape).flatMap((path) => readTapeFile(path).lines);

/** Both sides of a merge conflict are read. Its common ancestor is not, since a side may have replaced those answers. */
function readTapeFile(path: string): TapeFile {
  const file: TapeFile = { path, header: { offbookTape: TAPE_VERSION }, lines: [] };
  const rows = readFileSync(path, "utf8").split("\n");
  let isInAncestor = false;
  for (const [index, row] of rows.entries()) {
    const text = row.trim();
    const isMarker = CONFLICT_MARKER_PATTERN.test(text);
    if (isMarker) isInAncestor = text.startsWith("|");
    if (text === "" || isMarker || isInAncestor) continue;
    const where = `The tape ${path}, line ${index + 1}`;
    let value: Record<string, unknown>;
    try {
      value = Object(JSON.parse(text));
    } catch {
      // A recording that was killed in the middle of a write leaves a last line with no end.
      if (index === rows.length - 1) break;
      throw new InputError(`${where}: it is not JSON. Mend the line, or delete the file and record it again.`);
    }
    if (!("offbookTape" in value)) file.lines.push(validatedEntry(value, where));
    else if (READABLE_TAPE_VERSIONS.includes(value.offbookTape)) file.header = value;
    else
      throw new InputError(
        `${where}: it has format ${value.offbookTape}, and this Offbook reads up to ${TAPE_VERSION}.`,
      );
  }
  return file;
}

function validatedEntry(value: Record<string, unknown>, where: string): TapeEntry {
  const schema = SCHEMAS_BY_KEY.find(([key]) => key in value)?.[1];
  if (!schema) throw new InputError(`${where}: it is not a line of a tape.`);
  parseInput(compiledSchema(schema), value, where);
  // Not the parsed copy: that has its keys in another order, which would change the digest.
  return value as unknown as TapeEntry;
}

export function appendToTape(tape: string, lines: readonly TapeEntry[], recording: RecordingFileIdentity): void {
  const path = fileOfRecording(tape, recording);
  const header = existsSync(path) ? [] : [{ offbookTape: TAPE_VERSION, ...recording.origin }];
  mkdirSync(tape, { recursive: true });
  appendFileSync(path, toJsonLines([...header, ...lines]));
}

/** Keeps only the calls in `used` or outside `scope`, and the lines that they refer to. It gives the number of calls that it removed. */
export function pruneTape(tape: string, used: readonly string[], scope?: PruneScope): number {
  const files = filesOfTape(tape).map(readTapeFile);
  // Of two lines with one id, the later counts.
  const byId = new Map(files.flatMap(({ lines }) => lines.map((line) => [line.id, line])));
  const wanted = new Set<string | undefined>(used);
  for (const { lines } of files.filter((file) => scope && !isInScope(file, scope)))
    for (const line of lines) if ("request" in line) wanted.add(line.id);
  for (const id of wanted) {
    const line = byId.get(id ?? "");
    if (line && "message" in line) wanted.add(line.after);
    if (line && "request" in line) for (const reference of referencesOf(line.request)) wanted.add(reference);
  }
  const countCalls = (some: TapeEntry[]): number => some.filter((line) => "request" in line).length;
  let removed = 0;
  for (const { path, header, lines } of files) {
    const kept = lines.filter((line) => wanted.has(line.id) && byId.get(line.id) === line);
    if (kept.length === 0) rmSync(path);
    else if (kept.length < lines.length) replaceFile(path, toJsonLines([header, ...kept]));
    removed += countCalls(lines) - countCalls(kept);
  }
  if (existsSync(tape) && readdirSync(tape).length === 0) rmdirSync(tape);
  return removed;
}

/** Format 1 has one file, which says neither its seed nor whose calls it holds. */
const isInScope = ({ path, header }: TapeFile, { seed, includesJudge }: PruneScope): boolean =>
  header.offbookTape === 1 || (header.seed === seed && (includesJudge || !isJudgeRecording(path)));

function replaceFile(path: string, text: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, text);
  renameSync(draft, path);
}

function toJsonLines(lines: readonly object[]): string {
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}
