import {
  Agent,
  type AgentInputItem,
  type AgentOutputType,
  getHandoff,
  type NonStreamRunOptions,
  type RunConfig,
  Runner,
  setTracingDisabled,
} from "@openai/agents";
import { parseProviderMessage } from "../../formats/openai.ts";
import { type Adapter, type AgentAndToolNames, ALL_CAPABILITIES } from "../../host/adapter.ts";
import { InputError } from "../../input/errors.ts";
import { refuseUnknownKeys } from "../../input/unknown-keys.ts";
import { copyAsJson, jsonValueToText } from "../../trace/json.ts";
import { type CallerWords, type TurnContext, turnByTurn } from "../turn-by-turn.ts";
import { patchRunner, runAgentWithApprovals } from "./runner.ts";
import { RunStoppedError, SdkRun, type ToolApprovalCallback } from "./sdk-run.ts";
import { toSdkAssistantMessage } from "./translate.ts";

/** The settings that the application itself would supply. */
export interface OpenAIAgentsOptions<Context = unknown>
  extends Pick<NonStreamRunOptions<Context>, "maxTurns" | "errorHandlers"> {
  /** What it gives to `new Runner()`. */
  runner?: Partial<RunConfig>;
  /** Its `catch` around a run. The words that this returns are said, and the conversation goes on. */
  onError?(error: unknown): string | undefined | Promise<string | undefined>;
  /** Decides on each call to a tool that `needsApproval`. */
  approve?: ToolApprovalCallback;
}

const OPTION_KEYS: (keyof OpenAIAgentsOptions)[] = ["runner", "maxTurns", "errorHandlers", "onError", "approve"];

/** Runs agents written for `@openai/agents`: one `run()` for each turn, with history and the last agent carried over. */
export function openaiAgents<Context, Output extends AgentOutputType>(
  agent: Agent<Context, Output>,
  options: OpenAIAgentsOptions<Context> = {},
): Adapter {
  if (!(agent instanceof Agent)) {
    throw new InputError("openaiAgents() needs an Agent, made by the same copy of @openai/agents that Offbook loads.");
  }
  refuseUnknownKeys("The second argument of openaiAgents()", options, OPTION_KEYS);
  patchRunner();
  const first = agent as unknown as Agent;
  const adapter = turnByTurn(
    agent.name,
    (context) => new SdkConversation(context, first, options as OpenAIAgentsOptions),
    ALL_CAPABILITIES,
  );
  return { ...adapter, names: () => agentAndToolNamesOf(first), hostedTools: () => hostedToolNamesOf(first) };
}

function reachableAgents(first: Agent): Agent[] {
  const agents = new Set([first]);
  for (const agent of agents) for (const target of agent.handoffs) agents.add(getHandoff(target).agent as Agent);
  return [...agents];
}

function agentAndToolNamesOf(first: Agent): AgentAndToolNames {
  const agents = reachableAgents(first);
  const tool = agents.flatMap(({ tools, handoffs }) => [
    ...tools.map(({ name }) => name),
    ...handoffs.map((target) => getHandoff(target).toolName),
  ]);
  return { agent: agents.map(({ name }) => name), tool };
}

const hostedToolNamesOf = (first: Agent): string[] =>
  reachableAgents(first).flatMap(({ tools }) => tools.flatMap(({ type, name }) => (type === "function" ? [] : name)));

class SdkConversation {
  readonly #context: TurnContext;
  readonly #options: OpenAIAgentsOptions;
  readonly #runner: Runner;
  #agent: Agent;
  #history: AgentInputItem[] = [];
  /** The latest request as it was before `callModelInputFilter`, whose changes are not meant for history. */
  #unfiltered: AgentInputItem[] | undefined;

  constructor(context: TurnContext, agent: Agent, options: OpenAIAgentsOptions) {
    // For the whole process, since a tool may open a trace of its own.
    setTracingDisabled(true);
    this.#context = context;
    this.#options = options;
    const filter = options.runner?.callModelInputFilter;
    const callModelInputFilter: typeof filter = (request) => {
      this.#unfiltered = structuredClone(request.modelData.input);
      return filter?.(request) ?? request.modelData;
    };
    this.#runner = new Runner({ ...options.runner, tracingDisabled: true, ...(filter && { callModelInputFilter }) });
    this.#agent = agent;
  }

  async answer({ texts, floor }: CallerWords): Promise<void> {
    const run = new SdkRun(this.#context, this.#context.stack, floor, this.#options.approve);
    this.#history.push(...texts.map((content) => ({ role: "user" as const, content })));
    try {
      run.say(await this.#run(run));
    } catch (error) {
      run.recordUnclaimedCalls(undefined, error);
      if (this.#context.life.reason !== undefined) return;
      if (error instanceof RunStoppedError) this.#history = this.#unfiltered ?? error.history;
      else run.say(await this.#recover(error));
    }
    this.#agent = run.agent as Agent;
    await run.speech;
    for (const cut of run.cuts) this.#keepOnlyHeard(cut);
  }

  /** Gives the words of the final output. */
  async #run(run: SdkRun): Promise<string> {
    const { host, life } = this.#context;
    const { maxTurns, errorHandlers } = this.#options;
    const options = { context: host.state, signal: life.signal, maxTurns, errorHandlers };
    const result = await runAgentWithApprovals(run, this.#runner, this.#agent, this.#history, options);
    const [paused] = result.interruptions;
    if (paused) throw new InputError(`${paused.name} needs approval. Give openaiAgents() an \`approve\` function.`);
    this.#history = result.history;
    run.recordUnclaimedCalls(this.#history);
    return jsonValueToText(copyAsJson(result.finalOutput));
  }

  async #recover(error: unknown): Promise<string> {
    const words = error instanceof InputError ? undefined : await this.#options.onError?.(error);
    if (words === undefined) throw error;
    this.#history.push(toSdkAssistantMessage(words));
    return words;
  }

  #keepOnlyHeard({ text, heard }: { text: string; heard: string }): void {
    const at = this.#history.findLastIndex(
      (item) =>
        "role" in item && item.role === "assistant" && (parseProviderMessage(item) as { text: string }).text === text,
    );
    if (at >= 0) this.#history.splice(at, 1, ...(heard === "" ? [] : [toSdkAssistantMessage(heard)]));
  }
}
