import { AsyncLocalStorage } from "node:async_hooks";
import { type Task, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import { END_CAUSES, type Stack } from "../../host/stack.ts";
import { errorMessageOf } from "../../input/errors.ts";
import type { EndReason } from "../../trace/events.ts";
import { ConditionWaiters } from "../../world/conditions.ts";
import { traceNameOfAgent } from "./agent-names.ts";
import { CallerWaitDetector } from "./caller-wait.ts";
import { SessionIdleWaiter } from "./idle-waits.ts";
import type { ModelRequestRouter } from "./model-requests.ts";
import { REPLY_TASK_NAME } from "./private-members.ts";
import { SessionRecorder, type SharedSessionServices } from "./session-recorder.ts";
import type { SpeechIo } from "./speech-io.ts";
import { useUserDataAsState } from "./user-data.ts";

const SessionEventTypes = voice.AgentSessionEventTypes;
const AWAY_CALLER_MESSAGE =
  'LiveKit never spoke the result of a background tool. It holds one back while the caller is "away", as a caller is after userAwayTimeout of silence. Raise that, or set it to null.';

/** The session that talks to the caller, from just before LiveKit starts it. It finds when the caller may speak. */
export class CallerSession {
  readonly session: voice.AgentSession;
  readonly stack: Stack;
  readonly #host: Host;
  readonly #requests: ModelRequestRouter;
  readonly #speech: SpeechIo;
  readonly #isProgramBusy: () => boolean;
  readonly #recorder: SessionRecorder;
  readonly #idleWaits: SessionIdleWaiter;
  readonly #callerWait: CallerWaitDetector;
  readonly #conditions = new ConditionWaiters();
  readonly #inSessionContext = AsyncLocalStorage.snapshot();
  readonly #awaitedTasks = new WeakSet<Task<unknown>>();
  #started = false;
  #ended = false;
  #closed = false;
  #checkingIdle = false;

  constructor(
    parts: SharedSessionServices,
    session: voice.AgentSession,
    first: voice.Agent,
    speech: SpeechIo,
    isProgramBusy: () => boolean,
  ) {
    const { host, requests } = parts;
    this.session = session;
    this.stack = host.start(traceNameOfAgent(first));
    this.#host = host;
    this.#requests = requests;
    this.#speech = speech;
    this.#isProgramBusy = isProgramBusy;
    requests.mainStack = this.stack;
    useUserDataAsState(host, session);
    speech.attach(session, () => this.stack);
    this.#recorder = new SessionRecorder(parts, session, first, this.stack, speech);
    this.#idleWaits = new SessionIdleWaiter(session, this.#recorder);
    this.#recorder.onChange = () => {
      this.#idleWaits.notify();
      this.checkIdle();
    };
    this.#callerWait = new CallerWaitDetector(host, session, () => this.#runningTasks());
    session.on(SessionEventTypes.SpeechCreated, () => this.checkIdle());
    session.on(SessionEventTypes.Close, ({ error }) => {
      this.#closed = true;
      if (error)
        this.stack.report(`LiveKit closed the session: ${errorMessageOf("error" in error ? error.error : error)}`);
      host.end(error ? "failure" : "agent");
      this.#conditions.notify();
    });
  }

  markStarted(): void {
    this.#started = true;
    this.checkIdle();
    this.#conditions.notify();
  }

  /** LiveKit has closed the session, and reports that to nobody. */
  failToStart(error: unknown): void {
    this.report("session.start()", error);
    this.#started = this.#closed = true;
    this.#host.end("failure");
    this.#conditions.notify();
  }

  hangUp(reason: EndReason): void {
    if (reason === "finished" && this.#idleWaits.isHeldByAwayCaller) this.stack.report(AWAY_CALLER_MESSAGE);
    this.#ended = this.#recorder.isClosing = true;
    this.#recorder.transitions.endCause = END_CAUSES[reason];
  }

  /** Closes the session as a participant's leaving does. */
  async close(): Promise<void> {
    await this.#conditions.until(() => this.#started);
    if (!this.#closed) this.session.shutdown({ drain: false, reason: voice.CloseReason.PARTICIPANT_DISCONNECTED });
    await this.#conditions.until(() => this.#closed);
  }

  end(reason: EndReason): void {
    this.stack.end(reason, this.#recorder.transitions.rootOutcome);
  }

  waits(): string[] {
    if (this.#recorder.isSwitching) return ["LiveKit waits to switch agents"];
    if (this.#recorder.isClosing) return ["LiveKit waits to close the session"];
    if (this.#idleWaits.isHeldByAwayCaller) return ['LiveKit waits for the caller, who is "away", to speak'];
    return this.#runningTasks().map(({ name }) => `LiveKit waits for its task ${name}`);
  }

  report(place: string, error: unknown): void {
    this.#recorder.report(place, error);
  }

  /** Once LiveKit has done all that it can at this instant, gives it the caller's words, or finds whether it is idle. */
  checkIdle(): void {
    this.#host.setBusy(true);
    if (this.#checkingIdle) return;
    this.#checkingIdle = true;
    const { events } = this.#host.trace;
    const [speech, recorder] = [this.#speech, this.#recorder];
    const seen = events.length;
    this.#host.clock.whenIdle(() => {
      this.#checkingIdle = false;
      if (this.#ended || !this.#started) return;
      // An instant agent switch finishes before a turn of the same instant is delivered, so it cannot drop the turn.
      if (events.length > seen || this.#inSessionContext(() => speech.sendWaitingInput())) return this.checkIdle();
      if (recorder.isSwitching || recorder.isClosing || speech.hasPendingInput || this.#isProgramBusy()) return;
      for (const task of recorder.tasks.of(recorder.activeAgent)) {
        if (!this.#awaitedTasks.has(task)) task.addDoneCallback(() => this.checkIdle());
        this.#awaitedTasks.add(task);
      }
      this.#callerWait.restart();
      if (this.#runningTasks().length > 0) return;
      // A task that is tested alone has nobody to return to.
      if (recorder.transitions.rootOutcome) this.#host.end("agent");
      else this.#host.setBusy(false);
    });
  }

  /** Without the preemptive replies, which do nothing until a turn takes them up. */
  #runningTasks(): Task<unknown>[] {
    let waiting = this.#requests.preemptive.waitingCount;
    return this.#recorder.tasks
      .of(this.#recorder.activeAgent)
      .filter(({ name }) => name !== REPLY_TASK_NAME || waiting-- <= 0);
  }
}
