/** Turns requests into the entries of a tape, hashing each prompt and message once. */
import { hash } from "node:crypto";
import type { ApiRequest } from "../../engine/formats/api.ts";
import { type ModelRequest, type PromptText, type ToolSpec, toolDefinitionsOf } from "../../engine/host/model.ts";
import type { WireRequest } from "../../engine/host/wire.ts";
import { hasSecretPlaceholder } from "../../engine/input/placeholders.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import { mapKeyOf } from "../../engine/input/text-key.ts";
import type { ModelSettings } from "../../engine/trace/events.ts";
import { type Json, parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import { createCachedThreadReducer, type Message } from "../../engine/trace/thread.ts";
import { forcedToolChoiceOf } from "../live/prompt.ts";
import type { LiveModelSource } from "../live/source.ts";
import type { TapedMessage, TapedRequest, TapeEntry } from "./format.ts";
import { FORMAT_1_RETRY_PATTERN, format1SimulatorPrompt } from "./simulator-keys.ts";
import type { TapeSecrets } from "./tape-secrets.ts";

const CREDENTIAL_KEY_SOURCE = "(authorization(_token)?|headers|api_?key)";
/** The fields of a body that hold credentials for a third party, such as a remote MCP server. */
export const BODY_CREDENTIAL_KEY_PATTERN = new RegExp(`^${CREDENTIAL_KEY_SOURCE}$`, "i");
const CREDENTIAL_FIELD_PATTERN = new RegExp(`"${CREDENTIAL_KEY_SOURCE}":`, "i");
/** The ids in a scripted answer count up through the run, so they shift with any other request. */
const OFFBOOK_ID_NUMBER_PATTERN = /(?<=_offbook_)\d+/g;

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
  /** Their rows of text and the JSON of their objects, as this run has them. */
  readonly #textsOfBlankedLines = new Set<string>();
  readonly #instructions = new Map<string, string>();
  readonly #tools = new WeakMap<readonly ToolSpec[], string>();
  readonly #messages = createCachedThreadReducer<string | undefined>(undefined, (after, message) =>
    this.#add({ after, message: toTapedMessage(message) }, providerMetadataOf(message)),
  );

  constructor(tape: ReadonlyMap<string, TapeEntry>, secrets: TapeSecrets) {
    this.#tape = tape;
    this.#secrets = secrets;
  }

  liveModelKeys(source: LiveModelSource, request: ModelRequest): [TapedRequest, ...TapedRequest[]] {
    const { agent, toolSpecs, wire, format1, tapeKey } = request;
    const { instructions, thread } = tapeKey ?? request;
    const key = {
      agent,
      model: source.name,
      settings: this.#settingsOf(source),
      instructions: this.#instructionsId(instructions),
      tools: this.#toolsId(toolSpecs, wire),
      messages: this.#messages(thread),
    };
    if (tapeKey) return [key, { ...key, ...this.#format1SimulatorIds(agent, tapeKey) }];
    if (!wire) {
      const toolChoice = forcedToolChoiceOf(request);
      // Format 1 has such a request without its tool choice.
      return toolChoice ? [{ ...key, appSettings: this.#add({ appSettings: { toolChoice } }) }, key] : [key];
    }
    const format1Key = format1 && {
      ...key,
      instructions: this.#instructionsId(format1.instructions),
      tools: this.#toolsId(format1.toolSpecs, undefined),
      messages: this.#messages(format1.thread),
    };
    return [
      { ...key, appSettings: this.#add({ appSettings: wire.request.settings }) },
      ...(format1Key ? [format1Key] : []),
      ...format1InstructionsOf(wire.request).map((text) => ({ ...key, instructions: this.#instructionsId(text) })),
    ];
  }

  appModelKeys(request: ModelRequest, wire: WireRequest): [TapedRequest, ...TapedRequest[]] {
    const { model: _, ...appSettings } = wire.request.settings;
    const key = {
      agent: request.agent,
      model: this.#secrets.blank(wire.request.model),
      instructions: this.#instructionsId(request.instructions),
      tools: this.#toolsId(request.toolSpecs, wire),
      messages: this.#messages(request.thread),
      appSettings: this.#add({ appSettings }),
      api: `${wire.api.name}${wire.request.stream ? ", streamed" : ""}`,
    };
    const body = this.#comparableJson(wire.call.body);
    const blanked = this.#secrets.blank(body);
    const unblanked = blanked === body ? [] : [{ ...key, body: contentHashId(body) }];
    return [Object.assign(key, { body: contentHashId(blanked) }), ...unblanked];
  }

  /** For a request that asks for no answer. Each part of its body is a message, so growing bodies share their lines. */
  otherCallKey(api: string, model: string, parts: readonly string[]): TapedRequest {
    const add = (after: string | undefined, text: string): string =>
      this.#add({ after, message: { role: "body", text } });
    return { agent: "", ...this.#secrets.blank({ model, api }), messages: parts.reduce(add, undefined) };
  }

  #format1SimulatorIds(agent: string, tapeKey: PromptText): Pick<TapedRequest, "instructions" | "messages"> {
    const { instructions, thread, retries } = format1SimulatorPrompt(agent, tapeKey);
    let messages = this.#messages(thread);
    const isRetry = (line: TapeEntry): boolean =>
      "message" in line && line.after === messages && FORMAT_1_RETRY_PATTERN.test(line.message.text ?? "");
    for (let retry = 0; retry < retries; retry++) messages = [...this.#tape.values()].findLast(isRetry)?.id ?? "";
    return { instructions: this.#instructionsId(instructions), messages };
  }

  #instructionsId(text: string): string {
    const key = mapKeyOf(text);
    const id = this.#instructions.get(key) ?? this.#add({ instructions: text });
    this.#instructions.set(key, id);
    return id;
  }

  /** An app's tools count even where its tool choice lets the model call none. */
  #toolsId(specs: readonly ToolSpec[], wire: WireRequest | undefined): string | undefined {
    if (specs.length === 0) return wire?.request.tools.length ? this.#add({ tools: wire.request.tools }) : undefined;
    const id = this.#tools.get(specs) ?? this.#add({ tools: toolDefinitionsOf(specs) });
    this.#tools.set(specs, id);
    return id;
  }

  /** Leaves out what a line with a placeholder holds: a hash could not match where that secret is unset, and the line can. */
  #comparableJson(body: Json): string {
    const texts = this.#textsOfBlankedLines;
    const isInBlankedLine = (value: Json): boolean =>
      typeof value === "string"
        ? value.split("\n").every((row) => texts.has(row)) || texts.has(JSON.stringify(parseToolArgumentsOrText(value)))
        : typeof value === "object" && texts.has(JSON.stringify(value));
    const replacer = (key: string, value: Json): Json | undefined => {
      if (BODY_CREDENTIAL_KEY_PATTERN.test(key)) return undefined;
      return texts.size > 0 && isInBlankedLine(value) ? "" : value;
    };
    // A replacer makes `stringify` several times slower, and most bodies have nothing to leave out.
    const whole = JSON.stringify(body);
    const json = texts.size > 0 || CREDENTIAL_FIELD_PATTERN.test(whole) ? JSON.stringify(body, replacer) : whole;
    return json.replace(OFFBOOK_ID_NUMBER_PATTERN, "");
  }

  #noteTextsOfBlankedLine(value: unknown): void {
    if (typeof value === "string") for (const row of value.split("\n")) this.#textsOfBlankedLines.add(row);
    else if (typeof value === "object" && value !== null) {
      this.#textsOfBlankedLines.add(JSON.stringify(value));
      for (const inner of Object.values(value)) this.#noteTextsOfBlankedLine(inner);
    }
  }

  /** `unwritten` counts towards the id, though it is on the tape only in the response that it came with. */
  #add(given: object, unwritten?: unknown): string {
    // A line holds a value as it is if that was no secret where the tape was recorded.
    let id = contentHashId([given, unwritten]);
    const [content, native] = this.#secrets.blank([given, unwritten] as const);
    if (!this.#tape.has(id) && (content !== given || native !== unwritten)) id = contentHashId([content, native]);
    if (!this.#tape.has(id)) id = this.#idWithUnsetSecrets(content, native) ?? id;
    this.lines.set(id, { id, ...content } as TapeEntry);
    if (hasSecretPlaceholder(this.#tape.get(id) ?? content)) this.#noteTextsOfBlankedLine(given);
    return id;
  }

  /** The line of the tape that is `content` but for secrets that are unset here. */
  #idWithUnsetSecrets(content: { after?: string }, native: unknown): string | undefined {
    if (!this.#blankedLines) {
      this.#blankedLines = new Map();
      for (const { id, ...taped } of this.#tape.values()) {
        if ("request" in taped || !hasSecretPlaceholder(taped)) continue;
        const [json, after] = [JSON.stringify(taped), "after" in taped ? taped.after : undefined];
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

/**
 * Format 1 has the requests of `openaiAgents()` without their settings, and with the output schema in the instructions.
 * An agent with no instructions of its own had an empty first paragraph.
 */
function format1InstructionsOf({ system, output }: ApiRequest): string[] {
  const schema =
    output?.schema && `Give your final answer as JSON alone, in this schema: ${JSON.stringify(output.schema)}`;
  const text = [...system, ...(schema ? [schema] : [])].join("\n\n");
  return [text, `\n\n${text}`];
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
