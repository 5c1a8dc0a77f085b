import type { ModelResponded, ModelSettings, ToolDefinition, Usage } from "../trace/events.ts";
import type { Json } from "../trace/json.ts";
import type { Call, Message, Thread } from "../trace/thread.ts";
import type { Cancellation } from "../world/cancellation.ts";
import type { Speculation } from "./speculation.ts";
import type { WireRequest, WireResponse } from "./wire.ts";

/** The key of a script that serves every agent. */
export const ANY_AGENT = "*";

/** What is known of a model without asking it. */
export interface ModelMetadata {
  /** Set on a fixed script: the agents that it has steps for. Nothing that it is shown can change what it says. */
  readonly scripted?: readonly string[];
  /** The tools that a fixed script calls. */
  readonly calledTools?: ReadonlySet<string>;
  /** Set on recordings: how many there are. Further trials would only repeat them. */
  readonly samples?: number;
  /** What it adds to each request. */
  readonly settings?: ModelSettings;
  /** The agents that its faults name. */
  readonly targets?: readonly string[];
}

export interface Responder {
  /** Takes as long, on the scope's clock, as the model does. It rejects as a provider fails. */
  respond(request: ModelRequest): Promise<ModelResponse>;
  leftovers?(): UnusedScriptSteps[];
}

/** A script that has steps left when the conversation has run to its end. */
export interface UnusedScriptSteps {
  agent: string;
  message: string;
}

export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  /** The JSON Schema of its arguments. */
  parameters(): Json;
}

const toolDefinitionsCache = new WeakMap<readonly ToolSpec[], ToolDefinition[]>();

/** `specs` as plain data. */
export function toolDefinitionsOf(specs: readonly ToolSpec[]): ToolDefinition[] {
  const known =
    toolDefinitionsCache.get(specs) ??
    specs.map((spec) => ({ name: spec.name, description: spec.description, parameters: parameterSchemaOrNull(spec) }));
  toolDefinitionsCache.set(specs, known);
  return known;
}

/** A script needs no JSON Schema, so a tool without one fails only when a live model is sent it. */
function parameterSchemaOrNull(spec: ToolSpec): Json {
  try {
    return spec.parameters();
  } catch {
    return null;
  }
}

export interface Prompt {
  /** The name of the agent that asks, or "caller" or "judge". */
  readonly agent: string;
  readonly session: number;
  readonly instructions: string;
  readonly toolSpecs: readonly ToolSpec[];
  readonly thread: Thread;
  readonly settings?: ModelSettings;
  /** Cancelled when nobody waits for the answer any more. */
  readonly cancellation: Cancellation;
  /** Gets the answer's text part by part, as it arrives. `isRest` marks what came only with the whole answer. */
  onText?(text: string, isRest?: true): void;
  /** Set when an app asks over HTTP. */
  readonly wire?: WireRequest;
  readonly speculation?: Speculation;
  /** The request as a tape of format 1 has it, where that cannot be read from `wire`. */
  readonly format1?: Pick<Prompt, "instructions" | "toolSpecs" | "thread">;
  /** Set if `instructions` hold a system message that stood later in the history. */
  readonly hasMovedSystemMessage?: boolean;
  /** What a tape records a simulator's request under, in place of its words. */
  readonly tapeKey?: PromptText;
}

export interface PromptText {
  readonly instructions: string;
  readonly thread: Thread;
}

export const NO_SETTINGS: ModelSettings = Object.freeze({});

export class ModelRequest implements Prompt {
  readonly agent: string;
  readonly session: number;
  readonly instructions: string;
  readonly toolSpecs: readonly ToolSpec[];
  /** The names of the tools on offer. */
  readonly tools: readonly string[];
  readonly thread: Thread;
  readonly settings: ModelSettings;
  readonly cancellation: Cancellation;
  readonly onText: Prompt["onText"];
  readonly wire: WireRequest | undefined;
  readonly speculation: Speculation | undefined;
  readonly format1: Prompt["format1"];
  readonly tapeKey: PromptText | undefined;
  readonly hasMovedSystemMessage: boolean | undefined;
  /** Set by the model: what the request has cost if it is cancelled once `text` has arrived. */
  usageIfCancelled: ((text: string) => Usage) | undefined;
  #messages: readonly Message[] | undefined;

  constructor(
    prompt: Prompt,
    { instructions = prompt.instructions, settings = prompt.settings, onText = prompt.onText }: Partial<Prompt> = {},
  ) {
    this.agent = prompt.agent;
    this.session = prompt.session;
    this.instructions = instructions;
    this.toolSpecs = prompt.toolSpecs;
    this.tools = prompt.toolSpecs.map((spec) => spec.name);
    this.thread = prompt.thread;
    this.settings = settings ?? NO_SETTINGS;
    this.cancellation = prompt.cancellation;
    this.onText = onText;
    this.wire = prompt.wire;
    this.speculation = prompt.speculation;
    this.format1 = prompt.format1;
    this.tapeKey = prompt.tapeKey;
    this.hasMovedSystemMessage = prompt.hasMovedSystemMessage;
  }

  /** Copied out of the thread only if somebody reads it. */
  get messages(): readonly Message[] {
    this.#messages ??= this.thread.slice();
    return this.#messages;
  }

  toJSON(): Pick<ModelRequest, "agent" | "instructions" | "tools" | "messages"> {
    return { agent: this.agent, instructions: this.instructions, tools: this.tools, messages: this.messages };
  }
}

export interface ModelResponse extends Omit<ModelResponded, "type" | "atMs" | "id" | "calls" | "error" | "cancelled"> {
  calls?: readonly Omit<Call, "id">[];
  /** Reasoning items and provider metadata, kept in history for later requests. */
  native?: Json;
  /** The scenario's author wrote it, so a bad call in it is no slip of a model's. */
  scripted?: true;
  /** Set when the app's own provider gave it. */
  wire?: WireResponse;
}
