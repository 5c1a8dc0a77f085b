/** Ollama drops what does not fit its context, and shows that only in the number of tokens that it reports. */
import type { LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { TimedProviderResponse } from "../../engine/adapters/app/provider-answer.ts";
import type { Prompt } from "../../engine/host/model.ts";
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
    if (isOllama && part.type === "finish") refuseTruncation(part.usage.inputTokens.total, textsOf(prompt), model);
    yield part;
  }
}

/** The same for an answer of an app's own provider. */
export function refuseTruncatedAppPrompt(
  { instructions, thread }: Prompt,
  { http }: TimedProviderResponse,
  reportedTokens: number | undefined,
  model: string,
): void {
  const body = http.chunks.map(([, text]) => text).join("");
  if (!body.includes(`"system_fingerprint":"${OLLAMA_FINGERPRINT}"`)) return;
  refuseTruncation(reportedTokens, [instructions, ...thread.slice().map(({ text }) => text ?? "")], model);
}

/** `texts` leaves out tools, calls and reasoning, since a model's template may drop or shorten them. */
function refuseTruncation(reported: number | undefined, texts: readonly string[], model: string): void {
  if (!reported) return;
  const counter = tokenCounterForModel(model);
  const sent = texts.reduce((total, text) => total + counter.text(text), 0);
  if (reported >= MIN_REPORTED_TOKEN_SHARE * sent) return;
  throw new Error(
    `Ollama read only ${reported} of the prompt's ${sent} or so tokens. Start it with a larger OLLAMA_CONTEXT_LENGTH.`,
  );
}

function textsOf(prompt: LanguageModelV3Prompt): string[] {
  return prompt.flatMap(({ content }) =>
    typeof content === "string"
      ? content
      : content.map((part) => (part.type === "text" ? part.text : `${Object(part).output?.value ?? ""}`)),
  );
}
