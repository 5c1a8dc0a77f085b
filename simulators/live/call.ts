import { setTimeout as pause } from "node:timers/promises";
import type { LanguageModelV3CallOptions, SharedV3Warning } from "@ai-sdk/provider";
import type { ModelRequest } from "../../engine/host/model.ts";
import { redact } from "../../engine/input/redact.ts";
import { warnOnce } from "../../engine/input/warn-once.ts";
import { realTimers } from "../../engine/world/real.ts";
import type { TapedResponse } from "../tapes/format.ts";
import { appCallSettings } from "./app-settings.ts";
import type { StreamingModelClient } from "./client.ts";
import type { LiveCallCoordinator } from "./coordinator.ts";
import { withoutInlineThinking } from "./inline-thinking.ts";
import { type LiveCallLimits, permitRequestFor } from "./permit.ts";
import { toAiSdkPrompt, toAiSdkTools } from "./prompt.ts";
import { PromptHash } from "./prompt-hash.ts";
import { describeProviderError } from "./provider-error.ts";
import { mayBeBilled, retryDelayMs } from "./retry.ts";
import type { LiveModelSource } from "./source.ts";
import type { AttemptCharge } from "./spend-cap.ts";
import { BrokenStreamError, readStream, type StreamedResponse } from "./stream.ts";
import { estimateCost, preloadPricesAndTokenizer, reportedOrEstimatedUsage } from "./usage.ts";
import { knownWorkaroundsOf, rememberWorkarounds, type Workarounds, workaroundFor } from "./workarounds.ts";

export async function callProvider(
  source: LiveModelSource,
  request: ModelRequest,
  coordinator: LiveCallCoordinator,
  limits: LiveCallLimits,
  signal?: AbortSignal,
): Promise<TapedResponse> {
  const { retries } = source.options;
  const permitRequest = permitRequestFor(source.account, source.options, limits, () => estimateCost(source, request));
  preloadPricesAndTokenizer(source);
  // Node loads its HTTP client on first use, which is not the provider's time.
  void Response;
  const workarounds = knownWorkaroundsOf(source);
  let firstRefusal: unknown;
  if (request.hasMovedSystemMessage)
    warnOnce(
      `${source.name} is sent the history's system messages at the top. With no liveModel(), they stay in place.`,
    );

  for (let attempt = 1; ; ) {
    const client = await source.connect(workarounds);
    const options = callOptionsOf(source, request, workarounds);
    const permit = await coordinator.acquire(permitRequest);
    let charge: AttemptCharge = null;
    const isWanted = !signal?.aborted;
    let pauseMs: number | undefined;
    try {
      const { answer, tokens, warnings } = await streamAnswer(client, source, options, signal);
      rememberWorkarounds(source, workarounds);
      for (const warning of warnings)
        warnOnce(redact(`${source.name}: ${describeWarning(warning)}`, await source.secrets()));
      const usage = reportedOrEstimatedUsage(source, request, tokens, answer);
      charge = { model: source.name, costUsd: usage.costUsd ?? null };
      // An app would get the tags from its own provider too, so it must deal with them itself.
      return { ...(request.wire ? answer : withoutInlineThinking(answer)), usage };
    } catch (error) {
      if (isWanted && (signal?.aborted || mayBeBilled(error))) charge = "unreported";
      const workaround = workaroundFor(error, workarounds);
      if (workaround) {
        workarounds.add(workaround);
        firstRefusal ??= error;
        continue;
      }
      pauseMs = retryDelayMs(error, attempt, retries);
      if (pauseMs === undefined) {
        const times = attempt > 1 ? ` ${attempt} times` : "";
        const secrets = await source.secrets();
        const [last, first] = [error, firstRefusal ?? error].map((each) => describeProviderError(each, secrets));
        const before = first === last ? "" : `\nThe request had been changed after this refusal: ${first}`;
        throw new Error(`The provider of ${source.name} failed${times}: ${last}${before}`);
      }
      attempt++;
    } finally {
      await coordinator.release(permit, charge);
    }
    await pause(pauseMs, undefined, { signal });
  }
}

function callOptionsOf(
  source: LiveModelSource,
  request: ModelRequest,
  workarounds: Workarounds,
): LanguageModelV3CallOptions {
  const settings = request.wire ? appCallSettings(request.wire.request, source) : source.sampling;
  const options = { ...toAiSdkTools(request), ...settings } as Omit<LanguageModelV3CallOptions, "prompt">;
  const prompt = toAiSdkPrompt(request, source.provider, options.tools, workarounds);
  if (!workarounds.has("omit-sampling")) return { ...options, prompt };
  warnOnce(`${source.name} refuses temperature and top-p, so they are not sent.`);
  return { ...options, prompt, temperature: undefined, topP: undefined };
}

function describeWarning(warning: SharedV3Warning): string {
  if ("message" in warning) return warning.message;
  const { feature, type, details } = warning;
  if (details?.includes(feature)) return details;
  return `${feature} is ${type === "unsupported" ? "not supported" : "emulated"}. ${details ?? ""}`.trim();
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
    return readStream(response.stream, provider, startMs, () => new PromptHash().of(options.prompt, options.tools));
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
