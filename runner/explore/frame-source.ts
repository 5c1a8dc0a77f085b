/** Reads the code that a stack frame points at, which stays the same when its lines or its file move. */
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const STACK_FRAME_POSITION_PATTERN = /^at (?:async )?(?:.*? \()?(.+):(\d+):(\d+)\)?$/;
const STRING_OR_COMMENT_PATTERN = /(["'`])(?:\\.|(?!\1)[^\\])*\1|\/\/.*|\/\*[\s\S]*?\*\//g;
const MAX_STATEMENT_CHARS = 400;

export interface StackFrameSource {
  /** The frame's line, with those that complete it. */
  statement: string;
  fileText: string;
}

/** A search reads a file once, so that an edit meanwhile does not change what its frames mean. */
export class StackFrameSourceReader {
  readonly #texts = new Map<string, string | undefined>();

  read(frame: string): StackFrameSource | undefined {
    const [, file, line, column] = STACK_FRAME_POSITION_PATTERN.exec(frame) ?? [];
    const fileText = file && this.#textOf(file);
    if (!fileText) return undefined;
    const lines = fileText.split("\n").slice(Number(line) - 1);
    let statement = "";
    let code = "";
    for (const next of lines) {
      statement += `${next}\n`;
      code = statement.replace(STRING_OR_COMMENT_PATTERN, "").trimEnd();
      if (code.split("(").length <= code.split(")").length) break;
      if (withoutCommentsOrFormatting(statement).length >= MAX_STATEMENT_CHARS) break;
    }
    // Columns are those of the compiled code, so they serve only to tell the statements of one line apart.
    const sharesLine = /;[ \t]*\w/.test(code);
    return {
      statement: `${withoutCommentsOrFormatting(statement).slice(0, MAX_STATEMENT_CHARS)}${sharesLine ? `:${column}` : ""}`,
      fileText,
    };
  }

  #textOf(file: string): string | undefined {
    if (!this.#texts.has(file)) {
      try {
        this.#texts.set(file, readFileSync(file.startsWith("file:") ? fileURLToPath(file) : file, "utf8"));
      } catch {
        this.#texts.set(file, undefined);
      }
    }
    return this.#texts.get(file);
  }
}

/** Without comments, and all that a formatter may change. */
export const withoutCommentsOrFormatting = (code: string): string =>
  code.replace(STRING_OR_COMMENT_PATTERN, (text, quote) => (quote ? text : "")).replace(/[\s,;"'`]/g, "");
