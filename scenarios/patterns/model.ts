/** The model of every pattern's benchmark: gpt-4.1's tokens and prices, at the pace that it kept in τ²-bench's retail runs. */
import { type PlannedTurn, type Recast, recast, type Team } from "offbook";

/** Time goes by the token, because a router that repeats a sub-agent's answer makes the caller wait for it twice. */
const MODEL = { like: "openai/gpt-4.1", latencyMs: 670, tokensPerSecond: 1000 / 11.7 };

export const underEachPattern = (team: Team, conversation: readonly PlannedTurn[]): Recast =>
  recast(team, conversation, MODEL);
