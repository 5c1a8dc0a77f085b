/** Where a live model's answers come from: an AI SDK model, or an OpenAI-compatible URL. */
import { z } from "zod";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { pricingNameAt } from "../usage/pricing-name.ts";
import { COMPATIBLE_PROVIDER_NAME, type StreamingModelClient } from "./client.ts";
import { type Endpoint, endpointSchema, type LiveOptions, liveOptionsSchema, samplingSchema } from "./options.ts";
import type { Workarounds } from "./workarounds.ts";

/** Loose enough to take both specs, from any version of their package. */
export interface LanguageModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
}

export interface LiveModelSource {
  /** Names it on tapes and in errors. It holds no address, so a tape outlives a server's port. */
  readonly name: string;
  /** Names it in the price list. */
  readonly like: string;
  /** Whose reasoning items and metadata it understands. */
  readonly provider: string;
  /** Whose limits it shares: a host, or an AI SDK provider. */
  readonly account: string;
  /** Where its requests go. A model object does not say. */
  readonly address?: { url: URL; headers: [string, string][] };
  readonly options: z.output<typeof liveOptionsSchema>;
  readonly sampling: z.output<typeof samplingSchema>;
  connect(workarounds: Workarounds): Promise<StreamingModelClient>;
  /** The credentials that its requests carry, as far as they can be known. */
  secrets(): Promise<string[]>;
}

const ERROR_MESSAGE_SUBJECT = "A live model";

export function createLiveModelSource(given: LanguageModel | Endpoint, options: LiveOptions): LiveModelSource {
  if (typeof given !== "object" || given === null) {
    throw new InputError(
      `${ERROR_MESSAGE_SUBJECT} needs an AI SDK model, such as openai("gpt-4.1"), or { baseURL, model }.`,
    );
  }
  return "specificationVersion" in given
    ? sourceFromAiSdkModel(given, options)
    : sourceFromEndpoint({ ...given, ...options });
}

function sourceFromAiSdkModel(model: LanguageModel, given: LiveOptions): LiveModelSource {
  const { specificationVersion: version, provider, modelId } = model;
  if (version !== "v3" && version !== "v4") {
    throw new InputError(`${ERROR_MESSAGE_SUBJECT} takes AI SDK specs v3 and v4, and ${modelId} has ${version}.`);
  }
  if (typeof model.doStream !== "function") throw new InputError(`${modelId} is not a language model.`);
  const options = parseInput(liveOptionsSchema, given, ERROR_MESSAGE_SUBJECT);
  const account = provider.split(".")[0] as string;
  return {
    name: `${account}/${modelId}`,
    like: options.like ?? `${account}/${modelId}`,
    provider,
    account,
    options,
    sampling: samplingSchema.parse(options),
    connect: async () => model as unknown as StreamingModelClient,
    async secrets() {
      // No part of the spec, but the AI SDK's own providers keep their headers here. It throws if there is no key.
      const { headers } = (model as { config?: { headers?: unknown } }).config ?? {};
      const found = await (async () => (typeof headers === "function" ? headers() : headers))().catch(() => ({}));
      return Object.values(z.record(z.string(), z.coerce.string()).catch({}).parse(found));
    },
  };
}

function sourceFromEndpoint(given: Endpoint): LiveModelSource {
  const {
    baseURL,
    model,
    apiKey: stated,
    apiKeyEnv,
    headers,
    ...options
  } = parseInput(endpointSchema, given, ERROR_MESSAGE_SUBJECT);
  const apiKey = stated ?? (apiKeyEnv && process.env[apiKeyEnv]?.trim());
  const { origin, host, pathname, searchParams } = new URL(baseURL);
  const queryParams = Object.fromEntries(searchParams);
  const server = { baseURL: origin + pathname, queryParams, apiKey, headers };
  return {
    name: model,
    // A getter, so that a replay does not load the price list.
    get like() {
      return options.like ?? pricingNameAt(host, model);
    },
    // One URL may route to many vendors, and none of them can read another's reasoning.
    provider: `${COMPATIBLE_PROVIDER_NAME}.${model.includes("/") ? model.split("/")[0] : "chat"}`,
    account: host,
    address: { url: new URL(baseURL), headers: Object.entries(headers ?? {}) },
    options,
    sampling: samplingSchema.parse(options),
    connect: async (workarounds) =>
      workarounds.has("responses-api")
        ? (await import("./responses-client.ts")).createResponsesClient(server, model)
        : (await import("./chat-completions-client.ts")).createChatCompletionsClient(server, model, workarounds),
    secrets: async () => [apiKey ?? "", ...Object.values(headers ?? {}), ...Object.values(queryParams)],
  };
}
