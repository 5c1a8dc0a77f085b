import { type Json, jsonValueToText } from "../../../engine/trace/json.ts";
import { toSingleLine, truncateText } from "../../text.ts";
import { type DomChild, el } from "./dom.ts";
import { collapsible } from "./widgets.ts";

export const MAX_INLINE_VALUE_CHARS = 220;

/** A long value is cut short, and opens in full. */
export function valueView(json: Json, sign: string = ""): DomChild {
  const text = sign + jsonValueToText(json);
  if (text.length <= MAX_INLINE_VALUE_CHARS) return text;
  const start = truncateText(toSingleLine(text.slice(0, 2 * MAX_INLINE_VALUE_CHARS)), MAX_INLINE_VALUE_CHARS);
  return collapsible("value", [start, el("span", "aside", "open")], () =>
    el("pre", { tabindex: 0 }, typeof json === "string" ? json : JSON.stringify(json, null, 2)),
  );
}
