/** Mastra's agents. Its tracing would tell the same, but only in an app that has set it up. */
import { wrapMethod } from "../../../world/replace.ts";
import type { PackageHook } from "./loaded-packages.ts";
import { agentOrigin, originStorage, type StoredOrigin } from "./origin-storage.ts";
import { noteToolCallNotRun, ToolRun } from "./tool-run.ts";

const RUN_METHODS = ["generate", "stream", "resumeGenerate", "resumeStream", "generateLegacy", "streamLegacy"];

interface ToolOptions {
  toolCallId?: string;
  suspend?: unknown;
}

interface Agent {
  name: string;
}

const agentsByOrigin = new WeakMap<StoredOrigin, Agent>();

/** Processors, such as those for moderation and structured output, run agents of their own inside another's run. */
function originOfRun(agent: Agent): StoredOrigin {
  const outer = agentsByOrigin.get(originStorage.getStore() ?? {}) ?? agent;
  const own = agentOrigin(() => ({ agent: agent.name }));
  const origin =
    outer === agent || own.within ? own : { ...own, within: { key: {}, owner: outer.name, cause: "processor" } };
  agentsByOrigin.set(origin, agent);
  return origin;
}

/** Mastra's wrappers of what a tool, or an agent or a workflow that is used as one, threw. Early releases return them. */
const isToolFailure = (value: unknown): value is Error =>
  value instanceof Error && /TOOL_EXECUTION_FAILED$/.test(Object(value).id);

const unwrapFailure = (error: unknown): unknown =>
  isToolFailure(error) && error.cause !== undefined ? unwrapFailure(error.cause) : error;

function watchTool(name: string, tool: object): void {
  wrapMethod(tool, "execute", async (_tool, [input, given], proceed) => {
    const options: ToolOptions = Object(given);
    const run = ToolRun.start({ name, callId: options.toolCallId, input });
    if (!run) return proceed();
    let isSuspended = false;
    if (typeof options.suspend === "function") {
      wrapMethod(options, "suspend", (_options, _args, suspend) => {
        isSuspended = true;
        return suspend();
      });
    }
    try {
      const output = await originStorage.run(run.origin, proceed);
      if (isSuspended) run.postpone();
      else if (isToolFailure(output)) run.threw(unwrapFailure(output));
      else if (name.startsWith("workflow-") && Object(output).error) run.failedWith(String(Object(output).error));
      else run.returned(output);
      return output;
    } catch (error) {
      if (isSuspended) run.postpone();
      else run.threw(unwrapFailure(error));
      throw error;
    }
  });
}

export const MASTRA_HOOK: PackageHook = {
  name: "@mastra/core",
  entry: "dist/agent/index",
  marker: Symbol.for("mastra.storage.runFenceContext"),
  install({ Agent: { prototype } }: { Agent: { prototype: object } }) {
    for (const method of RUN_METHODS.filter((each) => each in prototype)) {
      wrapMethod(prototype, method, (agent: Agent, [input, options], proceed) => {
        const { approved, reason = "Tool call was not approved by the user" } = Object(input);
        if (approved === false && method.startsWith("resume")) noteToolCallNotRun(Object(options).toolCallId, reason);
        return originStorage.run(originOfRun(agent), proceed);
      });
    }
    wrapMethod(prototype, "generateTitleFromUserMessage", ({ name }: Agent, _args, proceed) => {
      const within = { key: {}, owner: name, cause: "memory" };
      return originStorage.run({ within, describe: () => ({ fallbackAgent: "title" }) }, proceed);
    });
    // It builds new tools for each run, from every source: the agent's own, its sub-agents, workflows and toolsets.
    wrapMethod(prototype, "convertTools", async (_agent, _args, proceed) => {
      const tools = (await proceed()) as Record<string, { execute?: unknown }>;
      for (const [name, tool] of Object.entries(tools)) if (typeof tool?.execute === "function") watchTool(name, tool);
      return tools;
    });
  },
};
