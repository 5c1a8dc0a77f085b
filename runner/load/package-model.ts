/** A live model from a vendor's AI SDK package, as a data file or the command line names it. */
import { resolve } from "node:path";
import { z } from "zod";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { type LiveModel, liveModel } from "../../simulators/live/live-model.ts";
import { endpointSchema } from "../../simulators/live/options.ts";
import type { LanguageModel } from "../../simulators/live/source.ts";
import { sourceFileAt } from "./modules/source-file.ts";

export const packageModelSchema = endpointSchema.partial({ baseURL: true }).extend({
  package: z
    .string()
    .regex(/^(@\w[\w.-]*\/)?\w[\w.-]*(\/\w[\w.-]*)*$/, "Expected a package's name, such as @ai-sdk/anthropic"),
});

/** Every provider package exports its factory under a name such as `createAnthropic`. */
const FACTORY_NAME_PATTERN = /^create[A-Z]/;

/** The package is found as an import in `folder` would find it. */
export async function loadPackageModel(given: unknown, folder = "."): Promise<LiveModel> {
  const {
    package: name,
    model,
    baseURL,
    apiKey,
    apiKeyEnv,
    headers,
    ...options
  } = parseInput(packageModelSchema, given, "A live model");
  const exports: Record<string, unknown> = await import(resolvePackage(name, folder));
  // With no key named, the package reads its own variable.
  const settings = { baseURL, headers, apiKey: apiKey ?? (apiKeyEnv && (process.env[apiKeyEnv]?.trim() ?? "")) };
  for (const [key, create] of Object.entries(exports)) {
    const provider = FACTORY_NAME_PATTERN.test(key) && typeof create === "function" ? create(settings) : undefined;
    if (typeof provider?.languageModel === "function")
      return liveModel(provider.languageModel(model) as LanguageModel, options);
  }
  throw new InputError(`${name} is not an AI SDK provider package: it exports no factory such as createAnthropic.`, [
    "package",
  ]);
}

function resolvePackage(name: string, folder: string): string {
  try {
    return sourceFileAt(resolve(folder, "package-model.js")).resolveUrl(name);
  } catch {
    throw new InputError(
      `The package ${name} is not installed. Install it in your project, as with npm install --save-dev.`,
      ["package"],
    );
  }
}
