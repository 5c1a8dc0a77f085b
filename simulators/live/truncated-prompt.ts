/** Ollama drops what does not fit its context, and shows that only in the number of tokens that it reports. */
import type { LanguageModelV3Prompt } from "@ai-sdk/provider";
import { tokenCounterForModel } from "../usage/tokens.ts";
import type { StreamPart } from "./stream.ts";

const OLLAMA_FINGERPRINT = "fp_ollama";
/** The model's tokenizer may need fewer tokens than ours, above all outside English. */
const MIN_REPORTED_TOKEN_SHARE = 2 / 3;

/** `stream` must have its raw chunks. */
export async function* failingOnTruncatedPrompt(
  stream: AsyncIterable<StreamPart>,
  prompt: LanguageModelV3Prompt,
  model: string,
): AsyncIterable<StreamPart> {
  let isOllama = false;
  for await (const part of stream) {
    if (part.type === "raw") isOllama ||= Object(part.rawValue).system_fingerprint === OLLAMA_FINGERPRINT;
    const reported = isOllama && part.type === "finish" && part.usage.inputTokens.total;
    const sent = reported ? countTextTokens(prompt, model) : 0;
    if (reported && reported < MIN_REPORTED_TOKEN_SHARE * sent) {
      throw new Error(
        `Ollama read only ${reported} of the prompt's ${sent} or so tokens. Start it with a larger OLLAMA_CONTEXT_LENGTH.`,
      );
    }
    yield part;
  }
}

/** Tools, calls and reasoning are left out, since a model's template may drop or shorten them. */
function countTextTokens(prompt: LanguageModelV3Prompt, model: string): number {
  const texts = prompt.flatMap(({ content }) =>
    typeof content === "string"
      ? content
      : content.map((part) => (part.type === "text" ? part.text : `${Object(part).output?.value ?? ""}`)),
  );
  const counter = tokenCounterForModel(model);
  return texts.reduce((total, text) => total + counter.text(text), 0);
}
