/** What LiveKit's own calls say of a request to a model, carried to where the request is answered. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { llm, voice } from "@livekit/agents";
import type { Stack } from "../../host/stack.ts";

export type ChatRequest = Parameters<llm.LLM["chat"]>[0];

export interface RequestContext {
  /** Set inside an agent's `llmNode`. */
  node?: { agent: voice.Agent; stack: Stack; speech: voice.SpeechHandle | undefined };
  /** Set if the LLM is a session's or an agent's. */
  chat?: ChatRequest;
  /** A `FallbackAdapter` asks only to find whether a model that failed has recovered. */
  isRecoveryCheck?: boolean;
  /** The last of a `FallbackAdapter`'s models that it asked for this answer. */
  fallback?: { lastAsked?: llm.LLM };
}

export const requestContextStorage = new AsyncLocalStorage<RequestContext>();
