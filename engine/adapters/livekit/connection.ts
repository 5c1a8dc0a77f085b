import { llm, type Task, voice } from "@livekit/agents";
import type { Connection } from "../../host/adapter.ts";
import type { Host } from "../../host/host.ts";
import { END_CAUSES } from "../../host/stack.ts";
import { errorMessageOf } from "../../input/errors.ts";
import type { CallerTurn, EndReason } from "../../trace/events.ts";
import { ConditionWaiters } from "../../world/conditions.ts";
import { keepSpeechesInOrder, runningTasksOf } from "./activity.ts";
import { CallerInput } from "./caller-input.ts";
import { CallerWaitDetector } from "./caller-wait.ts";
import { type AgentInstrumentation, instrumentAgent } from "./instrument.ts";
import { ModelCallBridge, ScenarioLLM } from "./model.ts";
import { MuteTTS, SimulatedAudioOutput } from "./playout.ts";
import { ToolCallRecorder } from "./tools.ts";
import { TransitionTracker } from "./transitions.ts";
import { stateAsUserData } from "./user-data.ts";

/** The options of an `AgentSession`. Its models and its turn detection are replaced. */
export interface LivekitOptions<UserData> extends Omit<voice.AgentSessionOptions<UserData>, "userData"> {
  /** The first values of each run's state, which is the session's `userData`. */
  userData?: UserData | (() => UserData);
  /** What an entrypoint does after `session.start()`, such as greeting the caller. */
  onStart?(session: voice.AgentSession<UserData>): unknown;
}

type AgentFactory<UserData> = (session: voice.AgentSession<UserData>) => voice.Agent | Promise<voice.Agent>;

const SessionEventTypes = voice.AgentSessionEventTypes;

/** One conversation with a real `AgentSession`. */
export class LivekitConnection<UserData> implements Connection {
  readonly #host: Host;
  readonly #session: voice.AgentSession<UserData>;
  readonly #create: AgentFactory<UserData>;
  readonly #onStart: LivekitOptions<UserData>["onStart"];
  readonly #instruments: AgentInstrumentation;
  readonly #callerWait: CallerWaitDetector;
  readonly #conditions = new ConditionWaiters();
  /** Set as soon as there is a first agent, and LiveKit reports nothing before that. */
  #transitions!: TransitionTracker;
  #ended: EndReason | undefined;
  #closed = false;
  #switches = 0;
  #checkingIdle = false;
  #awaited: Task<void> | undefined;

