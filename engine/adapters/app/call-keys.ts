/**
 * Models reuse call ids, and Gemini may give none. So a call is known by a key: its id, or else its tool and arguments,
 * with the number of times that the history has had those before.
 */
import type { HistoryItem, ToolCallItem } from "../../trace/history-item.ts";
import { parseToolArgumentsOrText } from "../../trace/json.ts";

type UnkeyedCall = Omit<ToolCallItem, "type">;

/** One request's history, with keys in place of its call ids. */
export class KeyedHistory {
  readonly items: readonly HistoryItem[];
  readonly resultsByKey = new Map<string, Extract<HistoryItem, { type: "result" }>>();
  readonly #counts = new Map<string, number>();

  constructor(items: readonly HistoryItem[]) {
    const unanswered: { call: UnkeyedCall; key: string }[] = [];
    this.items = items.map((item) => {
      if (item.type === "call") {
        const key = this.#nextKey(item);
        unanswered.push({ call: item, key });
        return { ...item, callId: key };
      }
      if (item.type !== "result") return item;
      const at = unanswered.findIndex(({ call }) =>
        item.callId && call.callId ? call.callId === item.callId : call.name === item.name,
      );
      const key = at < 0 ? item.callId : (unanswered.splice(at, 1)[0]?.key as string);
      this.resultsByKey.set(key, item);
      return { ...item, callId: key };
    });
  }

  /** The keys that the next call will have in later requests, as the app keeps its id or drops it. */
  keysOfNextCall(call: UnkeyedCall): string[] {
    const withoutId = this.#nextKey({ ...call, callId: "" });
    return call.callId ? [this.#nextKey(call), withoutId] : [withoutId];
  }

  #nextKey({ callId, name, arguments: text }: UnkeyedCall): string {
    const identity = callId || `${name} ${JSON.stringify(parseToolArgumentsOrText(text))}`;
    const count = (this.#counts.get(identity) ?? 0) + 1;
    this.#counts.set(identity, count);
    return `${count} ${identity}`;
  }
}
