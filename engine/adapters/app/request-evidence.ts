/** What a request's history shows of where it belongs. */
import type { HistoryItem } from "../../trace/history-item.ts";
import type { Json } from "../../trace/json.ts";
import type { AppCall } from "./app-call.ts";
import type { AppRequest, AppSession } from "./app-session.ts";

const HANDOFF_TOOL_PATTERN = /transfer_?(back_?)?to|hand_?(off|over)|escalat|(route|switch)_?to/i;
/** A shorter argument, such as an id, may be in any text. */
const MIN_BRIEF_LENGTH = 12;

const textOf = (item: HistoryItem | undefined): string | undefined =>
  item?.type === "call" ? item.arguments : item?.text;

/** An app may trim, escape or change the case of the caller's words. */
const normalizedWordsOf = (text: string): string =>
  ` ${
    text
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join(" ") ?? text
  } `;

const userTextsOf = ({ history }: AppRequest): string[] =>
  history.items.flatMap((item) => (item.type === "user" ? item.text : []));

const stringsIn = (value: Json | undefined): string[] =>
  typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(stringsIn);

export const isNamedLikeHandoff = ({ facts }: AppCall): boolean => HANDOFF_TOOL_PATTERN.test(facts.call.name);

/** Whether `request` shows its model the caller's latest words, or the session's last answer. */
export function continuesConversation(request: AppRequest, callerWords: string, { lastAnswer }: AppSession): boolean {
  const said = lastAnswer?.text;
  if (request.history.items.some((item) => item.type === "assistant" && item.text === said)) return true;
  const words = normalizedWordsOf(callerWords);
  return userTextsOf(request).some((text) => normalizedWordsOf(text).includes(words));
}

/** Whether an argument of `call` is what `request` gives its model to work on. */
export function isBriefedBy(request: AppRequest, { facts }: AppCall): boolean {
  const brief = userTextsOf(request).at(-1) ?? "";
  return stringsIn(facts.call.input).some(
    (text) => text === brief || (text.length >= MIN_BRIEF_LENGTH && brief.includes(text)),
  );
}

export const hasSameFirstMessage = (a: AppRequest, b: AppRequest | undefined): boolean =>
  textOf(a.history.items[0]) === textOf(b?.history.items[0]);

export function isRepeatOf(a: AppRequest, b: AppRequest | undefined): boolean {
  const [mine, theirs] = [a.history.items, b?.history.items ?? []];
  return (
    a.agent === b?.agent &&
    a.origin.within?.key === b.origin.within?.key &&
    mine.length === theirs.length &&
    mine.every((item, index) => textOf(item) === textOf(theirs[index]))
  );
}
