/** Something that a user gave cannot be used. The message says what and why, so it is shown without a stack. */
export class InputError extends Error {
  override readonly name = "InputError";
  /** The keys that lead to the mistake, where it is in a structure. */
  readonly path: readonly PropertyKey[];

  constructor(message: string, path: readonly PropertyKey[] = []) {
    super(message);
    this.path = path;
  }
}

export function errorMessageOf(error: unknown): string {
  const message = (error as { message?: unknown } | null | undefined)?.message;
  return typeof message === "string" && message !== "" ? message : String(error);
}
