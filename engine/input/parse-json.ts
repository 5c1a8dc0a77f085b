import { errorMessageOf, InputError } from "./errors.ts";

/** `at` is a position in `text`. */
export function errorWithLineNumber(text: string, at: number, problem: string): InputError {
  let line = 1;
  for (let end = text.indexOf("\n"); end >= 0 && end < at; end = text.indexOf("\n", end + 1)) line++;
  return new InputError(`line ${line}: ${problem}`);
}

/** Parses a user's JSON, or that part of it, and gives the line of a mistake. */
export function parseJson(text: string, part?: { start: number; end: number }): unknown {
  try {
    return JSON.parse(text.slice(part?.start, part?.end));
  } catch (error) {
    // V8 gives either a position, or the text around the mistake.
    const [cause = "", position] = errorMessageOf(error).split(/(?: in JSON)? at position (\d+)/);
    const problem = `This is not JSON: ${cause.replace(/\s+/g, " ")}.`;
    if (!part && position === undefined) throw new InputError(problem);
    throw errorWithLineNumber(text, (part?.start ?? 0) + Number(position ?? 0), problem);
  }
}
