import { setTimeout as pause } from "node:timers/promises";
import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { ModelRequest } from "../../engine/host/model.ts";
import { realTimers } from "../../engine/world/real.ts";
import type { TapedResponse } from "../tapes/format.ts";
import { appCallSettings } from "./app-settings.ts";
import type { LiveCallCoordinator } from "./coordinator.ts";
import { type LiveCallLimits, permitRequestFor } from "./permit.ts";
import { toAiSdkCallOptions } from "./prompt.ts";
import { describeProviderError, mayBeBilled, retryDelayMs } from "./retry.ts";
import type { LiveModelSource, StreamingModelClient } from "./source.ts";
import type { AttemptCharge } from "./spend-cap.ts";
import { BrokenStreamError, readStream, type StreamedResponse } from "./stream.ts";
import { estimateCost, preloadPricesAndTokenizer, reportedOrEstimatedUsage } from "./usage.ts";

export async function callProvider(
  source: LiveModelSource,
  request: ModelRequest,
  coordinator: LiveCallCoordinator,
  limits: LiveCallLimits,
  signal?: AbortSignal,
): Promise<TapedResponse> {
  const { retries } = source.options;
  const permitRequest = permitRequestFor(source.account, source.options, limits, () => estimateCost(source, request));
  const client = await source.connect();
  preloadPricesAndTokenizer(source);
  // Node loads its HTTP client on first use, which is not the provider's time.
  void Response;
  const settings = request.wire ? appCallSettings(request.wire.request, source.sampling) : source.sampling;
  const options = { ...toAiSdkCallOptions(request, source.provider), ...settings } as LanguageModelV3CallOptions;

  for (let attempt = 1; ; attempt++) {
    const permit = await coordinator.acquire(permitRequest);
    let charge: AttemptCharge = null;
    const isWanted = !signal?.aborted;
    let pauseMs: number | undefined;
    try {
      const { answer, tokens } = await streamAnswer(client, source, options, signal);
      const usage = reportedOrEstimatedUsage(source, request, tokens, answer);
      charge = { model: source.name, costUsd: usage.costUsd ?? null };
      return { ...answer, usage };
    } catch (error) {
      if (isWanted && (signal?.aborted || mayBeBilled(error))) charge = "unreported";
      pauseMs = retryDelayMs(error, attempt, retries);
      if (pauseMs === undefined) {
        const times = attempt > 1 ? ` ${attempt} times` : "";
        throw new Error(
          `The provider of ${source.name} failed${times}: ${describeProviderError(error, await source.secrets())}`,
        );
      }
    } finally {
      await coordinator.release(permit, charge);
    }
    await pause(pauseMs, undefined, { signal });
  }
}

async function streamAnswer(
  client: StreamingModelClient,
  { provider, options: { timeoutMs } }: LiveModelSource,
  options: LanguageModelV3CallOptions,
  unwanted: AbortSignal | undefined,
): Promise<StreamedResponse> {
  unwanted?.throwIfAborted();
  const controller = new AbortController();
  const abortSignal = unwanted ? AbortSignal.any([unwanted, controller.signal]) : controller.signal;
  const read = async (): Promise<StreamedResponse> => {
    const startMs = realTimers.nowMs();
    const response = await client.doStream({ ...options, abortSignal });
    return readStream(response.stream, provider, startMs);
  };
  let timer: NodeJS.Timeout | undefined;
  // A race, since a client may ignore its abort signal.
  const late = new Promise<never>((_, reject) => {
    timer = realTimers.setTimeout(
      () => reject(new BrokenStreamError(`no whole answer within ${timeoutMs} ms`)),
      timeoutMs,
    );
  });
  try {
    return await Promise.race([read(), late]);
  } catch (error) {
    controller.abort();
    throw error;
  } finally {
    realTimers.clearTimeout(timer);
  }
}
