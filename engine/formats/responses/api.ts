import type { ProviderApi } from "../api.ts";
import { writeOpenAiError } from "../openai-error.ts";
import { isOpenAiHost } from "../openai-rules.ts";
import { readResponsesAnswer, readResponsesStream } from "./read-answer.ts";
import { readResponsesRequest, rewriteResponsesRequest } from "./request.ts";
import { storedItemsOfResponse, writeResponsesAnswer, writeResponsesStream } from "./write-answer.ts";

export const responsesApi: ProviderApi = {
  name: "OpenAI Responses",
  matches: ({ pathname }) => /\/responses\/?$/.test(pathname),
  isModelCall({ url, body }) {
    const { model, input, messages, previous_response_id, prompt } = Object(body);
    const hasInput = (input ?? messages ?? previous_response_id) != null;
    return isOpenAiHost(url) || (typeof model === "string" && hasInput) || String(prompt?.id).startsWith("pmpt_");
  },
  readRequest: readResponsesRequest,
  storedItemsOf: storedItemsOfResponse,
  rewrite: rewriteResponsesRequest,
  writeAnswer: writeResponsesAnswer,
  writeStream: writeResponsesStream,
  writeError: writeOpenAiError,
  readAnswer: readResponsesAnswer,
  readStream: readResponsesStream,
};
