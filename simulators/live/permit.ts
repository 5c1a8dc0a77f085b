import { type PermitRequest, permitHolderId } from "./coordinator.ts";
import type { LiveModelSource } from "./source.ts";
import type { CostEstimate } from "./spend-cap.ts";

const DEFAULT_CONCURRENCY = 8;
const PERMIT_LEASE_MARGIN_MS = 30_000;

/** Set for a whole command. They outrank a model's concurrency, and the lower of two caps holds. */
export interface LiveCallLimits {
  concurrency?: number;
  maxCostUsd?: number;
}

/** `estimate` is called only under a spend cap. */
export function permitRequestFor(
  account: string,
  own: Pick<LiveModelSource["options"], "timeoutMs" | "requestsPerMinute" | keyof LiveCallLimits>,
  limits: LiveCallLimits,
  estimate: () => CostEstimate,
): PermitRequest {
  const caps = [limits.maxCostUsd, own.maxCostUsd].filter((cap) => cap !== undefined);
  return {
    provider: account,
    concurrency: limits.concurrency ?? own.concurrency ?? DEFAULT_CONCURRENCY,
    requestsPerMinute: own.requestsPerMinute,
    maxCostUsd: caps.length > 0 ? Math.min(...caps) : undefined,
    estimate: caps.length > 0 ? estimate() : undefined,
    holder: permitHolderId(process.pid),
    leaseMs: own.timeoutMs + PERMIT_LEASE_MARGIN_MS,
  };
}
