import { Task, voice } from "@livekit/agents";
import type { Stack } from "../../host/stack.ts";
import { InputError } from "../../input/errors.ts";
import { wrapMethod } from "../../world/replace.ts";
import type { ModelRequestRouter } from "./model-requests.ts";
import { requestContextStorage } from "./request-context.ts";
import type { RunningTasks } from "./running-tasks.ts";
import type { SpeechIo } from "./speech-io.ts";
import type { ToolCallRecorder } from "./tools.ts";

/** The parts of one session that an agent is wired to. */
export interface AgentInstrumentation {
  requests: ModelRequestRouter;
  stack: Stack;
  tasks: RunningTasks;
  tools: ToolCallRecorder;
  speech: Pick<SpeechIo, "replaceModels" | "instrument">;
  /** Told of the errors that LiveKit would swallow. */
  report(hook: string, error: unknown): void;
}

const instrumentationByAgent = new WeakMap<voice.Agent, AgentInstrumentation>();

/** Wires one agent, and never its class, to a session. */
export function instrumentAgent(agent: voice.Agent, instruments: AgentInstrumentation): void {
  const earlier = instrumentationByAgent.get(agent);
  if (earlier === instruments) return;
  if (earlier) {
    const remedy = "A LiveKit agent keeps its history, so make a new one for each run.";
    throw new InputError(`The agent ${agent.id} has been in another run. ${remedy}`);
  }
  instrumentationByAgent.set(agent, instruments);
  replaceModels(agent, instruments);
  wrapHooksAndLlmNode(agent, instruments);
  instruments.speech.instrument(agent, instruments.report);
  trackHookTasks(agent, instruments.tasks);
}

/** Of the agent's own models, and of any that it changes to, only an LLM that speaks a known API is kept. */
function replaceModels(agent: voice.Agent, { requests, speech }: AgentInstrumentation): void {
  const updateOptions = agent.updateOptions.bind(agent);
  agent.updateOptions = (options = {}) =>
    updateOptions({
      ...options,
      ...speech.replaceModels(options),
      llm: options.llm && requests.modelInPlaceOf(options.llm),
    });
  // It takes effect at once, since the agent has not started.
  void agent.updateOptions({ llm: agent.llm, stt: agent.stt, vad: agent.vad, tts: agent.tts });
}

function trackHookTasks(agent: voice.Agent, tasks: RunningTasks): void {
  for (const hook of ["onEnter", "onExit", "onUserTurnCompleted", "onUserTurnExceeded"]) {
    wrapMethod(agent, hook, (_self, _args, proceed) => {
      tasks.add(Task.current(), agent);
      return proceed();
    });
  }
}

function wrapHooksAndLlmNode(agent: voice.Agent, { requests, stack, tools, report }: AgentInstrumentation): void {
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
    const node = { agent, stack, speech: requests.preemptive.takeNewSpeech() };
    if (requests.hasHungUp) return Promise.resolve(null);
    tools.intercept(toolCtx);
    const reply = watch("llmNode", () =>
      requestContextStorage.run({ node }, () => llmNode.call(agent, chatCtx, toolCtx, settings)),
    );
    return settings.toolChoice === "none"
      ? reply.then((stream) => tools.watchToollessReply(stream, node.speech))
      : reply;
  };
}
