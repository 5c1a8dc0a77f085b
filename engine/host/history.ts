import type { HistoryItem, ToolCallItem } from "../trace/history-item.ts";
import { type Json, jsonValueToText, parseToolArgumentsOrText } from "../trace/json.ts";
import { type Call, type Message, Thread } from "../trace/thread.ts";
import type { Trace } from "../trace/trace.ts";
import type { Answer } from "./model-log.ts";

/**
 * Frameworks hand their model the whole history each time, under call ids of their own. This finds what is new in it,
 * so that threads share their past and the trace grows in step with the talk.
 */
export class History {
  readonly #trace: Trace;
  readonly #calls = new Map<string, Call>();
  /** Provider metadata that frameworks would drop, keyed by the id of the first call, or else by the text. */
  readonly #natives = new Map<number | string, Json>();
  readonly #threads = new Map<number, Thread>();

  constructor(trace: Trace) {
    this.#trace = trace;
  }

  /** Takes note of a model's answer, and gives its calls under the ids that the framework is to use. */
  admit({ text = "", calls = [], native }: Answer): ToolCallItem[] {
    if (native !== undefined) this.#natives.set(calls[0]?.id ?? text, native);
    return calls.map((call) => {
      const callId = `call_offbook_${call.id}`;
      this.#calls.set(callId, call);
      return { type: "call", callId, name: call.name, arguments: jsonValueToText(call.input) };
    });
  }

  knows(callId: string): boolean {
    return this.#calls.has(callId);
  }

  /** Makes `callOf` give `call` for another id. */
  alias(callId: string, call: Call): void {
    this.#calls.set(callId, call);
  }

  /** The trace's call for a framework's. One that no model here made, as in a prepared history, gets an id now. */
  callOf({ callId, name = "unknown", arguments: text = "" }: Partial<ToolCallItem> & { callId: string }): Call {
    let call = this.#calls.get(callId);
    if (!call) {
      call = { id: this.#trace.nextId(), name, input: parseToolArgumentsOrText(text) };
      this.#calls.set(callId, call);
    }
    return call;
  }

  /** `items` as a thread that shares all it can with the session's last. */
  threadOf(items: readonly HistoryItem[], session: number): Thread {
    const messages = this.#messagesOf(items);
    const last = this.#threads.get(session) ?? Thread.empty();
    const before = last.slice();
    let shared = 0;
    while (shared < messages.length && isSameMessage(before[shared], messages[shared] as Message)) shared++;
    const thread = last.rewind(shared).concat(messages.slice(shared));
    this.#threads.set(session, thread);
    return thread;
  }

  #messagesOf(items: readonly HistoryItem[]): Message[] {
    const messages: Message[] = [];
    let calls: Call[] | undefined;
    for (const item of items) {
      if (item.type === "call") {
        const call = this.callOf(item);
        if (!calls) {
          calls = [];
          messages.push({ role: "assistant", text: "", calls, native: this.#natives.get(call.id) });
        }
        calls.push(call);
        continue;
      }
      calls = undefined;
      const { text } = item;
      if (item.type === "result") {
        const { id, name } = this.callOf({ callId: item.callId });
        messages.push({ role: "tool", text, call: id, name, failed: item.failed || undefined });
      } else if (item.type === "user") messages.push({ role: "user", text });
      else messages.push({ role: "assistant", text, native: this.#natives.get(text) });
    }
    return messages;
  }
}

function isSameMessage(a: Message | undefined, b: Message): boolean {
  if (a?.role !== b.role || a.text !== b.text) return false;
  if (a.role === "tool" && b.role === "tool") return a.call === b.call;
  if (a.role !== "assistant" || b.role !== "assistant") return true;
  return a.calls?.length === b.calls?.length && (a.calls ?? []).every((call, index) => call === b.calls?.[index]);
}
