/** Tapes on disk. Every operation is synchronous, so those of concurrent runs cannot interleave. */
import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { ENTRY_SCHEMAS, READABLE_TAPE_VERSIONS, referencesOf, TAPE_VERSION, type TapeEntry } from "./format.ts";

const TAPE_HEADER = { offbookTape: TAPE_VERSION };
const NEWLINE_BYTE = 0x0a;

export function readTape(path: string): TapeEntry[] {
  if (!existsSync(path)) return [];
  const rows = readFileSync(path, "utf8").split("\n");
  return rows.flatMap((row, index) => {
    const text = row.trim();
    if (text === "") return [];
    const where = `The tape ${path}, line ${index + 1}`;
    let value: Record<string, unknown>;
    try {
      value = Object(JSON.parse(text));
    } catch {
      // A recording that was killed in the middle of a write leaves a last line with no end.
      if (index === rows.length - 1) return [];
      throw new InputError(`${where}: it is not JSON. Mend the line, or delete the tape and record it again.`);
    }
    if ("offbookTape" in value) {
      if (READABLE_TAPE_VERSIONS.includes(value.offbookTape)) return [];
      throw new InputError(
        `${where}: it has format ${value.offbookTape}, and this Offbook reads up to ${TAPE_VERSION}.`,
      );
    }
    const schema = Object.entries(ENTRY_SCHEMAS).find(([key]) => key in value)?.[1];
    if (!schema) throw new InputError(`${where}: it is not a line of a tape.`);
    parseInput(schema, value, where);
    // Not the parsed copy: that has its keys in another order, which would change the digest.
    return [value as unknown as TapeEntry];
  });
}

export function appendToTape(path: string, lines: readonly TapeEntry[]): void {
  if (isAppendable(path)) appendFileSync(path, toJsonLines(lines));
  else writeTape(path, [...readTape(path), ...lines]);
}

/** Keeps only the calls in `used`, and the lines that they refer to. It gives the number of calls that it removed. */
export function pruneTape(path: string, used: readonly string[]): number {
  const lines = readTape(path);
  // Of two lines with one id, the later counts.
  const byId = new Map(lines.map((line) => [line.id, line]));
  const wanted = new Set<string | undefined>(used);
  for (const id of wanted) {
    const line = byId.get(id ?? "");
    if (line && "message" in line) wanted.add(line.after);
    if (line && "request" in line) for (const reference of referencesOf(line.request)) wanted.add(reference);
  }
  const kept = lines.filter((line) => wanted.has(line.id) && byId.get(line.id) === line);
  if (kept.length === 0) rmSync(path, { force: true });
  else if (kept.length < lines.length) writeTape(path, kept);
  const countCalls = (some: TapeEntry[]): number => some.filter((line) => "request" in line).length;
  return countCalls(lines) - countCalls(kept);
}

function writeTape(path: string, lines: readonly TapeEntry[]): void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, toJsonLines([TAPE_HEADER, ...lines]));
  renameSync(draft, path);
}

function toJsonLines(lines: readonly object[]): string {
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** Whether the file has today's header, and ends with a whole line. */
function isAppendable(path: string): boolean {
  if (!existsSync(path)) return false;
  const file = openSync(path, "r");
  try {
    const last = Buffer.alloc(1);
    readSync(file, last, 0, 1, Math.max(0, fstatSync(file).size - 1));
    const header = Buffer.from(JSON.stringify(TAPE_HEADER));
    const start = Buffer.alloc(header.length);
    readSync(file, start, 0, start.length, 0);
    return last[0] === NEWLINE_BYTE && start.equals(header);
  } finally {
    closeSync(file);
  }
}
