/** LiveKit ignores the calls in a reply that it asked for with `toolChoice: "none"`, and tells nobody. */
import type { voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";

type LlmReplyStream = Awaited<ReturnType<voice.Agent["llmNode"]>>;
type LlmReplyChunk = NonNullable<LlmReplyStream> extends ReadableStream<infer Each> ? Each : never;

const DROPPED_CALL_MESSAGE = 'LiveKit dropped the call, since it had asked for this reply with toolChoice "none".';

/** Records those calls. `cappedSteps` is set if it was `maxToolSteps` that took the tools away. */
export function watchToollessReply(
  reply: LlmReplyStream,
  host: Host,
  stack: Stack,
  cappedSteps: number | undefined,
): LlmReplyStream {
  if (!reply) return reply;
  const callIds: string[] = [];
  const watcher = new TransformStream<LlmReplyChunk, LlmReplyChunk>({
    transform(chunk, controller) {
      const calls = typeof chunk === "object" && "delta" in chunk ? chunk.delta?.toolCalls : undefined;
      callIds.push(...(calls ?? []).map(({ callId }) => callId));
      controller.enqueue(chunk);
    },
    flush() {
      // A fixed script that answers in words would have done so without the cap.
      if (cappedSteps !== undefined && (callIds.length > 0 || !host.hasFixedModel)) stack.reportStepCap(cappedSteps);
      const calls = callIds.map((callId) => host.history.callOf({ callId }));
      host.tools.drop(calls, DROPPED_CALL_MESSAGE);
    },
  });
  return (reply as ReadableStream<LlmReplyChunk>).pipeThrough(watcher) as LlmReplyStream;
}
