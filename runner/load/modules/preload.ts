/** Does the slow part of a load before the scenario files are known, for the spare worker of `--watch`. */
import { loadWithNetworkGuard } from "../../../simulators/http/guarded-load.ts";
import { loadPriceList } from "../../../simulators/usage/prices.ts";
import { TokenCounter } from "../../../simulators/usage/tokens.ts";
import type { PackageImport } from "./file-use.ts";
import { installModuleHooks } from "./import-module.ts";
import { importPackage } from "./packages.ts";
import { outsideLoadAndRun } from "./shared-load.ts";
import { loadCompiler } from "./source-file.ts";

/** Any other package may act as it loads, as `dotenv/config` does, and so must load in its turn. */
const PRELOADABLE_PACKAGE_PATTERN =
  /(^|[\\/]node_modules[\\/])(offbook|ai|openai|msw|langchain|@(ai-sdk|anthropic-ai|langchain|livekit|mastra|openai)|@google[\\/]genai)([\\/](?!.*node_modules)|$)/;

export async function preloadPackages(packages: readonly PackageImport[]): Promise<void> {
  const load = async (): Promise<void> => {
    installModuleHooks();
    loadCompiler();
    for (const [id, isPath] of packages)
      if (PRELOADABLE_PACKAGE_PATTERN.test(id)) await outsideLoadAndRun(() => importPackage(id, isPath));
    // A framework's requests name a model, so they are counted and priced.
    if (packages.length > 0) outsideLoadAndRun(() => [loadPriceList(), new TokenCounter("o200k_base").text("a")]);
  };
  // The real load meets the same error, and reports it.
  await loadWithNetworkGuard({ configHosts: [], load, hostsOf: () => [], onRefusal() {} }).catch(() => {});
}
