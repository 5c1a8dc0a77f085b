/** Records how the function tools of the OpenAI Agents SDK end. */

import type * as Sdk from "@openai/agents";
import { ClassifiedToolError, errorKindOf } from "../../../host/tool-error.ts";
import { toolOutcomeFromOutput } from "../../../host/tool-log.ts";
import { errorMessageOf } from "../../../input/errors.ts";
import type { ToolErrorKind } from "../../../trace/events.ts";
import { jsonValueToText } from "../../../trace/json.ts";
import { createPrivateField } from "../../../world/private-field.ts";
import { wrapMethod } from "../../../world/replace.ts";
import type { AppCall } from "../app-call.ts";
import type { HookedConversation } from "../current-conversation.ts";
import { currentCaughtError, recordCatchesOnRead } from "./openai-agents-caught-error.ts";
import { pausedResultsByCall, type SdkRun } from "./openai-agents-run.ts";
import type { EnclosingToolOrGuardrail } from "./origin.ts";
import { originStorage, type StoredOrigin } from "./origin-storage.ts";

type Invoke = Sdk.FunctionTool["invoke"];

export interface ToolInvocation {
  readonly tool: Sdk.FunctionTool;
  readonly call: AppCall;
  readonly agent: string;
  readonly context: Sdk.RunContext;
  readonly input: string;
}

/** `proceed` runs the real tool, and rejects if that failed, even where the SDK has swallowed the error. */
export type ToolInterceptor = (invocation: ToolInvocation, proceed: () => Promise<unknown>) => Promise<unknown>;

export const toolInterceptors = createPrivateField<HookedConversation, ToolInterceptor>();

/** What the SDK marks the span with. A tool may also mark it, and still succeed. */
const SWALLOWED_ERROR_MESSAGE = "Error running tool (non-fatal)";
/** What the SDK tells a model of a tool that threw, unless the tool has an `errorFunction`. */
const TOOL_FAILED_MESSAGE = "An error occurred while running the tool. Please try again.";
const NOOP_SPAN_ID = "no-op";

const unreadableErrorMessage = (name: string): string =>
  `${name} threw, and its error cannot be read, so a bug cannot be told from a refusal. ` +
  "Where its invoke is wrapped, pass the third argument on unchanged.";

const textOf = (output: unknown): string => jsonValueToText(toolOutcomeFromOutput(output).output);
const alphanumericsOf = (name: unknown): string => String(name).replace(/[\W_]/g, "");

/** The SDK's own errors for arguments and results that a schema refuses, and otherwise the kind of any tool's. */
function sdkErrorKindOf(error: unknown): ToolErrorKind | undefined {
  const type = (error as object | undefined)?.constructor?.name;
  if (type === "InvalidToolInputError") return "invalid-input";
  return type === "InvalidToolOutputError" ? "bug" : errorKindOf(error);
}

/** One invocation of a tool. It is the origin of all that the tool does. */
class SdkToolRun implements StoredOrigin {
  readonly within: EnclosingToolOrGuardrail;
  readonly name: string;
  /** "unreadable" is for a tool that threw and was not given its call's details. */
  swallowed: { error: unknown } | "unreadable" | undefined;
  readonly #run: SdkRun;
  readonly #call: AppCall;
  /** Gives the SDK what the real tool gave, if that was a failure. */
  #replayFailure: (() => unknown) | undefined;

  constructor(run: SdkRun, call: AppCall) {
    this.#run = run;
    this.#call = call;
    this.name = call.facts.call.name;
    this.within = { key: call, tool: { name: this.name } };
  }

