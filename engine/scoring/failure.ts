import { sep } from "node:path";
import { pathToFileURL } from "node:url";
import { packageFile } from "../input/package-file.ts";

/** One reason why a run did not pass. */
export interface Failure {
  /** "bench" makes the run an error: the bench could not tell. All the others are the agents' doing. */
  kind: "expectation" | "check" | "always" | "invariant" | "agent" | "script" | "stuck" | "crash" | "bench";
  message: string;
  expected?: string;
  received?: string;
  /** The event at which it shows. */
  seq?: number;
  /** The frames of users' code in the error's stack. */
  stack?: string;
}

/** An expectation that does not hold. */
export type Miss = Omit<Failure, "kind">;

export type Verdict = "pass" | "fail" | "error";

export function verdictOf(failures: readonly Failure[]): Verdict {
  if (failures.length === 0) return "pass";
  return failures.some(({ kind }) => kind === "bench") ? "error" : "fail";
}

/** Thrown by a check that cannot tell, such as a judge that broke. It makes the run an error, not a failure. */
export class BenchError extends Error {
  override readonly name = "BenchError";
}

const FRAME = /^\s+at .*:\d+:\d+\)?$/;
const OWN_FOLDERS = ["dist", "engine", "simulators", "runner"];

/** The first few frames of an error's stack that are neither Node's, a dependency's nor Offbook's. */
export function userFrames(error: unknown): string | undefined {
  const own = OWN_FOLDERS.flatMap((folder) => [
    packageFile(folder + sep),
    pathToFileURL(packageFile(folder + sep)).href,
  ]);
  const isUsers = (line: string): boolean =>
    FRAME.test(line) && !["node_modules", "node:", ...own].some((part) => line.includes(part));
  const frames = error instanceof Error ? (error.stack?.split("\n").filter(isUsers) ?? []) : [];
  return (
    frames
      .slice(0, 5)
      .map((line) => line.trim())
      .join("\n") || undefined
  );
}
