import { voice } from "@livekit/agents";
import { type ModelCallBridge, ScenarioLLM } from "./model.ts";
import type { SpeechIo } from "./speech-io.ts";
import type { ToolCallRecorder } from "./tools.ts";

/** The parts of one conversation that an agent is wired to. */
export interface AgentInstrumentation {
  requests: ModelCallBridge;
  tools: ToolCallRecorder;
  speech: SpeechIo;
  /** Told of the errors that LiveKit would swallow. */
  report(hook: string, error: unknown): void;
}

const instrumentationByAgent = new WeakMap<voice.Agent, AgentInstrumentation>();

/** Wires one agent, and never its class, to a conversation. It is false for an agent that another one has used. */
export function instrumentAgent(agent: voice.Agent, instruments: AgentInstrumentation): boolean {
  if (instrumentationByAgent.has(agent)) return instrumentationByAgent.get(agent) === instruments;
  instrumentationByAgent.set(agent, instruments);
  replaceModels(agent, instruments);
  watchHooks(agent, instruments);
  instruments.speech.instrument(agent);
  return true;
}

/** The agent's own models would reach for the network, and so would any that it changes to, in order to warm up. */
function replaceModels(agent: voice.Agent, { requests, speech }: AgentInstrumentation): void {
  const updateOptions = agent.updateOptions.bind(agent);
  agent.updateOptions = (options = {}) =>
    updateOptions({
      ...options,
      ...speech.replaceModels(options),
      llm: options.llm && new ScenarioLLM(requests, () => agent),
    });
  // It takes effect at once, since the agent has not started.
  void agent.updateOptions({ llm: agent.llm, stt: agent.stt, vad: agent.vad, tts: agent.tts });
}

function watchHooks(agent: voice.Agent, { tools, report }: AgentInstrumentation): void {
  const { onEnter, onExit, onUserTurnCompleted, llmNode } = agent;
  const watch = async <Result>(hook: string, work: () => Promise<Result>): Promise<Result> => {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof voice.StopResponse)) report(hook, error);
      throw error;
    }
  };
  agent.onEnter = () => watch("onEnter", () => onEnter.call(agent));
  agent.onExit = () => watch("onExit", () => onExit.call(agent));
  agent.onUserTurnCompleted = (chatCtx, message) =>
    watch("onUserTurnCompleted", () => onUserTurnCompleted.call(agent, chatCtx, message));
  agent.llmNode = (chatCtx, toolCtx, settings) => {
    tools.intercept(toolCtx);
    const reply = watch("llmNode", () => llmNode.call(agent, chatCtx, toolCtx, settings));
    return settings.toolChoice === "none" ? reply.then((stream) => tools.watchToollessReply(stream)) : reply;
  };
}
