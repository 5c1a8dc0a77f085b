/** Finds the right-to-left stretches of a text. Laid out left to right, their clauses swap places around any Latin word. */

export interface DirectedText {
  text: string;
  /** A whole line that reads from the right, or a quotation in a line that does not. */
  rightToLeft?: "line" | "quotation";
}

const RIGHT_TO_LEFT_LETTERS = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
/** The last may lack its closing mark, where the text was cut short. */
const QUOTATION_PATTERN = /("(?:[^"\\]|\\.)*"?|'[^']*'?|“[^”]*”?)/;

/** By most of its words, since a sentence may well begin with an order id. */
function readsRightToLeft(text: string): boolean {
  const words = text.match(/[\p{L}\p{M}]+/gu) ?? [];
  return words.length > 0 && 2 * words.filter((word) => RIGHT_TO_LEFT_LETTERS.test(word)).length >= words.length;
}

export function splitByDirection(text: string): DirectedText[] {
  if (!RIGHT_TO_LEFT_LETTERS.test(text)) return [{ text }];
  return text.split(/(\n)/).flatMap((line): DirectedText[] => {
    const pieces = line.split(QUOTATION_PATTERN);
    const unquoted = pieces.filter((_, index) => index % 2 === 0).join(" ");
    if (readsRightToLeft(unquoted)) return [{ text: line, rightToLeft: "line" }];
    return pieces.map((piece) => ({ text: piece, rightToLeft: readsRightToLeft(piece) ? "quotation" : undefined }));
  });
}
