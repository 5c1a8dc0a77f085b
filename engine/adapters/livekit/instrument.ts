import { type llm, voice } from "@livekit/agents";
import type { CallerInput } from "./caller-input.ts";
import { type ModelCallBridge, ScenarioLLM } from "./model.ts";
import { type SimulatedAudioOutput, synthesiseSilentFrame } from "./playout.ts";
import type { ToolCallRecorder } from "./tools.ts";

/** The parts of one conversation that an agent is wired to. */
export interface AgentInstrumentation {
  requests: ModelCallBridge;
  tools: ToolCallRecorder;
  input: CallerInput;
  playout: SimulatedAudioOutput;
  /** Told of the errors that LiveKit would swallow. */
  report(hook: string, error: unknown): void;
}

const instrumentationByAgent = new WeakMap<voice.Agent, AgentInstrumentation>();

/** Wires one agent, and never its class, to a conversation. It is false for an agent that another one has used. */
export function instrumentAgent(agent: voice.Agent, instruments: AgentInstrumentation): boolean {
  if (instrumentationByAgent.has(agent)) return instrumentationByAgent.get(agent) === instruments;
  instrumentationByAgent.set(agent, instruments);
  replaceModels(agent, new ScenarioLLM(instruments.requests, () => agent));
  watchHooks(agent, instruments);
  return true;
}

/** The agent's own models would reach for the network, and so would any that it changes to, in order to warm up. */
function replaceModels(agent: voice.Agent, model: llm.LLM): void {
  const updateOptions = agent.updateOptions.bind(agent);
  agent.updateOptions = (options) => updateOptions({ expressive: options?.expressive });
  if (agent._llm !== null) agent._llm = model;
  agent._stt = agent._vad = agent._tts = undefined;
  agent.ttsNode = synthesiseSilentFrame;
}

function watchHooks(agent: voice.Agent, { tools, input, playout, report }: AgentInstrumentation): void {
  const { onEnter, onExit, onUserTurnCompleted, llmNode, transcriptionNode } = agent;
  const watch = async <Result>(hook: string, work: () => Promise<Result>, onStop?: () => void): Promise<Result> => {
    try {
      return await work();
    } catch (error) {
      if (error instanceof voice.StopResponse) onStop?.();
      else report(hook, error);
      throw error;
    }
  };
  agent.onEnter = () => watch("onEnter", () => onEnter.call(agent));
  agent.onExit = () => watch("onExit", () => onExit.call(agent));
  agent.onUserTurnCompleted = (chatCtx, message) => {
    input.recognise(message);
    const ignore = (): void => input.ignore(message);
    return watch("onUserTurnCompleted", () => onUserTurnCompleted.call(agent, chatCtx, message), ignore);
  };
  agent.llmNode = (chatCtx, toolCtx, settings) => {
    tools.intercept(toolCtx);
    const reply = watch("llmNode", () => llmNode.call(agent, chatCtx, toolCtx, settings));
    return settings.toolChoice === "none" ? reply.then((stream) => tools.watchToollessReply(stream)) : reply;
  };
  agent.transcriptionNode = async (text, settings) => {
    const transcript = await transcriptionNode.call(agent, text, settings);
    playout.speaker = agent.id;
    return transcript;
  };
}
