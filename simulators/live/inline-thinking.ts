/** A server with no parser for a model's reasoning leaves it at the start of the text, in `<think>` tags. */
import type { TextPart } from "../../engine/trace/events.ts";
import type { TapedResponse } from "../tapes/format.ts";

const LEADING_THINK_BLOCK_PATTERN = /^\s*<(think(?:ing)?)>[\s\S]*?(?:<\/\1>\s*|$)/;

/** The rest of the text keeps its times. */
export function withoutInlineThinking(answer: TapedResponse): TapedResponse {
  const { text = "", parts = [] } = answer;
  const cutLength = LEADING_THINK_BLOCK_PATTERN.exec(text)?.[0].length;
  if (!cutLength) return answer;
  let end = 0;
  const kept = parts.flatMap(([afterMs, length]): TextPart[] => {
    end += length;
    return end > cutLength ? [[afterMs, Math.min(length, end - cutLength)]] : [];
  });
  return { ...answer, text: text.slice(cutLength) || undefined, parts: kept.length > 0 ? kept : undefined };
}
