import { llm, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { type AgentNamer, traceNameOfAgent } from "./agent-names.ts";
import { type AgentInstrumentation, instrumentAgent } from "./instrument.ts";
import type { ModelRequestRouter } from "./model-requests.ts";
import { wrapAgentSwitches } from "./private-members.ts";
import { RunningTasks } from "./running-tasks.ts";
import { ToolCallRecorder } from "./tools.ts";
import { TransitionTracker } from "./transitions.ts";

/** What the sessions of one conversation share. */
export interface SharedSessionServices {
  host: Host;
  namer: AgentNamer;
  requests: ModelRequestRouter;
}

/** Records a session's model calls, tools, transitions and errors on `stack`. Make it before the session starts. */
export class SessionRecorder {
  readonly transitions: TransitionTracker;
  readonly tasks: RunningTasks;
  /** The agent that has started last. */
  activeAgent: voice.Agent | undefined;
  /** Set once the session has been told to close, or the conversation is over. */
  isClosing = false;
  /** Told when a switch begins or ends, and when the session is told to close. */
  onChange: (() => void) | undefined;
  readonly #session: voice.AgentSession;
  readonly #parts: SharedSessionServices;
  readonly #instruments: AgentInstrumentation;
  /** In the order in which LiveKit makes them. */
  readonly #switches = new Set<{ agent: voice.Agent; hasArrived: boolean }>();

  constructor(
    parts: SharedSessionServices,
    session: voice.AgentSession,
    first: voice.Agent,
    stack: Stack,
    speech: AgentInstrumentation["speech"],
  ) {
    const { host, requests } = parts;
    this.#session = session;
    this.#parts = parts;
    this.transitions = new TransitionTracker(stack, first, () => this.isClosing);
    // A speech that is asked for during a switch is the next agent's, or else ends before the switch does.
    const speaker = (): voice.Agent =>
      [...this.#switches].find(({ hasArrived }) => !hasArrived)?.agent ?? this.activeAgent ?? first;
    this.tasks = new RunningTasks(session, speaker);
    this.#instruments = {
      tasks: this.tasks,
      requests,
      stack,
      tools: new ToolCallRecorder(host, session, stack, requests),
      speech,
      report: (hook, error) => this.report(hook, error),
    };
    session.llm = requests.modelInPlaceOf(session.llm);
    requests.preemptive.watch(session);
    // A model's errors are in the trace already, and an emitter throws those that nobody listens for.
    session.on(voice.AgentSessionEventTypes.Error, () => {});
    this.#watchSwitches();
    this.#watchClosing();
  }

  get isSwitching(): boolean {
    return this.#switches.size > 0;
  }

  /** Closing a session makes whatever is under way in it throw, which is no fault of the agent's. */
  report(place: string, error: unknown): void {
    if (this.isClosing && (place !== "onExit" || error instanceof llm.ToolError)) return;
    this.transitions.stack.report(`${place} threw: ${errorMessageOf(error)}`);
  }

  #watchSwitches(): void {
    const { host, namer } = this.#parts;
    this.#session.on(voice.AgentSessionEventTypes.ConversationItemAdded, ({ item }) => {
      if (item.type === "message") return;
      const made = [...this.#switches].find(({ agent, hasArrived }) => !hasArrived && agent.id === item.newAgentId);
      if (!made) return;
      made.hasArrived = true;
      this.activeAgent = made.agent;
      this.transitions.arrive(made.agent);
    });
    wrapAgentSwitches(this.#session, async (agent, kind, proceed) => {
      try {
        namer.assignName(agent);
        instrumentAgent(agent, this.#instruments);
      } catch (error) {
        return host.scope.abort("bench.adapter", errorMessageOf(error));
      }
      if (this.activeAgent && kind !== "resume")
        this.transitions.expect(agent, kind === "start task", this.#instruments.tools.handoffs.get(agent));
      const made = { agent, hasArrived: false };
      this.#switches.add(made);
      this.onChange?.();
      try {
        await proceed();
      } catch (error) {
        this.report(`The switch to ${traceNameOfAgent(agent)}`, error);
        throw error;
      } finally {
        this.#switches.delete(made);
        this.onChange?.();
      }
    });
  }

  #watchClosing(): void {
    const session = this.#session;
    const { close, shutdown } = session;
    const noteClosing = (): void => {
      this.isClosing = true;
      this.onChange?.();
    };
    session.close = () => {
      noteClosing();
      return close.call(session);
    };
    session.shutdown = (options) => {
      noteClosing();
      shutdown.call(session, options);
    };
  }
}
