/** What a framework can tell of a request that the wire does not show. */
export interface RequestOrigin {
  /** The agent that makes it. */
  agent?: string;
  /** A name that may be a step's rather than an agent's, such as a graph's node. The `agents` option goes before it. */
  fallbackAgent?: string;
  /** Names that it might have had, if its framework could have been followed. */
  possibleAgents?: readonly string[];
  /** The innermost tool call or guardrail that the agent runs in. Null if the framework knows that there is none. */
  within?: EnclosingToolOrGuardrail | null;
  /** The run of an agent loop that makes it, if a hook reports that run's tools and its end. See `AppSession.run`. */
  run?: object;
}

export interface EnclosingToolOrGuardrail {
  /** The same, by `===`, for every request that is made in it, and for no other. The `AppCall`, where that is known. */
  key: unknown;
  /** Set for a tool call. `callId` is the provider's. */
  tool?: { name?: string; callId?: string };
  /** What it is, if neither a tool call nor a guardrail. */
  cause?: string;
  /** The agent whose tool or guardrail it is. */
  owner?: string;
}

/** Called in the async context of the app's request. It gives nothing if its framework did not make the request. */
export type OriginReader = () => RequestOrigin | undefined;
