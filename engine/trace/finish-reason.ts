/** Why a model's reply ended, and whether it is then a whole reply. */
import type { FinishReason } from "./events.ts";
import type { FailureCode } from "./failure.ts";

export interface FinishReasonFields {
  finishReason: FinishReason;
  rawFinishReason?: string;
}

export const REFUSAL_FINISH_FIELDS = { finishReason: "content-filter", rawFinishReason: "refusal" } as const;

/** Servers' own names for a reply that ended as it should, or at a token limit. */
const NATURAL_END_PATTERN =
  /^(stop(_sequence)?|eos(_token)?|end(_turn)?|complete|tool_(use|call)|pause_turn|compaction)?$/i;
const TOKEN_LIMIT_PATTERN = /^(max_tokens|model_length)$/i;
/** With these a server reports its own failure, as with a 5xx. */
export const SERVER_FAILURE_FINISH_PATTERN = /^(error|network_error|insufficient_system_resource)$/;

/** Keeps the provider's name, `raw`, only where `reason` does not say what happened. */
export function finishReasonFieldsOf(
  reason: FinishReason,
  raw: string | undefined,
  hasCalls: boolean,
): FinishReasonFields {
  if (reason === "content-filter") return { finishReason: reason, rawFinishReason: raw };
  if (reason !== "other") return { finishReason: reason };
  if (NATURAL_END_PATTERN.test(raw ?? "")) return { finishReason: hasCalls ? "tool-calls" : "stop" };
  return TOKEN_LIMIT_PATTERN.test(raw ?? "")
    ? { finishReason: "length" }
    : { finishReason: reason, rawFinishReason: raw };
}

/** `problem` completes "The reply ...". Gives nothing for a whole reply. */
export function incompleteReplyProblemOf({
  finishReason,
  rawFinishReason,
}: Partial<FinishReasonFields>): { code: FailureCode; problem: string } | undefined {
  switch (finishReason) {
    case "length":
      return { code: "agent.reply-cut-off", problem: "was cut off at the token limit" };
    case "content-filter":
      return rawFinishReason === REFUSAL_FINISH_FIELDS.rawFinishReason
        ? { code: "agent.reply-refused", problem: "was a refusal, by the provider's own report" }
        : { code: "agent.reply-filtered", problem: `was filtered by the provider${quotedReason(rawFinishReason)}` };
    case "other":
      return { code: "agent.reply-cut-off", problem: `was cut off by the provider${quotedReason(rawFinishReason)}` };
    default:
      return undefined;
  }
}

const quotedReason = (raw: string | undefined): string =>
  raw ? `, with the finish reason ${JSON.stringify(raw)}` : "";
