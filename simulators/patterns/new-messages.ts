import type { ModelResponded } from "../../engine/trace/events.ts";
import { type Message, Thread } from "../../engine/trace/thread.ts";

export interface NewMessages {
  /** What neither a model wrote nor an earlier request held: the caller's words, fixed lines, and the app's own. */
  messages: Message[];
  /** The request holds nothing of the session's past. */
  startsAfresh: boolean;
}

const keyOf = (message: Message): string =>
  `${message.role} ${message.role === "assistant" ? (message.calls?.[0]?.id ?? "") : ""} ${message.text}`;

/** Follows one session's requests, however the app trims or reorders its history between them. */
export class NewMessageFinder {
  /** By the id of its call: a result as a model was shown it. */
  readonly results = new Map<number, Message>();
  readonly #callIds = new Set<number>();
  /** How many of each message the session has had that its latest request does not hold. */
  readonly #absent = new Map<string, number>();
  #thread: Thread | undefined;
  #lastAnswer: { text?: string } = {};

  /** The caller's words are new even if they have been said before. */
  noteCallerWords(text: string): void {
    this.#absent.delete(keyOf({ role: "user", text }));
  }

  /** `answer.text` is cut short later if the next request holds only the part that the caller heard. */
  noteAnswer(answer: Pick<ModelResponded, "text" | "calls">): void {
    for (const { id } of answer.calls ?? []) this.#callIds.add(id);
    if (answer.text) this.#noteAbsent({ role: "assistant", text: answer.text });
    this.#lastAnswer = answer;
  }

  find(thread: Thread): NewMessages {
    const last = this.#thread ?? Thread.empty();
    const shared = last.sharedLength(thread);
    for (const message of last.slice(shared)) this.#noteAbsent(message);
    const messages = thread.slice(shared).filter((message) => !this.#isKnown(message));
    const startsAfresh = this.#thread !== undefined && messages.length === thread.length;
    this.#thread = thread;
    return { messages, startsAfresh };
  }

  #isKnown(message: Message): boolean {
    if (message.role === "tool" && this.#callIds.has(message.call)) {
      if (!this.results.has(message.call)) this.results.set(message.call, message);
      return true;
    }
    if (message.role === "assistant" && message.calls?.some(({ id }) => this.#callIds.has(id))) return true;
    if (this.#takeAbsent(message)) return true;
    const { text } = this.#lastAnswer;
    const isPartOfAnswer = message.role === "assistant" && text?.includes(message.text.trim());
    if (!text || !isPartOfAnswer || !this.#takeAbsent({ role: "assistant", text })) return false;
    this.#lastAnswer.text = message.text;
    return true;
  }

  #noteAbsent(message: Message): void {
    const key = keyOf(message);
    this.#absent.set(key, (this.#absent.get(key) ?? 0) + 1);
  }

  #takeAbsent(message: Message): boolean {
    const key = keyOf(message);
    const count = this.#absent.get(key) ?? 0;
    if (count > 0) this.#absent.set(key, count - 1);
    return count > 0;
  }
}
