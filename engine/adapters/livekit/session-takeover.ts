/** Hands each session that a conversation's code starts to that conversation. Any other session is left alone. */
import { AsyncLocalStorage } from "node:async_hooks";
import { voice } from "@livekit/agents";
import { replaceFunction } from "../../world/replace.ts";
import type { SessionStartOptions, StartSession } from "./program.ts";

export interface SessionOwner {
  takeOver(session: voice.AgentSession, options: SessionStartOptions, start: StartSession): Promise<void>;
}

export const sessionOwnerStorage = new AsyncLocalStorage<SessionOwner>();

replaceFunction(
  voice.AgentSession.prototype,
  "start",
  (original) =>
    function (this: voice.AgentSession, options) {
      const start = original.bind(this) as StartSession;
      const owner = sessionOwnerStorage.getStore();
      return owner ? owner.takeOver(this, options as SessionStartOptions, start) : original.call(this, options);
    },
);
