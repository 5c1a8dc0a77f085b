/**
 * Simulates a provider's prompt cache for one conversation. A prompt is its tools, then its instructions, then its
 * messages, and only a prefix can hit: an agent with other tools or instructions pays for the whole history again.
 */
import type { Prompt } from "../../engine/host/model.ts";
import { mapKeyOf } from "../../engine/input/text-key.ts";
import type { Thread } from "../../engine/trace/thread.ts";
import type { CacheRule } from "./cache-rules.ts";
import { formatToolDeclarations, type TokenCounter } from "./tokens.ts";

export type CacheablePrompt = Pick<Prompt, "agent" | "session" | "instructions" | "toolSpecs" | "thread">;

/** The prompts that began with one set of tools. */
interface ToolSetCacheBucket {
  byInstructions: Map<string, CacheEntry>;
  latestByAgent: Map<string, CacheEntry>;
}

interface CacheEntry {
  instructions: string;
  usedAtMs: number;
  threadBySession: Map<number, Thread>;
}

export class PromptCache {
  readonly #rule: CacheRule;
  readonly #counter: TokenCounter;
  readonly #buckets = new Map<string, ToolSetCacheBucket>();

  constructor(rule: CacheRule, counter: TokenCounter) {
    this.#rule = rule;
    this.#counter = counter;
  }

  /** How many of the prompt's `inputTokens` are read from the cache, and how many are written at a price. */
  look(
    prompt: CacheablePrompt,
    inputTokens: number,
    nowMs: number,
  ): { cachedTokens: number; cacheWriteTokens: number } {
    const { minTokens, stepTokens, billsWrites } = this.#rule;
    const known = this.#knownTokens(prompt, nowMs);
    const cachedTokens = known < minTokens ? 0 : known - (known % stepTokens);
    return { cachedTokens, cacheWriteTokens: billsWrites && inputTokens >= minTokens ? inputTokens - cachedTokens : 0 };
  }

  keep({ agent, session, instructions, toolSpecs, thread }: CacheablePrompt, nowMs: number): void {
    const tools = formatToolDeclarations(toolSpecs);
    const bucket = this.#buckets.get(tools) ?? { byInstructions: new Map(), latestByAgent: new Map() };
    const key = mapKeyOf(instructions);
    const threadBySession = this.#unexpired(bucket.byInstructions.get(key), nowMs)?.threadBySession ?? new Map();
    const entry = { instructions, usedAtMs: nowMs, threadBySession: threadBySession.set(session, thread) };
    bucket.byInstructions.set(key, entry);
    bucket.latestByAgent.set(agent, entry);
    this.#buckets.set(tools, bucket);
  }

  #knownTokens({ session, instructions, toolSpecs, thread }: CacheablePrompt, nowMs: number): number {
    const counter = this.#counter;
    const tools = formatToolDeclarations(toolSpecs);
    const bucket = this.#buckets.get(tools);
    const same = this.#unexpired(bucket?.byInstructions.get(mapKeyOf(instructions)), nowMs);
    if (same) {
      const shared = thread.rewind(same.threadBySession.get(session)?.sharedLength(thread) ?? 0);
      return counter.tools(tools) + counter.instructions(instructions) + counter.thread(shared);
    }
    const others = [...(bucket?.latestByAgent.values() ?? [])].filter((entry) => this.#unexpired(entry, nowMs));
    const { boundary } = this.#rule;
    if (others.length === 0 || boundary === "message") return 0;
    if (boundary === "block") return counter.tools(tools);
    const sharedLength = Math.max(...others.map((entry) => commonPrefixLength(entry.instructions, instructions)));
    return counter.tools(tools) + counter.text(instructions.slice(0, sharedLength));
  }

  #unexpired(entry: CacheEntry | undefined, nowMs: number): CacheEntry | undefined {
    return entry && nowMs - entry.usedAtMs <= this.#rule.lifetimeMs ? entry : undefined;
  }
}

function commonPrefixLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
