import type { ModelResponded, ModelSettings, ToolDefinition, TraceEvent } from "./events.ts";
import { Thread } from "./thread.ts";

/** One request to a model, in full, with what came back. */
export interface ModelCall {
  seq: number;
  atMs: number;
  session: number;
  agent: string;
  instructions: string;
  tools: readonly string[];
  toolSpecs: readonly ToolDefinition[];
  settings: ModelSettings;
  /** `thread.slice()` gives the messages that the model was shown. */
  thread: Thread;
  response: ModelResponded | undefined;
  /** It was speculative, and the framework threw its answer away. */
  discarded?: true;
}

/** Whether the request at `seq` was cancelled after the caller had begun to hear its answer. */
export function wasCancelledWhileHeard(events: readonly TraceEvent[], seq: number): boolean {
  const { id } = (events[seq] ?? {}) as { id?: number };
  return events.slice(seq).some((event) => event.type === "model_response" && event.id === id && event.heard);
}

export function modelCallsOf(events: readonly TraceEvent[]): ModelCall[] {
  const calls = new Map<number, ModelCall>();
  const lastByAgent = new Map<string, ModelCall>();
  const threads = new Map<number, Thread>();
  events.forEach((event, seq) => {
    if (event.type === "model_request") {
      const { atMs, session, agent } = event;
      const last = lastByAgent.get(agent);
      const instructions = event.instructions ?? last?.instructions ?? "";
      const tools = event.tools ?? last?.tools ?? [];
      const { toolSpecs = last?.toolSpecs ?? [], settings = last?.settings ?? {} } = event;
      const thread = (threads.get(session) ?? Thread.empty()).rewind(event.keep).concat(event.add);
      const call: ModelCall = {
        seq,
        atMs,
        session,
        agent,
        instructions,
        tools,
        toolSpecs,
        settings,
        thread,
        response: undefined,
      };
      calls.set(event.id, call);
      lastByAgent.set(agent, call);
      threads.set(session, thread);
    } else if (event.type === "model_response") {
      const call = calls.get(event.id);
      if (call) call.response = event;
    } else if (event.type === "model_discarded") {
      const call = calls.get(event.id);
      if (call) call.discarded = true;
    }
  });
  return [...calls.values()];
}
