/** LiveKit ignores the calls in a reply that it asked for with `toolChoice: "none"`, and tells nobody. */
import type { llm, voice } from "@livekit/agents";

export type LlmReplyStream = Awaited<ReturnType<voice.Agent["llmNode"]>>;
type LlmReplyChunk = NonNullable<LlmReplyStream> extends ReadableStream<infer Each> ? Each : never;

/** `onEnd` is given those calls. */
export function watchToollessReply(reply: LlmReplyStream, onEnd: (calls: llm.FunctionCall[]) => void): LlmReplyStream {
  if (!reply) return reply;
  const calls: llm.FunctionCall[] = [];
  const watcher = new TransformStream<LlmReplyChunk, LlmReplyChunk>({
    transform(chunk, controller) {
      if (typeof chunk === "object" && "delta" in chunk) calls.push(...(chunk.delta?.toolCalls ?? []));
      controller.enqueue(chunk);
    },
    flush: () => onEnd(calls),
  });
  return (reply as ReadableStream<LlmReplyChunk>).pipeThrough(watcher) as LlmReplyStream;
}
