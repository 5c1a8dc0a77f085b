import type { ProviderApi } from "../api.ts";
import { writeOpenAiError } from "../openai-error.ts";
import { readChatAnswer, readChatStream } from "./read-answer.ts";
import { readChatRequest, rewriteChatRequest } from "./request.ts";
import { writeChatAnswer, writeChatStream } from "./write-answer.ts";

export const chatCompletionsApi: ProviderApi = {
  name: "OpenAI Chat Completions",
  matches: ({ pathname }) => /\/chat\/completions\/?$/.test(pathname),
  readRequest: readChatRequest,
  rewrite: rewriteChatRequest,
  writeAnswer: writeChatAnswer,
  writeStream: writeChatStream,
  writeError: writeOpenAiError,
  readAnswer: readChatAnswer,
  readStream: readChatStream,
};
