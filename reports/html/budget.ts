/** JSON that can stand in a script element: with no `<`, nothing in it can end the element or open a comment. */
export const toScriptSafeJson = (value: unknown): string => JSON.stringify(value).replaceAll("<", "\\u003c");

export const bytesInPage = (value: unknown): number => Buffer.byteLength(toScriptSafeJson(value));

/** A budget for one part of the file's size. */
export class ByteBudget {
  #bytes: number;

  constructor(bytes: number) {
    this.#bytes = bytes;
  }

  /** Spends what `value` takes in the page, if that much is left. */
  admits(value: unknown): boolean {
    const bytes = bytesInPage(value) + 1;
    if (bytes > this.#bytes) return false;
    this.#bytes -= bytes;
    return true;
  }
}
