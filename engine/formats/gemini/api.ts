import type { ProviderApi } from "../api.ts";
import { readGeminiAnswer, readGeminiStream } from "./read-answer.ts";
import { GEMINI_MODEL_PATTERN, readGeminiRequest, rewriteGeminiRequest } from "./request.ts";
import { writeGeminiAnswer, writeGeminiError, writeGeminiStream } from "./write-answer.ts";

export const geminiApi: ProviderApi = {
  name: "Gemini generateContent",
  hasOnlyObjectArguments: true,
  matches: ({ pathname }) => GEMINI_MODEL_PATTERN.test(pathname),
  readRequest: readGeminiRequest,
  rewrite: rewriteGeminiRequest,
  writeAnswer: writeGeminiAnswer,
  writeStream: writeGeminiStream,
  writeError: writeGeminiError,
  readAnswer: readGeminiAnswer,
  readStream: readGeminiStream,
};
