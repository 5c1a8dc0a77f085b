import { voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import { ModelCallBridge, ScenarioLLM } from "./model.ts";
import { ToolCallRecorder } from "./tools.ts";

/** Records on `stack` the model calls and the tools of a session that has one agent, and takes its speech models away. */
export function recordSideSession(host: Host, session: voice.AgentSession, agent: voice.Agent, stack: Stack): void {
  const tools = new ToolCallRecorder(host, () => stack);
  session.llm = new ScenarioLLM(new ModelCallBridge(host, stack.session), () => agent);
  session.stt = session.vad = session.tts = undefined;
  session.updateOptions({ turnHandling: { turnDetection: null } });
  void agent.updateOptions({ llm: session.llm, stt: null, vad: null, tts: null });
  const { llmNode } = agent;
  agent.llmNode = (chatCtx, toolCtx, settings) => {
    tools.intercept(toolCtx);
    return llmNode.call(agent, chatCtx, toolCtx, settings);
  };
  session.on(voice.AgentSessionEventTypes.SpeechCreated, ({ speechHandle }) =>
    speechHandle._addItemAddedCallback((item) => tools.see(item, speechHandle, session.sessionOptions.maxToolSteps)),
  );
  // A model's errors are in the trace already, and an emitter throws those that nobody listens for.
  session.on(voice.AgentSessionEventTypes.Error, () => {});
}
