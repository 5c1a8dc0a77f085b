/** Reads one streamed response. */
import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  SharedV3ProviderMetadata,
  SharedV3Warning,
} from "@ai-sdk/provider";
import type { TextPart } from "../../engine/trace/events.ts";
import {
  type FinishReasonFields,
  finishReasonFieldsOf,
  REFUSAL_FINISH_FIELDS,
  SERVER_FAILURE_FINISH_PATTERN,
} from "../../engine/trace/finish-reason.ts";
import { type Json, parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import type { Call } from "../../engine/trace/thread.ts";
import { realTimers } from "../../engine/world/real.ts";
import type { TapedResponse } from "../tapes/format.ts";
import { type AssistantPart, joinTextParts, type ProviderMessageData, type ProviderToolCallData } from "./native.ts";
import type { ReportedUsage } from "./usage.ts";

/** Spec v4 adds `custom` to the parts that matter here. */
export type StreamPart =
  LanguageModelV3StreamPart | { type: "custom"; kind: string; providerMetadata?: SharedV3ProviderMetadata };

export interface StreamedResponse {
  answer: TapedResponse;
  /** What the client says that it could not send. */
  warnings: SharedV3Warning[];
  tokens: ReportedUsage;
}

interface TextOrReasoningBlock {
  type: "text" | "reasoning";
  text: string;
  providerOptions?: SharedV3ProviderMetadata;
}

const EARLY_END_MESSAGE = "the stream ended before the response did";

/** A stream that broke off. It can be retried, unless its `cause` blames the request. */
export class BrokenStreamError extends Error {}

export async function readStream(
  stream: AsyncIterable<StreamPart>,
  provider: string,
  startMs: number,
  promptHash: () => string,
): Promise<StreamedResponse> {
  const parts: AssistantPart[] = [];
  const calls: Omit<Call, "id">[] = [];
  const blocks = new Map<string, TextOrReasoningBlock>();
  const elapsedMs = (): number => Math.round(realTimers.nowMs() - startMs);
  const textParts: TextPart[] = [];
  const warnings: SharedV3Warning[] = [];
  let firstTokenMs: number | undefined;
  let finish: Extract<StreamPart, { type: "finish" }> | undefined;

  for await (const part of stream) {
    const providerOptions = "providerMetadata" in part ? part.providerMetadata : undefined;
    if (("delta" in part && part.delta !== "") || part.type === "tool-input-start" || part.type === "tool-call") {
      firstTokenMs ??= elapsedMs();
    }
    if (part.type === "text-delta" && part.delta !== "") {
      const afterMs = elapsedMs();
      const [, sameInstant = 0] = (textParts.at(-1)?.[0] === afterMs && textParts.pop()) || [];
      textParts.push([afterMs, sameInstant + part.delta.length]);
    }
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        const open = part.type.endsWith("start") ? undefined : blocks.get(type + part.id);
        const block: TextOrReasoningBlock = open ?? { type, text: "" };
        if (!open) parts.push(block);
        blocks.set(type + part.id, block);
        if ("delta" in part) block.text += part.delta;
        block.providerOptions = providerOptions ?? block.providerOptions;
        break;
      }
      case "tool-call": {
        const { toolCallId, toolName, providerExecuted } = part;
        const input = parseToolArgumentsOrText(part.input);
        const native: ProviderToolCallData = { provider, id: toolCallId, providerOptions };
        if (!providerExecuted) calls.push({ name: toolName, input, native: native as unknown as Json });
        else parts.push({ type: "tool-call", toolCallId, toolName, input, providerExecuted, providerOptions });
        break;
      }
      case "tool-result": {
        const { toolCallId, toolName, preliminary } = part;
        const output = { type: part.isError ? "error-json" : "json", value: part.result } as const;
        if (!preliminary) parts.push({ type: "tool-result", toolCallId, toolName, output, providerOptions });
        break;
      }
      case "custom":
        parts.push({ type: "custom", kind: part.kind, providerOptions });
        break;
      case "stream-start":
        warnings.push(...(part.warnings ?? []));
        break;
      case "error":
        throw new BrokenStreamError("the stream broke", { cause: part.error });
      case "finish":
        finish = part;
        break;
    }
  }

  if (!finish) throw new BrokenStreamError(EARLY_END_MESSAGE);
  const plain = parts.every((part) => part.type === "text" && !part.providerOptions);
  const isSigned = parts.some((part) => part.type === "reasoning" && part.providerOptions);
  const native: ProviderMessageData | undefined = plain
    ? undefined
    : { provider, parts, ...(isSigned && { promptHash: promptHash() }) };
  const answer = {
    text: joinTextParts(parts) || undefined,
    calls: calls.length > 0 ? calls : undefined,
    latencyMs: elapsedMs(),
    firstTokenMs,
    parts: textParts.length > 0 ? textParts : undefined,
    ...finishFromAiSdk(finish.finishReason, calls.length > 0),
    native: native as Json | undefined,
  };
  const { total: inputTokens, cacheRead: cachedTokens, cacheWrite: cacheWriteTokens } = finish.usage.inputTokens;
  const outputTokens = finish.usage.outputTokens.total;
  return {
    answer,
    warnings,
    tokens: { inputTokens, cachedTokens, cacheWriteTokens, outputTokens, raw: finish.usage.raw },
  };
}

function finishFromAiSdk({ unified, raw }: LanguageModelV3FinishReason, hasCalls: boolean): FinishReasonFields {
  // OpenAI ends a refusal as it does any reply.
  if (unified === "content-filter" && (raw ?? "stop") === "stop") return REFUSAL_FINISH_FIELDS;
  if (unified !== "error" && unified !== "other") return finishReasonFieldsOf(unified, raw, hasCalls);
  // Clients make up a last part for a stream that just stops, but they have no reason from the provider to put in it.
  if (raw === undefined) throw new BrokenStreamError(EARLY_END_MESSAGE);
  if (SERVER_FAILURE_FINISH_PATTERN.test(raw))
    throw new BrokenStreamError(`it cut the reply off, with the finish reason "${raw}"`);
  return unified === "error"
    ? { finishReason: "other", rawFinishReason: raw }
    : finishReasonFieldsOf(unified, raw, hasCalls);
}
