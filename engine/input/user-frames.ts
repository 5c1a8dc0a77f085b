import { sep } from "node:path";
import { pathToFileURL } from "node:url";
import { packageFilePath } from "./package-file.ts";

const STACK_FRAME_LINE_PATTERN = /^\s+at .*:\d+:\d+\)?$/;
const OFFBOOK_SOURCE_FOLDERS = ["dist", "engine", "simulators", "runner"];

/** The first few frames of an error's stack that are neither Node's, a dependency's nor Offbook's. */
export function userStackFrames(error: unknown): string | undefined {
  const own = OFFBOOK_SOURCE_FOLDERS.flatMap((folder) => [
    packageFilePath(folder + sep),
    pathToFileURL(packageFilePath(folder + sep)).href,
  ]);
  const isUsers = (line: string): boolean =>
    STACK_FRAME_LINE_PATTERN.test(line) && !["node_modules", "node:", ...own].some((part) => line.includes(part));
  const frames = error instanceof Error ? (error.stack?.split("\n").filter(isUsers) ?? []) : [];
  return (
    frames
      .slice(0, 5)
      .map((line) => line.trim())
      .join("\n") || undefined
  );
}
