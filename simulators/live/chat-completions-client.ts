/** The URL form over Chat Completions. Servers differ in where they put reasoning, and each gets it back where it put it. */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { JSONObject, LanguageModelV3Message } from "@ai-sdk/provider";
import { fetchWithResend } from "../../engine/adapters/app/resending-fetch.ts";
import { COMPATIBLE_PROVIDER_NAME, type ServerSettings, type StreamingModelClient } from "./client.ts";
import { type AssistantPart, joinTextParts } from "./native.ts";
import type { StreamPart } from "./stream.ts";
import { failingOnTruncatedPrompt } from "./truncated-prompt.ts";
import type { Workarounds } from "./workarounds.ts";

/** The metadata of a reasoning part. */
type ReasoningFieldMetadata = {
  /** Where the text came, if not in `reasoning_content`. */
  field?: "reasoning" | "content";
  /** OpenRouter's `reasoning_details`. */
  details?: JSONObject[];
};

/** The client's id for the one reasoning part of a response. */
const REASONING_PART_ID = "reasoning-0";

export function createChatCompletionsClient(
  server: ServerSettings,
  model: string,
  workarounds: Workarounds,
): StreamingModelClient {
  const client = createOpenAICompatible({
    ...server,
    name: COMPATIBLE_PROVIDER_NAME,
    fetch: fetchWithResend,
    includeUsage: true,
    supportsStructuredOutputs: true,
    transformRequestBody: workarounds.has("max-completion-tokens")
      ? ({ max_tokens, ...body }) => ({ max_completion_tokens: max_tokens, ...body })
      : undefined,
  })(model);
  return {
    async doStream(options) {
      const prompt = options.prompt.map(withReasoningAsReceived);
      const { stream } = await client.doStream({ ...options, prompt, includeRawChunks: true });
      return { stream: withReasoningFieldMetadata(failingOnTruncatedPrompt(stream, prompt, model)) };
    },
  };
}

async function* withReasoningFieldMetadata(stream: AsyncIterable<StreamPart>): AsyncIterable<StreamPart> {
  const shape: ReasoningFieldMetadata = {};
  for await (const part of stream) {
    if (part.type === "raw") {
      const { reasoning, reasoning_content, reasoning_details, content } = Object(
        Object(part.rawValue).choices?.[0]?.delta,
      );
      if (reasoning && !reasoning_content) shape.field = "reasoning";
      if (Array.isArray(content) && content.some((chunk) => chunk?.type === "thinking")) shape.field = "content";
      for (const detail of Array.isArray(reasoning_details) ? reasoning_details : []) {
        shape.details ??= [];
        appendReasoningDetail(shape.details, Object(detail));
      }
      continue;
    }
    if (part.type === "finish" && (shape.field || shape.details))
      yield { type: "reasoning-end", id: REASONING_PART_ID, providerMetadata: { [COMPATIBLE_PROVIDER_NAME]: shape } };
    yield part;
  }
}

/** A text arrives in pieces, with its signature in the last, and is valid only whole. */
function appendReasoningDetail(details: JSONObject[], detail: JSONObject): void {
  const last = details.at(-1);
  const key = detail.type === "reasoning.text" ? "text" : detail.type === "reasoning.summary" ? "summary" : undefined;
  if (!key || !last || last.type !== detail.type || last.index !== detail.index) {
    details.push({ ...detail });
    return;
  }
  const given = Object.entries(detail).filter(([, value]) => value !== null && value !== "");
  Object.assign(last, Object.fromEntries(given), { [key]: `${last[key] ?? ""}${detail[key] ?? ""}` });
}

/** The client would send all reasoning as `reasoning_content`. It copies a message's own options into the message. */
function withReasoningAsReceived(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== "assistant") return message;
  const reasoning = message.content.filter((part) => part.type === "reasoning");
  const text = reasoning.map((part) => part.text).join("");
  const { field, details }: ReasoningFieldMetadata =
    reasoning.at(-1)?.providerOptions?.[COMPATIBLE_PROVIDER_NAME] ?? {};
  const content = message.content.filter((part) => part.type !== "reasoning").map(withGoogleSignature);
  const fields: JSONObject = { reasoning_details: details };
  if (field === "content") {
    const words = joinTextParts(content);
    fields.content = [
      { type: "thinking", thinking: [{ type: "text", text }] },
      ...(words ? [{ type: "text", text: words }] : []),
    ];
  } else if (text !== "") fields[field ?? "reasoning_content"] = text;
  return { role: "assistant", content, providerOptions: { [COMPATIBLE_PROVIDER_NAME]: fields } };
}

/** The client stores Gemini's signature under its own name, and sends it as `extra_content` only from under `google`. */
function withGoogleSignature<Part extends AssistantPart>(part: Part): Part {
  const thoughtSignature = part.providerOptions?.[COMPATIBLE_PROVIDER_NAME]?.thoughtSignature;
  return thoughtSignature ? { ...part, providerOptions: { google: { thoughtSignature } } } : part;
}
