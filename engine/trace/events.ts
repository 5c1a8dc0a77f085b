/**
 * A trace is one list of these events: plain JSON, in the order they happened. Checks, latency, cost and reports are
 * read from it alone. Its shape is a stored format, which the store's views read too.
 */
import type { Json } from "./json.ts";
import type { RoomActionEvent } from "./room-action.ts";
import type { Call, Message } from "./thread.ts";

/** The conversation with the caller. Sub-agents' sessions count up from 1. */
export const MAIN_SESSION_ID = 0;
export const STACK_SEPARATOR = " > ";

export type TransitionKind = "start" | "delegate" | "spawn" | "return" | "handoff" | "end";

export interface Transition {
  type: "transition";
  atMs: number;
  /** A `spawn`, and its `return`, belong to the child's session. */
  session: number;
  kind: TransitionKind;
  from: string | null;
  to: string | null;
  /** The names after the transition, joined by " > ". */
  stack: string;
  /** What made it happen, such as "tool change_address" or "hang-up". */
  cause: string;
  /** On a `return`: the value that came back. */
  result?: Json;
  /** On a `return`: why no value came back. */
  error?: string;
}

/** The caller's words, at the moment they end. */
export interface CallerTurn {
  type: "caller_turn";
  atMs: number;
  /** Counts from 1. */
  turn: number;
  text: string;
  /** What the caller said, if `text` is a mishearing of it. */
  said?: string;
  /** How long the words took to say, with their pauses. */
  durationMs?: number;
  /** Set when the caller pressed these keys instead of speaking. */
  keys?: string;
  /** The agents had settled without a word in answer to the turn before. */
  afterSilence?: true;
}

/** A caller's turn entered the agents' history. */
export interface CallerTurnDelivered {
  type: "delivery";
  atMs: number;
  turn: number;
  agent: string;
}

/** Words entered the agents' history that do not complete a turn: a part of one, or with no `turn` a backchannel. */
export interface PartialDelivery {
  type: "partial_delivery";
  atMs: number;
  turn?: number;
  text: string;
  agent: string;
}

/** No agent got these words, because the app asked for that. They need no answer. */
export interface WordsDropped {
  type: "words_dropped";
  atMs: number;
  /** Unset for a backchannel. */
  turn?: number;
  text: string;
  reason: string;
  /** More of the turn has yet to be delivered or dropped. */
  partial?: true;
  /** An injected fault lost them instead, so the turn still needs an answer. */
  injected?: true;
}

/** Words that had been dropped entered the agents' history after all, in front of a later turn. */
export interface LateDelivery extends Omit<PartialDelivery, "type"> {
  type: "late_delivery";
}

/** A backchannel or a noise, at the moment it ends. It is no turn, and needs no answer. */
export interface CallerSoundMade {
  type: "caller_sound";
  atMs: number;
  /** Empty for a noise. */
  text: string;
  durationMs: number;
}

/** A call to synthesis that an injected fault failed. */
export interface SynthesisFailed {
  type: "synthesis_failed";
  atMs: number;
  agent: string;
  error: string;
}

/** An agent's words, at the moment they end. */
export interface Speech {
  type: "speech";
  atMs: number;
  agent: string;
  /** Only what the caller heard. */
  text: string;
  durationMs?: number;
  /** The rest, if the speech was cut off. */
  unheard?: string;
}

/**
 * Events that occur only with a voice, or when an app streams its words: those are `streamed`, and may be heard after
 * control has moved on. A `speech` follows each `synthesis_started`, even if nothing was heard, unless that has an `id`:
 * a framework made that call, and a `synthesis_ended` follows.
 */
