import { AsyncLocalStorage } from "node:async_hooks";
import { llm, type Task, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import { END_CAUSES, type Stack } from "../../host/stack.ts";
import { errorMessageOf } from "../../input/errors.ts";
import type { EndReason } from "../../trace/events.ts";
import { ConditionWaiters } from "../../world/conditions.ts";
import { keepSpeechesInOrder, runningTasksOf } from "./activity.ts";
import { CallerWaitDetector } from "./caller-wait.ts";
import { type AgentInstrumentation, instrumentAgent } from "./instrument.ts";
import { ModelCallBridge, ScenarioLLM } from "./model.ts";
import type { SpeechIo } from "./speech-io.ts";
import { ToolCallRecorder } from "./tools.ts";
import { TransitionTracker } from "./transitions.ts";

const SessionEventTypes = voice.AgentSessionEventTypes;

/** Records the session that talks to the caller, from just before LiveKit starts it. */
export class CallerSession {
  readonly session: voice.AgentSession;
  readonly #host: Host;
  readonly #instruments: AgentInstrumentation;
  readonly #callerWait: CallerWaitDetector;
  readonly #conditions = new ConditionWaiters();
  readonly #transitions: TransitionTracker;
  readonly #inSessionContext = AsyncLocalStorage.snapshot();
  readonly #isProgramBusy: () => boolean;
  #started = false;
  #ended = false;
  #closed = false;
  #switches = 0;
  #checkingIdle = false;
  #awaited: Task<void> | undefined;

  constructor(
    host: Host,
    session: voice.AgentSession,
    first: voice.Agent,
    speech: SpeechIo,
    isProgramBusy: () => boolean,
  ) {
    this.#isProgramBusy = isProgramBusy;
    const requests = new ModelCallBridge(host);
    this.session = session;
    this.#host = host;
    this.#transitions = new TransitionTracker(host, first);
    this.#instruments = {
      requests,
      tools: new ToolCallRecorder(host, () => this.#transitions.stack),
      speech,
      report: (hook, error) => this.report(hook, error),
    };
    session.llm = new ScenarioLLM(requests, () => session.currentAgent);
    speech.attach(session, () => this.#transitions.stack);
    this.#watchEvents();
    this.#watchSwitches();
    this.#callerWait = new CallerWaitDetector(host, session);
  }

  get stack(): Stack {
    return this.#transitions.stack;
  }

  markStarted(): void {
    this.#started = true;
    this.checkIdle();
    this.#conditions.notify();
  }

  hangUp(reason: EndReason): void {
    this.#ended = true;
    this.#transitions.endCause = END_CAUSES[reason];
    this.#instruments.requests.hangUp();
  }

  /** Closes the session as a participant's leaving does. */
  async close(): Promise<void> {
    await this.#conditions.until(() => this.#started);
    if (!this.#closed) this.session.shutdown({ drain: false, reason: voice.CloseReason.PARTICIPANT_DISCONNECTED });
    await this.#conditions.until(() => this.#closed);
  }

  end(reason: EndReason): void {
    this.#instruments.requests.hangUp();
    this.#transitions.stack.end(reason);
  }

  waits(): string[] {
    if (this.#switches > 0) return ["LiveKit waits to switch agents"];
    if (this.session._closing) return ["LiveKit waits to close the session"];
    return runningTasksOf(this.session._activity).map(({ name }) => `LiveKit waits for its task ${name}`);
  }

  /** Once LiveKit has done all that it can at this instant, gives it the caller's words, or finds whether it is idle. */
  checkIdle(): void {
    this.#host.setBusy(true);
    if (this.#checkingIdle) return;
    this.#checkingIdle = true;
    const { events } = this.#host.trace;
    const { speech } = this.#instruments;
    const seen = events.length;
    this.#host.clock.whenIdle(() => {
      this.#checkingIdle = false;
      if (this.#ended || !this.#started) return;
      // An instant agent switch finishes before a turn of the same instant is delivered, so it cannot drop the turn.
      if (events.length > seen || this.#inSessionContext(() => speech.sendWaitingInput())) return this.checkIdle();
      if (this.#switches > 0 || this.session._closing || speech.hasPendingInput || this.#isProgramBusy()) return;
      const [task] = runningTasksOf(this.session._activity);
      if (!task) this.#host.setBusy(false);
      else if (task !== this.#awaited) task.addDoneCallback(() => this.checkIdle());
      this.#awaited = task;
      this.#callerWait.restart();
    });
  }

  /** Closing a session makes whatever is under way in it throw, which is no fault of the agent's. */
  report(place: string, error: unknown): void {
    const closing = this.#ended || this.session._closing;
    if (closing && (place !== "onExit" || error instanceof llm.ToolError)) return;
    this.#transitions.stack.report(`${place} threw: ${errorMessageOf(error)}`);
  }

  #watchEvents(): void {
    const { tools } = this.#instruments;
    const { session } = this;
    session.on(SessionEventTypes.ConversationItemAdded, ({ item }) => {
      if (item.type === "message" || !session._activity) return;
      keepSpeechesInOrder(session._activity);
      this.#transitions.arrive(session._activity.agent);
    });
    session.on(SessionEventTypes.SpeechCreated, ({ speechHandle }) => {
      speechHandle._addItemAddedCallback((item) => tools.see(item, speechHandle, session.sessionOptions.maxToolSteps));
      this.checkIdle();
    });
    // A model's errors are in the trace already, and an emitter throws those that nobody listens for.
    session.on(SessionEventTypes.Error, () => {});
    session.on(SessionEventTypes.Close, ({ error }) => {
      this.#closed = true;
      if (error)
        this.#transitions.stack.report(
          `LiveKit closed the session: ${errorMessageOf("error" in error ? error.error : error)}`,
        );
      this.#host.end(error ? "failure" : "agent");
      this.#conditions.notify();
    });
  }

  /** Every agent and task enters the session here, before any of its code has run. */
  #watchSwitches(): void {
    const { session } = this;
    const switchTo = session._updateActivity.bind(session);
    session._updateActivity = async (agent, options = {}) => {
      if (!instrumentAgent(agent, this.#instruments)) {
        const remedy = "A LiveKit agent keeps its history, so make a new one for each run.";
        return this.#host.scope.abort("bench.adapter", `The agent ${agent.id} has been in another run. ${remedy}`);
      }
      if (session._activity && options.newActivity !== "resume") {
        this.#transitions.expect(
          agent,
          options.previousActivity === "pause",
          this.#instruments.tools.handoffs.get(agent),
        );
      }
      this.#switches++;
      this.checkIdle();
      try {
        await switchTo(agent, options);
      } catch (error) {
        this.report(`The switch to ${agent.id}`, error);
        throw error;
      } finally {
        this.#switches--;
        this.checkIdle();
      }
    };
  }
}
