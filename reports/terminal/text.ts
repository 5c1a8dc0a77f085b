import { styleText } from "node:util";
import { escapeControlChars } from "../text.ts";

type Style = Parameters<typeof styleText>[0];

export function colourText(style: Style, text: string): string {
  const coloured = process.env.FORCE_COLOR
    ? process.env.FORCE_COLOR !== "0"
    : process.stdout.isTTY && !process.env.NO_COLOR;
  return coloured ? styleText(style, text, { validateStream: false }) : text;
}

/** Puts `prefix` before the first line, and lines the others up beneath it. */
export function hangingIndent(prefix: string, text: string, width: number = prefix.length): string {
  return prefix + escapeControlChars(text).replaceAll("\n", `\n${" ".repeat(width)}`);
}

/** Groups of lines, with a blank line between those that have any. */
export function joinParagraphs(groups: readonly (readonly string[])[]): string {
  return groups
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
