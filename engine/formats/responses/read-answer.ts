/** Reads a provider's answer in the form of OpenAI's Responses API. */
import { z } from "zod";
import type { FinishReason } from "../../trace/events.ts";
import { finishReasonFieldsOf, REFUSAL_FINISH_FIELDS } from "../../trace/finish-reason.ts";
import type { HistoryItem } from "../../trace/history-item.ts";
import { createStreamEventReader, incompleteStreamError, parseAnswerBody, providerError } from "../answer-body.ts";
import type { ApiAnswer, ApiToolCall, StreamReader } from "../api.ts";
import { openAiUsageSchema } from "../openai-usage.ts";

const optionalTextSchema = z.string().nullish();
const callSchema = z.object({
  call_id: z.string(),
  name: z.string(),
  arguments: optionalTextSchema,
  input: optionalTextSchema,
});
const messageSchema = z.object({
  content: z.array(z.object({ text: optionalTextSchema, refusal: optionalTextSchema })),
});

const responseSchema = z.object({
  id: z.string(),
  status: optionalTextSchema,
  incomplete_details: z.object({ reason: optionalTextSchema }).nullish(),
  output: z.array(z.looseObject({ type: z.string(), id: optionalTextSchema })),
  usage: openAiUsageSchema,
});

const isCallType = (type: unknown): boolean => type === "function_call" || type === "custom_tool_call";

function finishReasonOf(
  { status, incomplete_details }: z.output<typeof responseSchema>,
  hasCalls: boolean,
): FinishReason {
  if (incomplete_details?.reason === "max_output_tokens") return "length";
  if (incomplete_details?.reason === "content_filter") return "content-filter";
  if ((status ?? "completed") !== "completed") return "other";
  return hasCalls ? "tool-calls" : "stop";
}

export function readResponsesAnswer(body: unknown): ApiAnswer {
  const response = parseAnswerBody(responseSchema, body);
  const calls: ApiToolCall[] = [];
  const stored: [string, HistoryItem[]][] = [];
  let text = "";
  let isRefusal = false;
  for (const item of response.output) {
    const items: HistoryItem[] = [];
    if (item.type === "message") {
      const { content } = parseAnswerBody(messageSchema, item);
      const said = content.map((part) => part.text ?? part.refusal ?? "").join("");
      isRefusal ||= content.some((part) => part.refusal);
      text += said;
      items.push({ type: "assistant", text: said });
    } else if (isCallType(item.type)) {
      const { call_id, name, arguments: json, input } = parseAnswerBody(callSchema, item);
      const call = { callId: call_id, name, arguments: json ?? input ?? "" };
      calls.push(call);
      items.push({ type: "call", ...call });
    }
    if (item.id) stored.push([item.id, items]);
  }
  const { id, usage, status, incomplete_details } = response;
  const hasCalls = calls.length > 0;
  const rawReason = incomplete_details?.reason ?? status ?? undefined;
  return {
    id,
    text,
    calls,
    ...(isRefusal && !hasCalls
      ? REFUSAL_FINISH_FIELDS
      : finishReasonFieldsOf(finishReasonOf(response, hasCalls), rawReason, hasCalls)),
    usage,
    itemsById: Object.fromEntries(stored),
  };
}

export function readResponsesStream(): StreamReader {
  const doneItems: unknown[] = [];
  let answer: ApiAnswer | undefined;
  return createStreamEventReader(
    (event) => {
      const { type, delta, item, response, error } = Object(event);
      switch (type) {
        case "response.output_text.delta":
        case "response.refusal.delta":
          return { text: String(delta) };
        case "response.output_item.added":
          return { hasCall: isCallType(item?.type) || undefined };
        case "response.output_item.done":
          doneItems.push(item);
          break;
        case "response.completed":
        case "response.incomplete":
          // Some gateways leave the output out of the last event.
          answer = readResponsesAnswer(response?.output?.length ? response : { ...response, output: doneItems });
          break;
        case "response.failed":
          throw providerError(response?.error ?? 'Its status is "failed".');
        default:
          if (type === "error" || error) throw providerError(error ?? event);
      }
      return {};
    },
    () => {
      if (!answer) throw incompleteStreamError();
      return answer;
    },
  );
}
