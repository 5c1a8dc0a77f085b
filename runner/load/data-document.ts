import { InputError } from "../../engine/input/errors.ts";

export interface DataDocument {
  value: unknown;
  /** The line of what `path` leads to, or of as much of it as is there. */
  lineOf(path: readonly PropertyKey[]): number;
}

/** A mistake whose line is known. */
export class InputErrorAtLine extends InputError {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}