export type VoiceTimingEvent =
  | { type: "caller_started"; atMs: number }
  /** In the middle of a turn, after the phrase `text`. */
  | { type: "caller_paused"; atMs: number; text: string }
  | { type: "caller_resumed"; atMs: number }
  | { type: "caller_sound_started"; atMs: number }
  | { type: "turn_detected"; atMs: number }
  | { type: "synthesis_started"; atMs: number; agent: string; id?: number }
  | { type: "synthesis_ended"; atMs: number; id: number }
  /** `starved`: the agent did not choose to pause, but its next words were not ready. */
  | { type: "speech_paused"; atMs: number; starved?: true }
  | { type: "speech_resumed"; atMs: number }
  | { type: "speech_started"; atMs: number; agent: string; streamed?: true };

export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON Schema, or null if the tool's schema cannot be written as one. */
  parameters: Json;
}

/** Such as the model's name, `temperature` and `toolChoice`. */
export type ModelSettings = Readonly<Record<string, Json | undefined>>;

export const FINISH_REASONS = ["stop", "tool-calls", "length", "content-filter", "other"] as const;
export type FinishReason = (typeof FINISH_REASONS)[number];

/** The next `length` characters of an answer's text, which arrive `afterMs` after its request. */
export type TextPart = readonly [afterMs: number, length: number];

/** What a model was shown, as a change from the request before, so that a trace grows in step with the talk. */
export interface ModelRequested {
  type: "model_request";
  atMs: number;
  id: number;
  session: number;
  agent: string;
  /** Left out when the same as in this agent's last request. */
  instructions?: string;
  /** Left out when the same as in this agent's last request. */
  tools?: readonly string[];
  /** Those tools' descriptions and schemas. Left out when the same as in this agent's last request, or none at first. */
  toolSpecs?: readonly ToolDefinition[];
  /** Likewise. */
  settings?: ModelSettings;
  /** The messages are the first `keep` of this session's last request, then `add`. */
  keep: number;
  add: readonly Message[];
  /** The framework may throw its answer away. If it does, a `model_discarded` follows. */
  speculative?: true;
}

export interface Usage {
  /** Such as "openai/gpt-4.1". */
  model?: string;
  /** All of the prompt, its cached part included. */
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  /** Left out when the price is unknown. */
  costUsd?: number;
  /** What the call would have cost with no prompt cache. */
  uncachedCostUsd?: number;
  /** Whether the provider gave the token counts, or the bench counted them. */
  source: "reported" | "estimated";
}

export interface ModelResponded {
  type: "model_response";
  atMs: number;
  id: number;
  text?: string;
  calls?: readonly Call[];
  usage?: Usage;
  firstTokenMs?: number;
  /** Left out when the text came all at once, with the response. */
  parts?: readonly TextPart[];
  finishReason?: FinishReason;
  /** The provider's own name for "content-filter" or "other", such as "refusal" or "MALFORMED_FUNCTION_CALL". */
  rawFinishReason?: string;
  /** Set when the latency was measured on a provider. Otherwise it is modelled. */
  measured?: true;
  error?: string;
  /** Nobody was waiting for the answer any more. */
  cancelled?: true;
  /** It was cancelled after the caller, with a voice, had begun to hear it. */
  heard?: true;
}

/** The request `id` was made before the caller's turn had ended, and its answer is not used. */
export interface SpeculativeCallDiscarded {
  type: "model_discarded";
  atMs: number;
  id: number;
}

export interface ToolCalled {
  type: "tool_call";
  atMs: number;
  id: number;
  session: number;
  agent: string;
  name: string;
  input: Json;
}

/** Why a call has an error, unless the tool or its guard refused on purpose. */
export type ToolErrorKind =
  /** A programming error in the tool or its stand-in, such as a `TypeError` or a failed assertion. */
  | "bug"
  | "unknown-tool"
  | "invalid-input"
  /** By `faultyTool` or a perturbation. */
  | "injected"
  /** The framework neither ran the call nor told the model so. */
  | "dropped"
  /** The app was given the call, and nothing showed that it ran it. */
  | "unobserved"
  /** The caller left or interrupted, or the turn was stopped. */
  | "cancelled";

