/** The OpenAI Agents SDK, through its public classes. Outside a conversation, only the export of traces is changed. */
import type * as Sdk from "@openai/agents";
import { wrapMethod } from "../../../world/replace.ts";
import { conversationStorage } from "../current-conversation.ts";
import type { PackageHook } from "./loaded-packages.ts";
import { currentSdkRun, SdkRun } from "./openai-agents-run.ts";
import { hookSwallowedErrors, watchNextInvoke } from "./openai-agents-tool.ts";
import { originStorage } from "./origin-storage.ts";

const SDK_MARKER = Symbol.for("openai.agents.core.traceProvider");
const hookedRunnerClasses = new WeakSet<object>();

function withStepCapReport(run: SdkRun, options: Sdk.NonStreamRunOptions<unknown> | undefined): typeof options {
  const handlers = options?.errorHandlers;
  const maxTurns: NonNullable<typeof handlers>["maxTurns"] = (details) => {
    run.session?.stack.reportStepCap(details.runData.rawResponses.length);
    return (handlers?.maxTurns ?? handlers?.default)?.(details);
  };
  return { ...options, errorHandlers: { ...handlers, maxTurns } };
}

/** Every `run()`, `asTool` and `Runner` goes through `Runner.prototype.run`. */
function hookRuns(sdk: typeof Sdk): void {
  wrapMethod(sdk.Runner.prototype, "run", async (runner: Sdk.Runner, args, proceed) => {
    const conversation = conversationStorage.getStore();
    if (!conversation) return proceed();
    const run = new SdkRun(sdk, conversation, runner, args[0] as Sdk.Agent, args[1]);
    args[2] = withStepCapReport(run, args[2] as never);
    const result = (await originStorage.run(run, proceed as () => Promise<unknown>).catch((error: unknown) => {
      run.fail(error);
      throw error;
    })) as Sdk.RunResult<unknown, never> | Sdk.StreamedRunResult<unknown, never>;
    if ("completed" in result) result.completed.then(() => run.end(result), run.fail);
    else run.end(result);
    return result;
  });
  wrapMethod(sdk.Runner.prototype, "emit", (_runner, [event, _context, _agent, tool, details], proceed) => {
    const run = event === "agent_tool_start" ? currentSdkRun() : undefined;
    if (run && Object(tool).type === "function")
      watchNextInvoke(run, tool as Sdk.FunctionTool, Object(details).toolCall);
    return proceed();
  });
}

function hookAgents({ Agent }: typeof Sdk): void {
  wrapMethod(Agent.prototype, "getEnabledHandoffs", (_agent, _args, proceed) => {
    const run = currentSdkRun();
    const handoffs = proceed() as Promise<Sdk.Handoff[]>;
    return run ? handoffs.then((all) => all.map((handoff) => run.watchHandoff(handoff))) : handoffs;
  });
  // `watchNextInvoke` cannot work on a frozen tool.
  wrapMethod(Agent.prototype, "getAllTools", (_agent, _args, proceed) => {
    const tools = proceed() as Promise<Sdk.Tool[]>;
    return currentSdkRun()
      ? tools.then((all) => all.map((tool) => (Object.isSealed(tool) ? { ...tool } : tool)))
      : tools;
  });
}

export const OPENAI_AGENTS_HOOK: PackageHook = {
  name: "@openai/agents-core",
  entry: "dist/index",
  marker: SDK_MARKER,
  install(sdk: typeof Sdk) {
    if (hookedRunnerClasses.has(sdk.Runner)) return;
    hookedRunnerClasses.add(sdk.Runner);
    hookRuns(sdk);
    hookAgents(sdk);
    hookSwallowedErrors(sdk);
  },
};

/** Every timer, flush and exit hook sends through this one method. The app's own trace processors still get their spans. */
export const OPENAI_TRACE_EXPORT_HOOK: PackageHook = {
  name: "@openai/agents-openai",
  entry: "dist/index",
  marker: SDK_MARKER,
  install({ OpenAITracingExporter }: typeof Sdk) {
    OpenAITracingExporter.prototype.export = async () => {};
  },
};
