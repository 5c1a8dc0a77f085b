/** Turns requests into the entries of a tape, hashing each prompt and message once. */
import { hash } from "node:crypto";
import { type ModelRequest, type ToolSpec, toolDefinitionsOf } from "../../engine/host/model.ts";
import { SECRET_PLACEHOLDER_PATTERN } from "../../engine/input/placeholders.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import type { ModelSettings } from "../../engine/trace/events.ts";
import { createCachedThreadReducer, type Message } from "../../engine/trace/thread.ts";
import type { LiveModelSource } from "../live/source.ts";
import type { TapedMessage, TapedRequest, TapeEntry } from "./format.ts";
import type { TapeSecrets } from "./tape-secrets.ts";

export function contentHashId(value: unknown): string {
  return hash("sha256", JSON.stringify(value)).slice(0, 16);
}

export class RequestHasher {
  /** Every line that the requests so far refer to, by id. */
  readonly lines = new Map<string, TapeEntry>();
  readonly #tape: ReadonlyMap<string, TapeEntry>;
  readonly #secrets: TapeSecrets;
  /** The tape's lines that hold a placeholder, by the id of the message before. */
  #blankedLines: Map<string | undefined, { id: string; content: object; json: string }[]> | undefined;
  readonly #instructions = new Map<string, string>();
  readonly #tools = new WeakMap<readonly ToolSpec[], string>();
  readonly #messages = createCachedThreadReducer<string | undefined>(undefined, (after, message) =>
    this.#add({ after, message: toTapedMessage(message) }, providerMetadataOf(message)),
  );

  constructor(tape: ReadonlyMap<string, TapeEntry>, secrets: TapeSecrets) {
    this.#tape = tape;
    this.#secrets = secrets;
  }

  request(source: LiveModelSource, { agent, instructions: text, toolSpecs, thread }: ModelRequest): TapedRequest {
    const instructions = this.#instructions.get(text) ?? this.#add({ instructions: text });
    this.#instructions.set(text, instructions);
    const tools = toolSpecs.length > 0 ? this.#toolsId(toolSpecs) : undefined;
    return {
      agent,
      model: source.name,
      settings: this.#settingsOf(source),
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
  #add(given: object, unwritten?: unknown): string {
    // A line holds a value as it is if that was no secret where the tape was recorded.
    let id = contentHashId([given, unwritten]);
    const [content, native] = this.#secrets.blank([given, unwritten] as const);
    if (!this.#tape.has(id) && (content !== given || native !== unwritten)) id = contentHashId([content, native]);
    if (!this.#tape.has(id)) id = this.#idWithUnsetSecrets(content, native) ?? id;
    this.lines.set(id, { id, ...content } as TapeEntry);
    return id;
  }

  /** The line of the tape that is `content` but for secrets that are unset here. */
  #idWithUnsetSecrets(content: { after?: string }, native: unknown): string | undefined {
    if (!this.#blankedLines) {
      this.#blankedLines = new Map();
      for (const { id, ...taped } of this.#tape.values()) {
        const [json, after] = [JSON.stringify(taped), "after" in taped ? taped.after : undefined];
        if ("request" in taped || json.search(SECRET_PLACEHOLDER_PATTERN) < 0) continue;
        this.#blankedLines.set(after, [...(this.#blankedLines.get(after) ?? []), { id, content: taped, json }]);
      }
    }
    const candidates = this.#blankedLines.get(content.after) ?? [];
    // The newest first, as a tape that was added to may still hold the lines of older code.
    return candidates.findLast(
      (line) =>
        contentHashId([line.content, native]) === line.id && this.#secrets.matches(line.json, JSON.stringify(content)),
    )?.id;
  }

  /** As with a line, a tape may have the hash of options that were not blanked. */
  #settingsOf(source: LiveModelSource): ModelSettings | undefined {
    const settings = tapedSamplingSettings(source);
    const { providerOptions } = source.sampling;
    const unblanked = providerOptions && contentHashId(providerOptions);
    if (unblanked === settings?.providerOptions) return settings;
    const isTaped = (line: TapeEntry): boolean =>
      "request" in line && Object(line.request.settings).providerOptions === unblanked;
    return [...this.#tape.values()].some(isTaped) ? { ...settings, providerOptions: unblanked } : settings;
  }
}

export function tapedSamplingSettings({ sampling }: LiveModelSource): ModelSettings | undefined {
  // Some providers take credentials among their options, so a tape has only a hash of them.
  const settings = {
    ...sampling,
    providerOptions: sampling.providerOptions && contentHashId(currentSecrets().blank(sampling.providerOptions)),
  };
  return Object.values(settings).some((value) => value !== undefined) ? settings : undefined;
}

/** The trace's call ids are left out: they shift with any other request, and mean nothing to a model. */
function toTapedMessage(message: Message): TapedMessage {
  const { role, text } = message;
  if (message.role === "tool") return { role, name: message.name, text };
  if (message.role === "user" || !message.calls) return { role, text };
  return { role, text: text || undefined, calls: message.calls.map(({ name, input }) => ({ name, input })) };
}

function providerMetadataOf(message: Message): unknown {
  return message.role === "assistant" ? [message.native, message.calls?.map((call) => call.native)] : undefined;
}
