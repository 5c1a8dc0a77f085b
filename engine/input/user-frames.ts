import { sep } from "node:path";
import { pathToFileURL } from "node:url";
import { packageFile } from "./package-file.ts";

const STACK_FRAME_LINE = /^\s+at .*:\d+:\d+\)?$/;
const OWN_FOLDERS = ["dist", "engine", "simulators", "runner"];

/** The first few frames of an error's stack that are neither Node's, a dependency's nor Offbook's. */
export function userFrames(error: unknown): string | undefined {
  const own = OWN_FOLDERS.flatMap((folder) => [
    packageFile(folder + sep),
    pathToFileURL(packageFile(folder + sep)).href,
  ]);
  const isUsers = (line: string): boolean =>
    STACK_FRAME_LINE.test(line) && !["node_modules", "node:", ...own].some((part) => line.includes(part));
  const frames = error instanceof Error ? (error.stack?.split("\n").filter(isUsers) ?? []) : [];
  return (
    frames
      .slice(0, 5)
      .map((line) => line.trim())
      .join("\n") || undefined
  );
}
