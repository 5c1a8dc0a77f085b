import { AsyncLocalStorage } from "node:async_hooks";
import type { voice } from "@livekit/agents";
import type { Connection } from "../../host/adapter.ts";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import { errorMessageOf } from "../../input/errors.ts";
import type { CallerTurn, EndReason } from "../../trace/events.ts";
import { World } from "../../world/world.ts";
import type { AgentPatterns } from "../app/agent-names.ts";
import { runAsAppCode } from "../app/interception.ts";
import { AgentNamer, traceNameOfAgent } from "./agent-names.ts";
import { CallerSession } from "./caller-session.ts";
import type { AgentInstrumentation } from "./instrument.ts";
import { ModelRequestRouter } from "./model-requests.ts";
import type { LivekitProgram, ProgramConversation, SessionStartOptions, StartSession } from "./program.ts";
import { SessionRecorder, type SharedSessionServices } from "./session-recorder.ts";
import { type SessionOwner, sessionOwnerStorage } from "./session-takeover.ts";
import { SpeechIo } from "./speech-io.ts";

/** The agent of a conversation that ended before its program started a session. */
const NO_AGENT = "no_agent";

/** A session other than the caller's has no audio. */
const NO_SPEECH: AgentInstrumentation["speech"] = {
  replaceModels: ({ stt, vad, tts }) => ({ stt: stt && null, vad: vad && null, tts: tts && null }),
  instrument() {},
};

/** One conversation with a real `AgentSession`, which a program builds and this takes over when it is started. */
export class LivekitConnection implements Connection, SessionOwner, ProgramConversation {
  readonly callerAudio: Connection["callerAudio"];
  readonly #host: Host;
  readonly #program: LivekitProgram;
  readonly #speech: SpeechIo;
  readonly #parts: SharedSessionServices;
  #caller: CallerSession | undefined;
  /** Runs work in the async context in which the caller's session was started, which has the job. */
  #inSessionContext: (work: () => void) => void = (work) => work();
  #resolveEnded!: (reason: EndReason) => void;
  readonly #ended = new Promise<EndReason>((resolve) => {
    this.#resolveEnded = resolve;
  });
  #hasEnded = false;

  constructor(host: Host, program: LivekitProgram, agents: AgentPatterns) {
    // LiveKit orders its speeches by that clock.
    if (host.clock instanceof World) host.clock.hrtimeReadings = 0;
    this.#parts = { host, namer: new AgentNamer(host.scope, agents), requests: new ModelRequestRouter(host) };
    this.#host = host;
    this.#program = program;
    this.#speech = new SpeechIo(host, () => this.#caller?.checkIdle());
    this.callerAudio = this.#speech.callerAudio;
  }

  get stack(): Stack | undefined {
    return this.#caller?.stack;
  }

  checkIdle(): void {
    this.#caller?.checkIdle();
  }

  recordOtherSession(session: voice.AgentSession, agent: voice.Agent, cause: string): Stack {
    this.#parts.namer.assignName(agent);
    const stack = (this.stack as Stack).spawn(traceNameOfAgent(agent), cause);
    session.stt = session.vad = session.tts = undefined;
    session.updateOptions({ turnHandling: { turnDetection: null } });
    return new SessionRecorder(this.#parts, session, agent, stack, NO_SPEECH).transitions.stack;
  }

  async run(): Promise<void> {
    void sessionOwnerStorage.run(this, () => runAsAppCode(this.#host, () => this.#runProgram()));
    const reason = await this.#ended;
    const caller = this.#caller;
    let programShutdown: Promise<void> | undefined;
    const shutDownProgram = (): Promise<void> => (programShutdown ??= this.#program.shutDown());
    const shutDown = async (): Promise<void> => {
      await caller?.close();
      await shutDownProgram();
    };
    await this.#host.tools.close(new Promise((resolve) => this.#inSessionContext(() => resolve(shutDown()))));
    // As a worker does, it goes on even if the session never closed.
    await shutDownProgram();
    this.#parts.requests.hangUp();
    if (caller) caller.end(reason);
    else this.#host.start(NO_AGENT).end(reason);
  }

  async takeOver(session: voice.AgentSession, options: SessionStartOptions, start: StartSession): Promise<void> {
    if (this.#caller?.session === session) return start(options);
    if (this.#caller) return this.#program.startOtherSession(session, options, start);
    // Nobody is left to talk to, and nothing would close the session.
    if (this.#hasEnded) return new Promise(() => {});
    this.#parts.namer.assignName(options.agent);
    this.#inSessionContext = AsyncLocalStorage.snapshot();
    this.#caller = new CallerSession(this.#parts, session, options.agent, this.#speech, () => this.#program.isBusy);
    try {
      await this.#program.startCallerSession(session, options, start);
    } catch (error) {
      this.#caller.failToStart(error);
      throw error;
    }
    this.#caller.markStarted();
  }

  /** Never called: LiveKit hears `callerAudio`, and decides what interrupts. */
  interrupt(): void {}

  hear(turn: Pick<CallerTurn, "turn" | "text" | "keys">): void {
    this.#host.setBusy(true);
    const fate = turn.keys === undefined ? "as-text" : this.#program.receiveKeys(turn.keys);
    if (fate === "as-text") this.#inSessionContext(() => this.#speech.hear(turn));
    else if (fate === "heard") {
      this.stack?.deliver(turn.turn);
      // An app may collect several keys before it answers.
      this.#host.ignoreTurn();
    }
    this.#caller?.checkIdle();
  }

  close(reason: EndReason): void {
    this.#hasEnded = true;
    this.#inSessionContext(() => {
      this.#speech.hangUp();
      this.#caller?.hangUp(reason);
      this.#parts.requests.hangUp();
      this.#program.hangUp(reason);
    });
    this.#resolveEnded(reason);
  }

  waits(): string[] {
    const session = this.#caller?.waits() ?? [`${this.#program.name} has not started an AgentSession`];
    return [...session, ...this.#program.waits()];
  }

  async #runProgram(): Promise<void> {
    try {
      await this.#program.run(this);
    } catch (error) {
      const { name } = this.#program;
      if (this.#caller) return this.#caller.report(name, error);
      if (this.#hasEnded) return;
      await this.#host.scope.abort("bench.adapter", `${name} threw before a session started: ${errorMessageOf(error)}`);
    }
  }
}
