/** Sends an app's request that asks for no answer, such as one for embeddings, to the app's own provider. */
import { isUtf8 } from "node:buffer";
import type { TimedHttpResponse, TimedProviderResponse } from "../../engine/adapters/app/provider-answer.ts";
import {
  describeHttpFailure,
  type ProviderRequest,
  sendToProvider,
} from "../../engine/adapters/app/provider-request.ts";
import { openAiUsageSchema } from "../../engine/formats/openai-usage.ts";
import type { Usage } from "../../engine/trace/events.ts";
import { parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import { pricingNameAt } from "../usage/pricing-name.ts";
import { type ProviderCallContext, type ProviderCallOutcome, sendWithinLimits } from "./app-provider.ts";
import { priceReportedUsage } from "./usage.ts";

/** Providers bill for these. Files, conversations, moderations and token counts are free. */
const BILLED_PATH_PATTERN = /embed|\/(audio|images|videos)\b|\/(completions|rerank|compact)$|:predict/i;

export function sendNonChatProviderRequest(
  request: ProviderRequest,
  model: string,
  access: ProviderCallContext,
): Promise<TimedProviderResponse> {
  const { url, method } = request;
  const name = model || `${method} ${url.pathname.split("/").at(-1)}`;
  const send = async (timeout: AbortSignal): Promise<ProviderCallOutcome> => {
    const pieces: Uint8Array[] = [];
    const received = await sendToProvider(request, timeout, (bytes) => pieces.push(bytes));
    const { status, headers, latencyMs, connectionError } = received;
    const bytes = Buffer.concat(pieces);
    const isText = isUtf8(bytes) && !/^(audio|image|video)\//.test(headers["content-type"] ?? "");
    const text = bytes.toString(isText ? "utf8" : "base64");
    const http: TimedHttpResponse = {
      status,
      headers,
      chunks: [[latencyMs, text]],
      isBase64: isText ? undefined : true,
      isCut: connectionError === undefined ? undefined : true,
    };
    const error = describeHttpFailure(received, isText ? text : "", request);
    if (error !== undefined) return { response: { latencyMs, http, error } };
    const { free } = access.options;
    const isBilled = method === "POST" && BILLED_PATH_PATTERN.test(url.pathname);
    const reported = isBilled && isText ? reportedUsageOf(text, pricingNameAt(url.host, model)) : undefined;
    const usage = reported && free ? { ...reported, costUsd: 0, uncachedCostUsd: 0 } : reported;
    const costUsd = isBilled && !free ? (usage?.costUsd ?? null) : 0;
    return { response: { latencyMs, http, usage }, cost: { model: name, costUsd } };
  };
  return sendWithinLimits(url.host, access, () => ({ model: name, usualUsd: 0, highUsd: 0 }), send);
}

function reportedUsageOf(body: string, model: string): Usage | undefined {
  const counts = openAiUsageSchema.parse(Object(parseToolArgumentsOrText(body)).usage);
  return counts?.inputTokens ? priceReportedUsage(model, counts) : undefined;
}
