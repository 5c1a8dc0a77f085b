/** A scenario file has said that it cannot run here. */
export class FileSkippedError extends Error {
  override readonly name = "FileSkippedError";
}

/**
 * Ends the loading of a scenario file that lacks something optional, such as a data set. A file that was found in a
 * folder is left out, and the reports show it as skipped. One that was asked for by name is an error.
 */
export function skipFile(reason: string): never {
  throw new FileSkippedError(reason);
}
