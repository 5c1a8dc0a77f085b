/** What one stored conversation would have taken under each pattern. */

/** The single agent comes first, so it is the baseline. */
export const PATTERNS = ["single", "tasks", "subagents", "handoffs"] as const;
export type Pattern = (typeof PATTERNS)[number];
export type MultiAgentPattern = Exclude<Pattern, "single">;

export interface ConversationFigures {
  modelCalls: number;
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  /** Null if any call has no price. */
  costUsd: number | null;
  /** From the caller's words to the first word in reply, for each turn that the run answered. */
  waitsMs: number[];
}

/** What an estimate took to be so. Each is a list of names. */
export interface PatternAssumptions {
  /** Tools that only move control, so that a pattern of another kind does without them. */
  routingTools: string[];
  /** Agents whose instructions and tools no run of the batch shows. They count as empty. */
  unseenAgents: string[];
  /** Agents that this conversation did not reach, as another run of the batch shows them. */
  borrowedAgents: string[];
  /** The router's model, which the single agent has, if other agents have others. */
  singleAgentModels: string[];
  /** Models whose usage differs from Offbook's count, which is scaled to it. */
  scaledModels: string[];
  /** Models that have no price, and were given that of `like` if there is one. */
  unpricedModels: string[];
  /** Agents that the app gave a trimmed or a new history. That holds only under the pattern of that move. */
  agentsWithOwnHistory: string[];
  /** Agents with calls that are the same under every pattern: guardrails, cancelled sub-agents and overlapping replies. */
  unchangedCallsOf: string[];
  /** Why the stack, which was inferred, may be wrong. */
  stackDoubts: string[];
}

export interface PatternEstimate {
  /** The agent at the bottom of the stack when the call began. */
  router: string;
  agents: string[];
  /** More than one if the flow mixes them. */
  used: MultiAgentPattern[];
  own: ConversationFigures;
  estimates: Record<Pattern, ConversationFigures>;
  assumptions: PatternAssumptions;
}

export type NotEstimatedReason = "erred" | "singleAgent" | "promptsUnseen";

export interface EstimatedRun {
  id: number;
  scenario: string;
  variant: string;
  outcome: PatternEstimate | NotEstimatedReason;
}
