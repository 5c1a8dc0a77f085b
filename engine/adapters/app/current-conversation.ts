import { AsyncLocalStorage } from "node:async_hooks";
import type { TurnContext } from "../turn-by-turn.ts";
import type { InferringEndpoint } from "./inferring-endpoint.ts";

/** What a framework's hook needs of an `AppConversation`. */
export interface HookedConversation {
  readonly context: TurnContext;
  readonly endpoint: InferringEndpoint;
}

/** The conversation that the running code of an app belongs to. */
export const conversationStorage = new AsyncLocalStorage<HookedConversation | undefined>();
