import type { TraceEvent, Usage } from "./events.ts";

/** The sum over some model calls. A figure is null if it is unknown for any of them: unknown is never zero. */
export interface Spend {
  calls: number;
  inputTokens: number | null;
  cachedTokens: number | null;
  outputTokens: number | null;
  /** The largest single prompt. */
  peakTokens: number | null;
  costUsd: number | null;
  uncachedCostUsd: number | null;
  /** Whether any of the token counts is the bench's own. */
  estimated: boolean;
}

export interface Spending {
  agents: Record<string, Spend>;
  /** The simulated caller's and the judge's. */
  bench: Record<string, Spend>;
}

const addOrNull = (a: number | null, b: number | null): number | null => (a === null || b === null ? null : a + b);

export const NO_SPEND: Spend = {
  calls: 0,
  inputTokens: 0,
  cachedTokens: 0,
  outputTokens: 0,
  peakTokens: 0,
  costUsd: 0,
  uncachedCostUsd: 0,
  estimated: false,
};

export function addSpend(a: Spend, b: Spend): Spend {
  return {
    calls: a.calls + b.calls,
    inputTokens: addOrNull(a.inputTokens, b.inputTokens),
    cachedTokens: addOrNull(a.cachedTokens, b.cachedTokens),
    outputTokens: addOrNull(a.outputTokens, b.outputTokens),
    peakTokens: a.peakTokens === null || b.peakTokens === null ? null : Math.max(a.peakTokens, b.peakTokens),
    costUsd: addOrNull(a.costUsd, b.costUsd),
    uncachedCostUsd: addOrNull(a.uncachedCostUsd, b.uncachedCostUsd),
    estimated: a.estimated || b.estimated,
  };
}

export function totalSpend(byName: Record<string, Spend>): Spend {
  return Object.values(byName).reduce(addSpend, NO_SPEND);
}

function spendFromUsage(usage: Usage | undefined): Spend {
  return {
    calls: 1,
    inputTokens: usage?.inputTokens ?? null,
    cachedTokens: usage?.cachedTokens ?? null,
    outputTokens: usage?.outputTokens ?? null,
    peakTokens: usage?.inputTokens ?? null,
    costUsd: usage?.costUsd ?? null,
    uncachedCostUsd: usage?.uncachedCostUsd ?? null,
    estimated: usage?.source === "estimated",
  };
}

/**
 * A request that failed or was cancelled counts only if its usage is known. A `provider_call` adds only its cost, where
 * that is known, to the active agent's.
 */
export function spendingFromEvents(events: readonly TraceEvent[]): Spending {
  const askedModels = new Map<number, string>();
  const agents = new Map<string, Spend>();
  const bench = new Map<string, Spend>();
  const add = (totals: Map<string, Spend>, name: string, usage: Usage | undefined): void => {
    totals.set(name, addSpend(totals.get(name) ?? NO_SPEND, spendFromUsage(usage)));
  };
  let active = "";
  for (const event of events) {
    if (event.type === "model_request") askedModels.set(event.id, event.agent);
    else if (event.type === "transition") active = event.to ?? active;
    else if (event.type === "provider_call" && event.usage?.costUsd !== undefined) {
      const { costUsd } = event.usage;
      agents.set(active, addSpend(agents.get(active) ?? NO_SPEND, { ...NO_SPEND, costUsd, uncachedCostUsd: costUsd }));
    } else if (event.type === "bench_usage") add(bench, event.by, event.usage);
    else if (event.type === "model_response" && (event.usage || (!event.cancelled && event.error === undefined))) {
      add(agents, askedModels.get(event.id) ?? "", event.usage);
    }
  }
  return { agents: Object.fromEntries(agents), bench: Object.fromEntries(bench) };
}

export function withJudgeSpend({ agents, bench }: Spending, usages: readonly Usage[]): Spending {
  return {
    agents,
    bench: usages.length === 0 ? bench : { ...bench, judge: usages.map(spendFromUsage).reduce(addSpend) },
  };
}
