import { z } from "zod";
import { textOfPhrases } from "../../engine/host/caller-sound.ts";
import { type Line, wrapLine } from "../../engine/host/line.ts";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Caller, Scope } from "../../engine/host/scope.ts";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import type { Random } from "../../engine/world/random.ts";

const probabilitySchema = z.number().min(0).max(1);

const mishearingSchema = z.strictObject({
  /** The chance that each word is lost. */
  dropWords: probabilitySchema.default(0.05),
  /** The chance that each digit, or number word, is taken for another. */
  confuseDigits: probabilitySchema.default(0.05),
});

const DIGIT_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
/** What each digit is heard as. It is a plausible table, not one measured on a recogniser. */
const MISHEARD_DIGITS = "4938597635";
const TEEN_AND_TEN_WORD_PAIRS = ["thir", "four", "fif", "six", "seven", "eigh", "nine"].map(
  (stem): [string, string] => [`${stem}teen`, stem === "four" ? "forty" : `${stem}ty`],
);
const MISHEARD_NUMBER_BY_TOKEN = new Map<string, string>([
  ...DIGIT_WORDS.flatMap((word, digit): [string, string][] => [
    [String(digit), MISHEARD_DIGITS.charAt(digit)],
    [word, DIGIT_WORDS[Number(MISHEARD_DIGITS[digit])] as string],
  ]),
  ...TEEN_AND_TEN_WORD_PAIRS,
  ...TEEN_AND_TEN_WORD_PAIRS.map(([teen, ten]): [string, string] => [ten, teen]),
]);

/** Passes a caller's words through a poor speech recogniser. Key presses get through as they are. */
export function mishear(caller: Caller, options: z.input<typeof mishearingSchema> = {}): Caller {
  if (typeof caller?.call !== "function") throw new InputError("mishear() needs a caller, such as script([...]).");
  const rates = parseInput(mishearingSchema, options, "Mishearing");
  return { call: (line, scope) => mishearingMiddleware(rates, scope).line(line, (noisy) => caller.call(noisy, scope)) };
}

const mishearingMiddleware = (
  rates: z.output<typeof mishearingSchema>,
  scope: Scope,
): Required<Pick<Middleware, "line">> => ({
  line(line, next) {
    const garble = (text: string): string => applyMishearing(text, rates, scope.random("mishearing"));
    const say: Line["say"] = (text, phrases = [{ text }]) => {
      const heard = phrases.map((phrase) => ({ ...phrase, text: garble(phrase.text) }));
      return line.say(textOfPhrases(heard), heard);
    };
    return next(wrapLine(line, { say }));
  },
});

function applyMishearing(
  text: string,
  { dropWords, confuseDigits }: z.output<typeof mishearingSchema>,
  random: Random,
): string {
  const confused = text.replace(/\d|\p{L}+/gu, (token) => {
    const other = MISHEARD_NUMBER_BY_TOKEN.get(token.toLowerCase());
    return other !== undefined && random() < confuseDigits ? other : token;
  });
  const words = confused.match(/\S+\s*/g) ?? [];
  const kept = words.filter(() => random() >= dropWords);
  if (kept.length === words.length) return confused;
  // One word is kept, since an empty turn would never have been detected.
  return (kept.length > 0 ? kept : words.slice(-1)).join("").trimEnd();
}
