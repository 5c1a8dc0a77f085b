/** Does the slow part of a load before the scenario files are known, for the spare worker of `--watch`. */
import { loadWithNetworkGuard } from "../../../simulators/http/guarded-load.ts";
import { agent, call, script, scriptedModel, tool } from "../../index.ts";
import { executeJob } from "../../run/execute.ts";
import { prepareRun } from "../../run/run.ts";
import type { PackageImport } from "./file-use.ts";
import { installModuleHooks } from "./import-module.ts";
import { importPackage } from "./packages.ts";
import { outsideLoadAndRun } from "./shared-load.ts";
import { warmUpCompiler } from "./source-file.ts";

/** Any other package may act as it loads, as `dotenv/config` does, and so must load in its turn. */
const PRELOADABLE_PACKAGE_PATTERN =
  /(^|[\\/]node_modules[\\/])(offbook|ai|openai|msw|langchain|@(ai-sdk|anthropic-ai|langchain|livekit|mastra|openai)|@google[\\/]genai)([\\/](?!.*node_modules)|$)/;

export async function preloadPackages(packages: readonly PackageImport[]): Promise<void> {
  const load = async (): Promise<void> => {
    installModuleHooks();
    warmUpCompiler();
    for (const [id, isPath] of packages)
      if (PRELOADABLE_PACKAGE_PATTERN.test(id)) await outsideLoadAndRun(() => importPackage(id, isPath));
    await outsideLoadAndRun(() => runWarmUpScenario(packages.length > 0));
  };
  // The real load meets the same error, and reports it.
  await loadWithNetworkGuard({ configHosts: [], load, hostsOf: () => [], onRefusal() {} }).catch(() => {});
}

/** V8 compiles a function when it is first called, which is most of the time that a first run takes. */
async function runWarmUpScenario(hasFramework: boolean): Promise<void> {
  // A framework's requests go through `fetch`, and name a model, so they are counted and priced.
  if (hasFramework) await new Response("{}").json();
  const like = hasFramework ? "openai/gpt-4.1" : undefined;
  const sample = {
    name: "warm-up",
    agent: agent({
      name: "a",
      instructions: "Help.",
      tools: { find: tool({ description: "Find.", run: () => ({}) }) },
    }),
    caller: script(["Hello"]),
    model: scriptedModel({ a: [call("find"), "Found."] }, { like }),
    expect: { calls: ["find"], says: "Found" },
  };
  await executeJob(prepareRun(sample, {}, "The warm-up").job, {});
}
