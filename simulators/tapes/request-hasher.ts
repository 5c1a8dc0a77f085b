/** Turns requests into the entries of a tape, hashing each prompt and message once. */
import { hash } from "node:crypto";
import { type ModelRequest, type ToolSpec, toolDefinitionsOf } from "../../engine/host/model.ts";
import type { ModelSettings } from "../../engine/trace/events.ts";
import { foldThreads, type Message } from "../../engine/trace/thread.ts";
import type { LiveSource } from "../live/source.ts";
import type { TapedMessage, TapedRequest, TapeEntry } from "./format.ts";

export function idOf(value: unknown): string {
  return hash("sha256", JSON.stringify(value)).slice(0, 16);
}

export class RequestHasher {
  /** Every line that the requests so far refer to, by id. */
  readonly lines = new Map<string, TapeEntry>();
  readonly #instructions = new Map<string, string>();
  readonly #tools = new WeakMap<readonly ToolSpec[], string>();
  readonly #messages = foldThreads<string | undefined>(undefined, (after, message) =>
    this.#add({ after, message: toTapedMessage(message) }, nativesOf(message)),
  );

  request(source: LiveSource, { agent, instructions: text, toolSpecs, thread }: ModelRequest): TapedRequest {
    const instructions = this.#instructions.get(text) ?? this.#add({ instructions: text });
    this.#instructions.set(text, instructions);
    const tools = toolSpecs.length > 0 ? this.#toolsId(toolSpecs) : undefined;
    return {
      agent,
      model: source.name,
      settings: samplingOf(source),
      instructions,
      tools,
      messages: this.#messages(thread),
    };
  }

  #toolsId(specs: readonly ToolSpec[]): string {
    const id = this.#tools.get(specs) ?? this.#add({ tools: toolDefinitionsOf(specs) });
    this.#tools.set(specs, id);
    return id;
  }

  /** `unwritten` counts towards the id, though it is on the tape only in the response that it came with. */
  #add(content: object, unwritten?: unknown): string {
    const id = idOf([content, unwritten]);
    this.lines.set(id, { id, ...content } as TapeEntry);
    return id;
  }
}

export function samplingOf({ sampling }: LiveSource): ModelSettings | undefined {
  // Some providers take credentials among their options, so a tape has only a hash of them.
  const settings = { ...sampling, providerOptions: sampling.providerOptions && idOf(sampling.providerOptions) };
  return Object.values(settings).some((value) => value !== undefined) ? settings : undefined;
}

/** The trace's call ids are left out: they shift with any other request, and mean nothing to a model. */
function toTapedMessage(message: Message): TapedMessage {
  const { role, text } = message;
  if (message.role === "tool") return { role, name: message.name, text };
  if (message.role === "user" || !message.calls) return { role, text };
  return { role, text: text || undefined, calls: message.calls.map(({ name, input }) => ({ name, input })) };
}

function nativesOf(message: Message): unknown {
  return message.role === "assistant" ? [message.native, message.calls?.map((call) => call.native)] : undefined;
}
