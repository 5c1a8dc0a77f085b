import type { ProviderApi } from "../api.ts";
import { readAnthropicAnswer, readAnthropicStream } from "./read-answer.ts";
import { isAnthropicHost, readAnthropicRequest, rewriteAnthropicRequest, VERTEX_MODEL_PATTERN } from "./request.ts";
import { writeAnthropicAnswer, writeAnthropicError, writeAnthropicStream } from "./write-answer.ts";

export const anthropicApi: ProviderApi = {
  name: "Anthropic Messages",
  hasOnlyObjectArguments: true,
  matches: ({ pathname }) => /\/messages\/?$/.test(pathname) || VERTEX_MODEL_PATTERN.test(pathname),
  isModelCall({ url, body }) {
    const { model, messages, max_tokens } = Object(body);
    const isAnthropicPath =
      (isAnthropicHost(url) && url.pathname === "/v1/messages") || VERTEX_MODEL_PATTERN.test(url.pathname);
    return (
      isAnthropicPath ||
      [typeof model === "string", Array.isArray(messages), typeof max_tokens === "number"].filter(Boolean).length >= 2
    );
  },
  readRequest: readAnthropicRequest,
  rewrite: rewriteAnthropicRequest,
  writeAnswer: writeAnthropicAnswer,
  writeStream: writeAnthropicStream,
  writeError: writeAnthropicError,
  readAnswer: readAnthropicAnswer,
  readStream: readAnthropicStream,
};
