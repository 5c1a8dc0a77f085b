import type { ApiAnswer, ApiRequest } from "../../formats/api.ts";
import type { HistoryItem } from "../../trace/history-item.ts";

/** The history that a provider keeps between requests, by a response's id or a conversation's. */
export class StoredHistory {
  readonly #itemsById = new Map<string, readonly HistoryItem[]>();

  has(id: string): boolean {
    return this.#itemsById.has(id);
  }

  /** All that the model is shown for `request`. */
  itemsOf({ previousResponseId, conversationId, items }: ApiRequest): readonly HistoryItem[] {
    const before = this.#itemsById.get(previousResponseId ?? conversationId ?? "");
    return before ? [...before, ...items] : items;
  }

  keep({ conversationId }: ApiRequest, shown: readonly HistoryItem[], { id, text, calls }: ApiAnswer): void {
    const words: HistoryItem[] = text === "" ? [] : [{ type: "assistant", text }];
    const items = [...shown, ...words, ...calls.map((call) => ({ type: "call" as const, ...call }))];
    this.#itemsById.set(id, items);
    if (conversationId) this.#itemsById.set(conversationId, items);
  }
}
