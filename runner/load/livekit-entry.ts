/** Tells a LiveKit app's entry file by its text, since importing one would start a worker. */
import { readFileSync, statSync } from "node:fs";
import { isModuleFile } from "./find.ts";

const ENTRY_FILE_PATTERN = /^(?:export default|module\.exports =) (?:\w+\.)?defineAgent\b|^\s*(?:\w+\.)?cli\.runApp\(/m;

export function isLivekitEntryFile(path: string): boolean {
  if (!isModuleFile(path) || !statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const text = readFileSync(path, "utf8");
  return text.includes("@livekit/agents") && /\bdefineAgent\b/.test(text) && ENTRY_FILE_PATTERN.test(text);
}
