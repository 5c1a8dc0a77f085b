/** The AI SDK 6 and 7, through a global telemetry integration. */
import { createPrivateField } from "../../../world/private-field.ts";
import { agentOrigin, originStorage, type StoredOrigin } from "./origin-storage.ts";
import { noteToolCallNotRun, ToolRun } from "./tool-run.ts";

interface ToolEvent {
  toolCall: { toolCallId: string; toolName: string; input: unknown };
}

type EventWithExecute<Event> = Event & { execute(): unknown };

/** The SDK gives the same `toolCall` to the start and the end of a run. */
const runsByToolCall = createPrivateField<object, ToolRun>();

function startToolRun({ toolCall }: ToolEvent): ToolRun | undefined {
  const run = ToolRun.start({ name: toolCall.toolName, callId: toolCall.toolCallId, input: toolCall.input });
  if (run) runsByToolCall.set(toolCall, run);
  return run;
}

const functionOrigins = new WeakSet<StoredOrigin>();

/** A call with no `functionId` has the name of what it runs in, such as a graph's node, unless that is another call. */
function originOfFunction(functionId: string | undefined): StoredOrigin | undefined {
  if (!functionId && !functionOrigins.has(originStorage.getStore() ?? {})) return undefined;
  const origin = agentOrigin(() => ({ fallbackAgent: functionId }));
  functionOrigins.add(origin);
  return origin;
}

interface StepEvent {
  functionId?: string;
  /** Unset in version 6. */
  aiVersion?: string;
  messages?: { role: string; content: { toolCallId?: string; output?: { type: string; reason?: string } }[] }[];
}

/** A provider is sent only the reason, which reads like any result. */
function noteDeniedCalls({ messages = [] }: StepEvent): void {
  for (const { toolCallId, output } of messages.flatMap(({ role, content }) => (role === "tool" ? content : []))) {
    if (output?.type === "execution-denied")
      noteToolCallNotRun(toolCallId, output.reason ?? "Tool call execution denied.");
  }
}

function enterFunctionOrigin({ functionId, aiVersion }: StepEvent): void {
  const origin = aiVersion ? undefined : originOfFunction(functionId);
  if (origin) originStorage.enterWith(origin);
}

/**
 * Version 6 only notifies. `enterWith` reaches the function that goes on to do the work, unless the app has a listener
 * of its own for the same event, which is awaited first.
 */
const VERSION_6_LISTENERS = {
  onStart: enterFunctionOrigin,
  onToolCallStart(event: ToolEvent): void {
    const run = startToolRun(event);
    if (run) originStorage.enterWith(run.origin);
  },
  onToolCallFinish({ toolCall, success, output, error }: ToolEvent & Record<string, unknown>): void {
    const run = runsByToolCall.get(toolCall);
    if (success) run?.returned(output);
    else run?.threw(error);
  },
};

const VERSION_7_LISTENERS = {
  executeLanguageModelCall({ functionId, execute }: EventWithExecute<StepEvent>): unknown {
    const origin = originOfFunction(functionId);
    return origin ? originStorage.run(origin, execute) : execute();
  },
  executeTool(event: EventWithExecute<ToolEvent>): unknown {
    const run = startToolRun(event);
    return run ? originStorage.run(run.origin, event.execute) : event.execute();
  },
  onToolExecutionEnd({ toolCall, toolOutput }: ToolEvent & { toolOutput: Record<string, unknown> }): void {
    const run = runsByToolCall.get(toolCall);
    if (toolOutput.type === "tool-result") run?.returned(toolOutput.output);
    else run?.threw(toolOutput.error);
  },
};

const TELEMETRY_INTEGRATION = {
  ...VERSION_6_LISTENERS,
  ...VERSION_7_LISTENERS,
  onStepStart(event: StepEvent): void {
    enterFunctionOrigin(event);
    noteDeniedCalls(event);
  },
};

/** What `registerTelemetry` does, without loading the SDK. It goes first, so that no `await` comes before it. */
export function hookAiSdk(): void {
  const registry = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };
  const integrations = registry.AI_SDK_TELEMETRY_INTEGRATIONS ?? [];
  if (!integrations.includes(TELEMETRY_INTEGRATION))
    registry.AI_SDK_TELEMETRY_INTEGRATIONS = [TELEMETRY_INTEGRATION, ...integrations];
}
