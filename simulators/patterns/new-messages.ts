import type { ModelResponded } from "../../engine/trace/events.ts";
import { type Message, Thread } from "../../engine/trace/thread.ts";

export interface NewMessages {
  /** What neither a model wrote nor an earlier request held: the caller's words, fixed lines, and the app's own. */
  messages: Message[];
  /** The request holds nothing of the session's past. */
  startsAfresh: boolean;
  /** It is not the request before with that one's answer and `messages` added. */
  isRewritten: boolean;
}

/** An answer as it entered the history, which may have only the part that the caller heard, or none of its text. */
export type RecordedAnswer = Pick<ModelResponded, "text" | "calls"> & { keptText?: string };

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
  #lastAnswer: RecordedAnswer = {};

  /** The caller's words are new even if they have been said before. */
  noteCallerWords(text: string): void {
    this.#absent.delete(keyOf({ role: "user", text }));
  }

  /** The next request sets `answer.keptText`. */
  noteAnswer(answer: RecordedAnswer): void {
    for (const { id } of answer.calls ?? []) this.#callIds.add(id);
    if (answer.text) this.#noteAbsent({ role: "assistant", text: answer.text });
    this.#lastAnswer = answer;
  }

  find(thread: Thread): NewMessages {
    const last = this.#thread ?? Thread.empty();
    const shared = last.sharedLength(thread);
    for (const message of last.slice(shared)) this.#noteAbsent(message);
    const added = thread.slice(shared);
    const messages = added.filter((message) => !this.#isKnown(message));
    const startsAfresh = this.#thread !== undefined && messages.length === thread.length;
    const answer = this.#lastAnswer;
    if (!startsAfresh && !added.some(({ text }) => text === answer.text)) answer.keptText ??= "";
    const answerLength = ((answer.keptText ?? answer.text) ? 1 : 0) + (answer.calls ? 1 + answer.calls.length : 0);
    const isRewritten = shared < last.length || added.length !== answerLength + messages.length;
    this.#thread = thread;
    return { messages, startsAfresh, isRewritten };
  }

  /** The caller's words that end `thread` and are new, for a request that leaves no mark on the history. */
  newCallerWordsOf(thread: Thread): Message[] {
    const added = thread.slice(this.#thread?.sharedLength(thread));
    return added.slice(added.findLastIndex(({ role }) => role !== "user") + 1);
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
    this.#lastAnswer.keptText = message.text;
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
