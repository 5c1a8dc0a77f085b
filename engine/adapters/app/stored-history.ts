import type { ApiAnswer, ApiRequest, ProviderApi, StoredHistoryItemsById } from "../../formats/api.ts";
import type { HistoryItem } from "../../trace/history-item.ts";

/** The system messages that a provider keeps with a history. */
interface StoredSystemMessages {
  /** As the model is shown them. */
  texts: readonly string[];
  /** The app's own instructions, before any variant, in the last request that added to them. */
  instructions: string;
}

const NO_STORED_SYSTEM_MESSAGES: StoredSystemMessages = { texts: [], instructions: "" };

/** The history that a provider keeps between requests, by the id of a response, an item or a conversation. */
export class StoredHistory {
  readonly #itemsById = new Map<string, readonly HistoryItem[]>();
  readonly #systemById = new Map<string, StoredSystemMessages>();

  get itemsById(): StoredHistoryItemsById {
    return this.#itemsById;
  }

  /** All that the model is shown for `request`. */
  itemsOf({ previousResponseId, conversationId, items }: ApiRequest): readonly HistoryItem[] {
    const before = this.#itemsById.get(previousResponseId ?? conversationId ?? "");
    return before ? [...before, ...items] : items;
  }

  systemBefore({ previousResponseId, conversationId }: ApiRequest): StoredSystemMessages {
    return this.#systemById.get(previousResponseId ?? conversationId ?? "") ?? NO_STORED_SYSTEM_MESSAGES;
  }

  /** `instructions` are the app's own in `request`. */
  keep(api: ProviderApi, request: ApiRequest, instructions: string, answer: ApiAnswer): void {
    const { conversationId, storedSystem = [] } = request;
    const before = this.systemBefore(request);
    const system = storedSystem.length > 0 ? { texts: [...before.texts, ...storedSystem], instructions } : before;
    const { id, text, calls } = answer;
    const words: HistoryItem[] = text === "" ? [] : [{ type: "assistant", text }];
    const items = [...this.itemsOf(request), ...words, ...calls.map((call) => ({ type: "call" as const, ...call }))];
    for (const key of conversationId ? [id, conversationId] : [id]) {
      this.#itemsById.set(key, items);
      this.#systemById.set(key, system);
    }
    for (const entry of Object.entries(api.storedItemsOf?.(answer) ?? {})) this.#itemsById.set(...entry);
  }
}
