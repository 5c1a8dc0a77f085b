/**
 * A stateful module that reads a large file would read and parse it in every run. Instead the text is kept while the
 * file stays the same, and runs share what `JSON.parse` made of it until one of them changes that.
 */
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { replaceFunction } from "../../../engine/world/replace.ts";
import { ModuleNode } from "./module-graph.ts";
import { ModuleStateSnapshot } from "./module-state.ts";
import { currentRunModules, type PerRunModules } from "./run-modules.ts";

const MIN_LARGE_FILE_BYTES = 250_000;
/** A character takes up to three bytes. */
const MIN_LARGE_TEXT_LENGTH = MIN_LARGE_FILE_BYTES / 3;
const PROCESS_START_MS = performance.timeOrigin;

interface LargeFile {
  text: string;
  /** It turns stateful when the parsed value changes. */
  node: ModuleNode;
  parsed?: unknown;
  /** A run that parses the text twice must get two values. */
  lastParsedBy?: PerRunModules;
}

/** By device and inode. */
const largeFiles = new Map<string, LargeFile>();

export const largeFileStateNodes = (): ModuleNode[] => Array.from(largeFiles.values(), ({ node }) => node);

export function installLargeFileCache(): void {
  replaceFunction(fs, "readFileSync", (read) => (file, options) => {
    const key = cacheKeyOf(file, options);
    if (!key) return read(file, options);
    return largeFiles.get(key)?.text ?? cacheFileText(key, read(file, options) as string);
  });
  replaceFunction(fs.promises, "readFile", (read) => (file, options) => {
    const key = cacheKeyOf(file, options);
    if (!key) return read(file, options);
    const text = largeFiles.get(key)?.text;
    // The `stat` is real I/O as the read was, so that the run's other work keeps its order.
    if (text !== undefined) return fs.promises.stat(file as string).then(() => text);
    return (read(file, options) as Promise<string>).then((readText) => cacheFileText(key, readText));
  });
  replaceFunction(JSON, "parse", (parse) => (text, reviver) => {
    const isLarge = typeof text === "string" && text.length >= MIN_LARGE_TEXT_LENGTH && !reviver;
    return (isLarge ? sharedParsedJson(text, parse) : undefined) ?? parse(text, reviver);
  });
  syncBuiltinESMExports();
}

/** Set if a run that has modules of its own asks for the UTF-8 text of a large file that is older than this process. */
function cacheKeyOf(file: unknown, options: unknown): string | undefined {
  const { encoding, ...others } = typeof options === "string" ? { encoding: options } : Object(options);
  if (!/^utf-?8$/i.test(encoding) || Object.keys(others).length > 0 || !currentRunModules()) return undefined;
  try {
    const { dev, ino, size, ctimeMs } = fs.statSync(file as string, { bigint: true });
    return size >= MIN_LARGE_FILE_BYTES && ctimeMs < PROCESS_START_MS ? `${dev} ${ino}` : undefined;
  } catch {
    // It is a file descriptor, or the read will give the error.
    return undefined;
  }
}

function cacheFileText(key: string, text: string): string {
  if (!largeFiles.has(key)) largeFiles.set(key, { text, node: new ModuleNode() });
  return text;
}

function sharedParsedJson(text: string, parse: (text: string) => unknown): unknown {
  const run = currentRunModules();
  const file = [...largeFiles.values()].find((each) => each.text === text);
  if (!run || run.overlaps || !file || file.node.stateful || file.lastParsedBy === run) return undefined;
  file.lastParsedBy = run;
  file.parsed ??= parse(text);
  file.node.state ??= new ModuleStateSnapshot(file.parsed);
  return file.parsed;
}