  async invoke(tool: Sdk.FunctionTool, ...[context, input, details]: Parameters<Invoke>): Promise<unknown> {
    const call = this.#call;
    const { sdk, conversation } = this.#run;
    call.noteStarted();
    if (details) recordCatchesOnRead(details);
    const signal = tool.timeoutMs === undefined ? undefined : details?.signal;
    signal?.addEventListener(
      "abort",
      () => signal.reason instanceof sdk.ToolTimeoutError && call.noteThrown(signal.reason),
    );
    const proceed = (): Promise<unknown> => this.#runRealTool(() => tool.invoke(context, input, details));
    try {
      const intercept = toolInterceptors.get(conversation);
      const output = await (intercept
        ? intercept({ tool, call, agent: this.#run.agent, context, input }, proceed)
        : proceed());
      if (isPausedAgentTool(call)) call.notePostponed();
      else call.noteReturned(textOf(output));
      return output;
    } catch (error) {
      call.noteThrown(error);
      return this.#replayFailure ? this.#replayFailure() : TOOL_FAILED_MESSAGE;
    }
  }

  async #runRealTool(invoke: () => Promise<unknown>): Promise<unknown> {
    const { sdk, conversation } = this.#run;
    let output: unknown;
    try {
      // With tracing off, the tool has no span of its own for the SDK to mark.
      const hasSpan = (sdk.getCurrentSpan()?.spanId ?? NOOP_SPAN_ID) !== NOOP_SPAN_ID;
      output = await (hasSpan || !sdk.getCurrentTrace()
        ? invoke()
        : sdk.withCustomSpan(invoke, { data: { name: "tool" } }));
    } catch (error) {
      this.#replayFailure = () => Promise.reject(error);
      const isAborted = conversation.context.life.reason !== undefined && Object(error).name === "AbortError";
      throw new ClassifiedToolError(isAborted ? "cancelled" : sdkErrorKindOf(error), errorMessageOf(error), {
        cause: error,
      });
    }
    const { swallowed } = this;
    if (!swallowed) return output;
    if (swallowed === "unreadable")
      return conversation.context.host.scope.abort("bench.adapter", unreadableErrorMessage(this.name));
    this.#replayFailure = () => output;
    throw new ClassifiedToolError(sdkErrorKindOf(swallowed.error), textOf(output), { cause: swallowed.error });
  }
}

/** `asTool` returns when its agent waits for an approval, and is invoked again after that. */
export const isPausedAgentTool = (call: AppCall): boolean =>
  pausedResultsByCall.get(call)?.agentToolInvocation !== undefined;

function currentToolRun(): SdkToolRun | undefined {
  const stored = originStorage.getStore();
  return stored instanceof SdkToolRun ? stored : undefined;
}

let restoreInvoke: (() => void) | undefined;

/**
 * The SDK announces a tool and invokes it with no `await` between, unless a guardrail has refused the call. It knows a
 * tool and its `invoke` by identity, so `invoke` is replaced only for that moment, and only in that async context.
 */
export function watchNextInvoke(
  run: SdkRun,
  tool: Sdk.FunctionTool,
  { name, callId }: Sdk.protocol.FunctionCallItem,
): void {
  restoreInvoke?.();
  const call = run.claim(name, callId);
  if (!call) return;
  const toolRun = new SdkToolRun(run, call);
  const { invoke } = tool;
  const descriptor = Object.getOwnPropertyDescriptor(tool, "invoke");
  const restore = (): void => {
    if (restoreInvoke !== restore) return;
    restoreInvoke = undefined;
    if (descriptor) Object.defineProperty(tool, "invoke", descriptor);
    else Reflect.deleteProperty(tool, "invoke");
  };
  const watched: Invoke = (...args) => {
    restore();
    return toolRun.invoke(tool, ...args);
  };
  Object.defineProperty(tool, "invoke", {
    get: () => (currentToolRun() === toolRun ? watched : invoke),
    configurable: true,
  });
  restoreInvoke = restore;
  void Promise.resolve().then(restore);
  originStorage.enterWith(toolRun);
}

export function hookSwallowedErrors(sdk: typeof Sdk): void {
  for (const { prototype } of [sdk.Span, sdk.NoopSpan]) {
    // The SDK's handler calls this before its first `await`.
    wrapMethod(prototype, "setError", (_span, [error], proceed) => {
      const toolRun = Object(error).message === SWALLOWED_ERROR_MESSAGE ? currentToolRun() : undefined;
      if (toolRun) toolRun.swallowed = currentCaughtError() ?? "unreadable";
      return proceed();
    });
  }
  // The SDK drops an MCP result's `isError`, and gives the model its content like any other.
  for (const { prototype } of [sdk.MCPServerStdio, sdk.MCPServerStreamableHttp, sdk.MCPServerSSE]) {
    if (!("callToolResult" in prototype)) continue;
    wrapMethod(prototype, "callToolResult", async (_server, [name], proceed) => {
      const toolRun = currentToolRun();
      const result = await proceed();
      const isOwnResult = toolRun && alphanumericsOf(toolRun.name).endsWith(alphanumericsOf(name));
      if (isOwnResult && Object(result).isError === true) toolRun.swallowed = { error: undefined };
      return result;
    });
  }
}
