import { relative } from "node:path";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { userStackFrames } from "../../engine/input/user-frames.ts";

/** How jiti ends the message of a syntax error. */
const SYNTAX_ERROR_LOCATION_PATTERN = /\s*\n (.+):(\d+):\d+$/;
const STACK_FRAME_LOCATION_PATTERN = /^at (?:.*? \()?(?:async )?(?:file:\/\/)?(.+?):(\d+):\d+\)?$/m;

/** Why `file` did not load, after the line of the data file or of the users' code that is to blame. */
export function describeLoadError(error: unknown, file: string): string {
  const message = errorMessageOf(error)
    .replace(/\nRequire stack:.*/s, "")
    .trim();
  const { line } = Object(error) as { line?: unknown };
  if (typeof line === "number") return `${file}:${line}: ${message}`;
  const [, path, codeLine] =
    SYNTAX_ERROR_LOCATION_PATTERN.exec(message) ??
    STACK_FRAME_LOCATION_PATTERN.exec(userStackFrames(error) ?? "") ??
    [];
  return `${path ? `${relative(".", path)}:${codeLine}` : file}: ${message.replace(SYNTAX_ERROR_LOCATION_PATTERN, "")}`;
}