export interface ToolReturned {
  type: "tool_result";
  atMs: number;
  id: number;
  output?: Json;
  error?: string;
  errorKind?: ToolErrorKind;
  /** What the tool returned, if an injected fault then lost it. Null for nothing. */
  lostOutput?: Json;
  /** Set on a bad call that `scriptedModel` made, and not on that of a live, taped or recorded model. */
  scripted?: true;
  /** The conversation ended and the tool outlasted its grace period. */
  cancelled?: true;
}

export type ToolOutcome = Pick<ToolReturned, "output" | "error" | "errorKind" | "lostOutput" | "cancelled">;

/** Whether the model called a tool that it did not have, or with arguments that the tool's schema refuses. */
export const isInvalidToolCall = ({ errorKind }: ToolOutcome): boolean =>
  errorKind === "unknown-tool" || errorKind === "invalid-input";

/** A turn has had as many rounds of tool calls as its framework allows. */
export interface StepCapReached {
  type: "step_cap";
  atMs: number;
  session: number;
  agent: string;
  /** The number of those rounds. */
  steps: number;
}

/** The stack was inferred from an app's requests, and may be wrong. No expectation on it passes. */
export interface StackUncertain {
  type: "stack_uncertain";
  atMs: number;
  reason: string;
}

/** The turns before this were played from a recording. The scenario's own caller and model take over here. */
export interface PlaybackEnded {
  type: "playback_ended";
  atMs: number;
}

/** Tokens that a simulated caller used, kept apart from the agents'. Only traces of format 1 have a judge's. */
export interface SimulatorUsageEvent {
  type: "bench_usage";
  atMs: number;
  by: "caller" | "judge";
  usage: Usage;
}

/** An app's request to its provider that asks for no answer, such as one for embeddings, at the moment it is sent. */
export interface ProviderCalled {
  type: "provider_call";
  atMs: number;
  /** Such as "POST /embeddings". */
  request: string;
  /** 0 if no response came. */
  status: number;
  latencyMs: number;
  usage?: Usage;
}

/** Something went wrong that no model could be told about. It fails the run. */
export interface AgentError {
  type: "error";
  atMs: number;
  agent: string;
  message: string;
}

/** `finished` is a caller who had no more to say, and left once the agents had settled. */
export type EndReason = "finished" | "hang-up" | "stop" | "agent" | "failure";

/** The conversation is over. What follows is the stack unwinding. */
export interface ConversationEnded {
  type: "ending";
  atMs: number;
  reason: EndReason;
  /** On a hang-up or a Stop: the agents had settled without a word in answer to the last turn. */
  afterSilence?: true;
}

export type TraceEvent =
  | Transition
  | CallerTurn
  | CallerTurnDelivered
  | PartialDelivery
  | WordsDropped
  | LateDelivery
  | CallerSoundMade
  | SynthesisFailed
  | Speech
  | VoiceTimingEvent
  | ModelRequested
  | ModelResponded
  | SpeculativeCallDiscarded
  | ToolCalled
  | ToolReturned
  | StepCapReached
  | StackUncertain
  | PlaybackEnded
  | SimulatorUsageEvent
  | ProviderCalled
  | RoomActionEvent
  | AgentError
  | ConversationEnded;

/** The turn that needs no answer, because `event` drops the last of it at the app's wish. */
export function turnDroppedOnPurposeBy(event: TraceEvent): number | undefined {
  return event.type === "words_dropped" && !event.partial && !event.injected ? event.turn : undefined;
}

/** Whether `event` is the first to give the agents a turn after `turn`, if only a part of it. */
export function beginsTurnAfter(turn: number, event: TraceEvent): boolean {
  return (event.type === "caller_turn" || event.type === "partial_delivery") && (event.turn ?? 0) > turn;
}

/** The agent whose first word is heard at this event, if any. Without a voice, speech begins and ends at once. */
export function agentStartingToSpeak(event: TraceEvent): string | undefined {
  const begins = event.type === "speech_started" || (event.type === "speech" && event.durationMs === undefined);
  return begins ? event.agent : undefined;
}