  constructor(host: Host, create: AgentFactory<UserData>, { onStart, userData, ...options }: LivekitOptions<UserData>) {
    const requests = new ModelCallBridge(host);
    const session: voice.AgentSession<UserData> = new voice.AgentSession({
      // The simulated line has no echo, so echo cancellation needs no warm-up.
      aecWarmupDuration: null,
      ...options,
      userData: stateAsUserData(host.state, userData) as UserData,
      llm: new ScenarioLLM(requests, () => session.currentAgent),
      tts: host.voice && new MuteTTS(),
      stt: undefined,
      vad: null,
      turnHandling: { ...options.turnHandling, turnDetection: null },
    });
    this.#host = host;
    this.#session = session;
    this.#create = create;
    this.#onStart = onStart;
    this.#instruments = {
      requests,
      tools: new ToolCallRecorder(host, () => this.#transitions.stack),
      input: new CallerInput(host, session, (turn) => this.#transitions.stack.deliver(turn)),
      playout: new SimulatedAudioOutput(host),
      report: (hook, error) => this.#report(hook, error),
    };
    this.#instruments.playout.attach(session);
    this.#watchEvents();
    this.#watchSwitches();
    this.#callerWait = new CallerWaitDetector(host, session);
  }

  async run(): Promise<void> {
    const session = this.#session;
    const agent = await this.#create(session);
    if (!(agent instanceof voice.Agent)) {
      const wanted = "an Agent of the @livekit/agents that is installed beside Offbook";
      return this.#host.scope.abort("bench.adapter", `The function given to livekit() must return ${wanted}.`);
    }
    this.#transitions = new TransitionTracker(this.#host, agent);
    await session.start({ agent, record: false });
    if (!this.#ended) void this.#start();
    await this.#conditions.until(() => this.#ended !== undefined);

    const reason = this.#ended as EndReason;
    this.#transitions.endCause = END_CAUSES[reason];
    if (!this.#closed) session.shutdown({ drain: false, reason: voice.CloseReason.PARTICIPANT_DISCONNECTED });
    await this.#host.tools.close(this.#conditions.until(() => this.#closed));
    this.#instruments.requests.hangUp();
    this.#transitions.stack.end(reason);
  }

  interrupt(): void {
    this.#instruments.input.begin();
  }

  hear({ turn, text }: Pick<CallerTurn, "turn" | "text">): void {
    this.#instruments.input.add(turn, text);
    this.#checkIdle();
  }

  close(reason: EndReason): void {
    this.#ended = reason;
    this.#instruments.playout.hangUp();
    this.#instruments.input.end();
    this.#instruments.requests.hangUp();
    this.#conditions.notify();
  }

  waits(): string[] {
    if (this.#switches > 0) return ["LiveKit waits to switch agents"];
    if (this.#session._closing) return ["LiveKit waits to close the session"];
    return runningTasksOf(this.#session._activity).map(({ name }) => `LiveKit waits for its task ${name}`);
  }

  async #start(): Promise<void> {
    try {
      await this.#onStart?.(this.#session);
    } catch (error) {
      this.#report("onStart", error);
    }
  }

  #watchEvents(): void {
    const { tools, input } = this.#instruments;
    const session = this.#session;
    session.on(SessionEventTypes.ConversationItemAdded, ({ item }) => {
      if (item.type === "message") input.accept(item);
      else if (session._activity) {
        keepSpeechesInOrder(session._activity);
        this.#transitions.arrive(session._activity.agent);
      }
    });
    session.on(SessionEventTypes.SpeechCreated, ({ speechHandle }) => {
      speechHandle._addItemAddedCallback((item) => tools.see(item, speechHandle, session.sessionOptions.maxToolSteps));
      this.#checkIdle();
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
    const session = this.#session;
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
      this.#checkIdle();
      try {
        await switchTo(agent, options);
      } catch (error) {
        this.#report(`The switch to ${agent.id}`, error);
        throw error;
      } finally {
        this.#switches--;
        this.#checkIdle();
      }
    };
  }

  /** Once LiveKit has done all that it can at this instant, gives it the caller's words, or finds whether it is idle. */
  #checkIdle(): void {
    this.#host.setBusy(true);
    if (this.#checkingIdle) return;
    this.#checkingIdle = true;
    const { events } = this.#host.trace;
    const seen = events.length;
    this.#host.clock.whenIdle(() => {
      this.#checkingIdle = false;
      if (this.#ended || !this.#session._started) return;
      // An instant agent switch finishes before a turn of the same instant is delivered, so it cannot drop the turn.
      if (events.length > seen || this.#instruments.input.commit()) return this.#checkIdle();
      if (this.#switches > 0 || this.#session._closing) return;
      const [task] = runningTasksOf(this.#session._activity);
      if (!task) this.#host.setBusy(false);
      else if (task !== this.#awaited) task.addDoneCallback(() => this.#checkIdle());
      this.#awaited = task;
      this.#callerWait.restart();
    });
  }

  /** Closing a session makes whatever is under way in it throw, which is no fault of the agent's. */
  #report(place: string, error: unknown): void {
    const closing = this.#ended !== undefined || this.#session._closing;
    if (closing && (place !== "onExit" || error instanceof llm.ToolError)) return;
    this.#transitions.stack.report(`${place} threw: ${errorMessageOf(error)}`);
  }
}
