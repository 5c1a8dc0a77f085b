import type { ApiAnswer, ApiRequest, ProviderApi, StoredItems } from "../../formats/api.ts";
import type { HistoryItem } from "../../trace/history-item.ts";

/** The history that a provider keeps between requests, by the id of a response, an item or a conversation. */
export class StoredHistory {
  readonly #itemsById = new Map<string, readonly HistoryItem[]>();

  get itemsById(): StoredItems {
    return this.#itemsById;
  }

  /** All that the model is shown for `request`. */
  itemsOf({ previousResponseId, conversationId, items }: ApiRequest): readonly HistoryItem[] {
    const before = this.#itemsById.get(previousResponseId ?? conversationId ?? "");
    return before ? [...before, ...items] : items;
  }

  keep(api: ProviderApi, { conversationId }: ApiRequest, shown: readonly HistoryItem[], answer: ApiAnswer): void {
    const { id, text, calls } = answer;
    const words: HistoryItem[] = text === "" ? [] : [{ type: "assistant", text }];
    const items = [...shown, ...words, ...calls.map((call) => ({ type: "call" as const, ...call }))];
    this.#itemsById.set(id, items);
    if (conversationId) this.#itemsById.set(conversationId, items);
    for (const entry of Object.entries(api.storedItemsOf?.(answer) ?? {})) this.#itemsById.set(...entry);
  }
}
