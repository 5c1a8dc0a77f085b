/** Sends an app's own requests to its own provider: once each, within the limits, and with their prices. */
import {
  fetchProviderAnswer,
  type TimedModelResponse,
  type TimedProviderResponse,
} from "../../engine/adapters/app/provider-answer.ts";
import type { ModelRequest } from "../../engine/host/model.ts";
import type { WireRequest } from "../../engine/host/wire.ts";
import { realTimers } from "../../engine/world/real.ts";
import { pricingNameAt } from "../usage/pricing-name.ts";
import type { LiveCallCoordinator } from "./coordinator.ts";
import type { AppModelSettings } from "./options.ts";
import { type LiveCallLimits, permitRequestFor } from "./permit.ts";
import type { AttemptCharge, CallCost, CostEstimate } from "./spend-cap.ts";
import { refuseTruncatedAppPrompt } from "./truncated-prompt.ts";
import { estimateCost, preloadPricesAndTokenizer, reportedOrEstimatedUsage } from "./usage.ts";

export interface ProviderCallContext {
  options: AppModelSettings;
  coordinator: LiveCallCoordinator;
  limits: LiveCallLimits;
}

/** The statuses with which a provider refuses the request itself, as it would every time. */
const REFUSAL_STATUSES = [400, 404, 413, 422];
/** Gemini answers a bad key with 400, and Anthropic an empty account. */
const ACCOUNT_PROBLEM_PATTERN = /\bAPI[ _]key\b|credit balance/i;

/** Whether the same request may get another response later, so that this one is not for a tape. */
export const isTransientFailure = ({ error, http }: TimedModelResponse): boolean =>
  error !== undefined &&
  http !== undefined &&
  (http.isCut === true || !REFUSAL_STATUSES.includes(http.status) || ACCOUNT_PROBLEM_PATTERN.test(error));

/** `live` is set on the wall clock, where the app is given the body as it arrives. */
export function askAppProvider(
  request: ModelRequest,
  wire: WireRequest,
  access: ProviderCallContext,
  live?: { signal: AbortSignal },
): Promise<TimedProviderResponse> {
  const { options } = access;
  const name = wire.request.model;
  const priced = { name, like: options.like ?? pricingNameAt(wire.call.url.host, name), options };
  preloadPricesAndTokenizer(priced);
  const send = async (timeout: AbortSignal): Promise<ProviderCallOutcome> => {
    const signal = live ? AbortSignal.any([timeout, live.signal]) : timeout;
    const { response, tokens } = await fetchProviderAnswer(wire, signal, live && wire.onChunk);
    if (response.error !== undefined) return { response };
    refuseTruncatedAppPrompt(request, response, tokens?.inputTokens, name);
    const usage = reportedOrEstimatedUsage(priced, request, tokens ?? {}, response);
    return { response: { ...response, usage }, cost: { model: name, costUsd: usage.costUsd ?? null } };
  };
  return sendWithinLimits(wire.call.url.host, access, () => estimateCost(priced, request), send);
}

export interface ProviderCallOutcome {
  response: TimedProviderResponse;
  /** Set for a success. */
  cost?: CallCost;
}

export async function sendWithinLimits(
  host: string,
  { options, coordinator, limits }: ProviderCallContext,
  estimate: () => CostEstimate,
  send: (timeout: AbortSignal) => Promise<ProviderCallOutcome>,
): Promise<TimedProviderResponse> {
  const permit = await coordinator.acquire(permitRequestFor(host, options, limits, estimate));
  const timeout = new AbortController();
  const { timeoutMs } = options;
  const timer = realTimers.setTimeout(
    () => timeout.abort(new Error(`no whole answer within ${timeoutMs} ms`)),
    timeoutMs,
  );
  let charge: AttemptCharge = null;
  try {
    const { response, cost } = await send(timeout.signal);
    charge = cost ?? (response.http.status === 200 || timeout.signal.aborted ? "unreported" : null);
    return response;
  } finally {
    realTimers.clearTimeout(timer);
    await coordinator.release(permit, charge);
  }
}
