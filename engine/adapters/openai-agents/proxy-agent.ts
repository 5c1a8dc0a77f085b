/**
 * The SDK reads an agent's model, tools and handoffs from the agent itself, and users' agents are shared by many runs.
 * So each run is given proxies: views of the real agents, whose model, tools and handoffs go through the host.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import {
  type Agent,
  type FunctionTool,
  type Handoff,
  type Model,
  ModelBehaviorError,
  type StreamEvent,
  type Tool,
  ToolTimeoutError,
} from "@openai/agents";
import { ClassifiedToolError, errorKindOf } from "../../host/tool-error.ts";
import { errorMessageOf } from "../../input/errors.ts";
import type { ToolErrorKind } from "../../trace/events.ts";
import { copyAsJson, jsonValueToText } from "../../trace/json.ts";
import { parseWithJsonSchema, parseWithSdk } from "./arguments.ts";
import type { SdkRun } from "./sdk-run.ts";
import { captureSwallowedError, withCatchRecording } from "./swallowed-error.ts";

/** The async context: the current SDK run, and the cause to record for a sub-agent that starts in it. */
export const sdkRunStorage = new AsyncLocalStorage<{ run: SdkRun; cause: string }>();

/** Hooks are given proxies, and may pass one back to the SDK. */
const originalAgentsByProxy = new WeakMap<Agent, Agent>();

/** What the SDK tells a model of a tool that threw, unless the tool has an `errorFunction`. */
const TOOL_FAILED_MESSAGE = "An error occurred while running the tool. Please try again.";

const unreadableErrorMessage = (name: string): string =>
  `${name} threw, and its error cannot be read, so a bug cannot be told from a refusal. ` +
  "Where its invoke is wrapped, pass the third argument on unchanged.";

export function proxyAgent(given: Agent, run: SdkRun): Agent {
  const agent = originalAgentsByProxy.get(given) ?? given;
  run.agent = agent;
  const replaced: Partial<Agent> = {
    model: createSdkModel(agent, run),
    getAllTools: async (...args) => (await agent.getAllTools(...args)).map((tool) => watchTool(tool, run)),
    getEnabledHandoffs: async (context) =>
      (await agent.getEnabledHandoffs(context)).map((handoff) => watchHandoff(handoff, run)),
  };
  const proxy = new Proxy(Object.setPrototypeOf(replaced, agent) as Agent, {
    get(_, key) {
      if (Object.hasOwn(replaced, key)) return Reflect.get(replaced, key);
      const value: unknown = Reflect.get(agent, key);
      // Methods run on the real agent, where a subclass's private fields are.
      const isMethod = typeof value === "function" && key !== "constructor" && !Object.hasOwn(agent, key);
      return isMethod ? value.bind(agent) : value;
    },
  });
  originalAgentsByProxy.set(proxy, agent);
  return proxy;
}

function createSdkModel(agent: Agent, run: SdkRun): Model {
  return {
    getResponse: (request) => run.respond(agent, request),
    async *getStreamedResponse(request) {
      const { output, usage } = await run.respond(agent, request);
      yield { type: "response_started" };
      yield { type: "response_done", response: { id: "offbook", output, usage } } as StreamEvent;
    },
  };
}

function refuseStandIn(name: string, what: string, { context }: SdkRun): void {
  const { scope } = context.host;
  if (!scope.standInCalls.has(name)) return;
  void scope.abort("bench.adapter", `${name} is ${what}, so its stand-in cannot take effect. Remove it from tools.`);
}

function watchTool(tool: Tool, run: SdkRun): Tool {
  if (tool.type !== "function") {
    refuseStandIn(tool.name, "no function tool", run);
    return tool;
  }
  const invoke: FunctionTool["invoke"] = async (ctx, input, given) => {
    const { tools, host } = run.context;
    const details = given && withCatchRecording(given);
    const call = run.claim(details?.toolCall?.callId ?? "");
    const signal = tool.timeoutMs === undefined ? undefined : details?.signal;
    signal?.addEventListener("abort", () => {
      if (signal.reason instanceof ToolTimeoutError) tools.finish(call.id, { error: signal.reason.message });
    });
    // What the real tool gave the SDK, if that was a failure.
    let failure: (() => unknown) | undefined;
    const proceed = async (): Promise<unknown> => {
      const work = (): Promise<unknown> => tool.invoke(ctx, input, details);
      const { output, swallowed } = await sdkRunStorage
        .run({ run, cause: `tool ${call.name}` }, () => captureSwallowedError(work))
        .catch((error: unknown) => {
          failure = () => Promise.reject(error);
          throw new ClassifiedToolError(sdkErrorKindOf(error), errorMessageOf(error), { cause: error });
        });
      if (!swallowed) return output;
      if (swallowed === "unreadable") return host.scope.abort("bench.adapter", unreadableErrorMessage(call.name));
      failure = () => output;
      throw new ClassifiedToolError(sdkErrorKindOf(swallowed.error), jsonValueToText(copyAsJson(output)), {
        cause: swallowed.error,
      });
    };
    const { standInCalls } = host.scope;
    const bySdk = parseWithSdk(tool, input, details);
    const hasStandIn = standInCalls.has(call.name) || standInCalls.has("*");
    const parsed = bySdk ?? (hasStandIn ? parseWithJsonSchema(tool, input) : { success: true, value: undefined });
    // Only the SDK's own verdict is sure to keep the real tool from running.
    const running = parsed.success
      ? tools.run(call, run.stack, ctx, proceed, parsed.value)
      : tools.record(call, run.stack, bySdk ? proceed : () => Promise.reject(parsed.error));
    return running.catch(() => (failure ? failure() : TOOL_FAILED_MESSAGE));
  };
  return { ...tool, invoke };
}

/** The SDK's own errors for arguments and results that a schema refuses, and otherwise the kind of any tool's. */
function sdkErrorKindOf(error: unknown): ToolErrorKind | undefined {
  const type = (error as object | undefined)?.constructor?.name;
  if (type === "InvalidToolInputError") return "invalid-input";
  return type === "InvalidToolOutputError" ? "bug" : errorKindOf(error);
}

function watchHandoff(handoff: Handoff, run: SdkRun): Handoff {
  const { stack, context } = run;
  const { toolName } = handoff;
  refuseStandIn(toolName, "a handoff", run);
  return handoff.clone({
    async onInvokeHandoff(ctx, input) {
      const call = run.claimHandoff(toolName);
      context.tools.begin(call, stack);
      try {
        const to = await handoff.onInvokeHandoff(ctx, input);
        context.tools.finish(call.id, {});
        await run.speech;
        if (context.life.reason === undefined) stack.handoff(to.name, `tool ${toolName}`);
        return proxyAgent(to, run);
      } catch (error) {
        const outcome = context.tools.outcomeOfError(call.id, error);
        context.tools.finish(
          call.id,
          error instanceof ModelBehaviorError ? { ...outcome, errorKind: "invalid-input" } : outcome,
        );
        throw error;
      }
    },
  });
}
