/** One LiveKit job, as a worker's process would run it, against a simulated server. */
import { AsyncLocalStorage } from "node:async_hooks";
import { type AgentDefinition, JobContext, JobProcess, type RunningJobInfo, voice } from "@livekit/agents";
import { Room, RoomEvent } from "@livekit/rtc-node";
import type { Host } from "../../../host/host.ts";
import { errorMessageOf } from "../../../input/errors.ts";
import { PLACEHOLDER_KEY } from "../../../input/placeholder-keys.ts";
import type { EndReason } from "../../../trace/events.ts";
import type { RoomAction } from "../../../trace/room-action.ts";
import { endOfCurrentInstant, type TimerHandle } from "../../../world/clock.ts";
import { interceptAppRequests } from "../../app/interception.ts";
import { runInJobContext } from "../private-members.ts";
import type { LivekitProgram, ProgramConversation, SessionStartOptions, StartSession } from "../program.ts";
import { TransferConsultation } from "./consultation.ts";
import { SIMULATED_SERVER_URL, type SimulatedJobApi, setCurrentJob } from "./current-job.ts";
import { provideLivekitPlaceholders } from "./keys.ts";
import type { JobSettings } from "./options.ts";
import "./package-exports.ts";
import { SimulatedServer } from "./server.ts";
import { ServerApi } from "./server-api.ts";

const JOB_ID = "AJ_offbook";
const AGENT_IDENTITY = `agent-${JOB_ID}`;
/** How long LiveKit waits for `entry` to return once the job is over. */
const ENTRY_SHUTDOWN_TIMEOUT_MS = 15_000;
/** A worker's default `sessionEndTimeout` and `shutdownProcessTimeout`. */
const SESSION_END_TIMEOUT_MS = 300_000;
const SHUTDOWN_CALLBACK_TIMEOUT_MS = 60_000;
/** How long the caller waits for an entry file's greeting, if `entry` is still running after `session.start()`. */
const GREETING_WAIT_MS = 5000;

/** The code that a job runs. */
export interface JobProgramSource {
  /** What a failure calls it. */
  readonly name: string;
  /** An entry file's own code has a room to give to its session, and may greet the caller late. */
  readonly isEntryFile: boolean;
  readonly sessionOptions?: object;
  load(): AgentDefinition | Promise<AgentDefinition>;
}

/** The line carries the audio, so LiveKit's `RoomIO` only follows the participant and the room. */
const withoutRoomMedia = ({ inputOptions, outputOptions, ...options }: SessionStartOptions): SessionStartOptions => ({
  ...options,
  inputOptions: { ...inputOptions, audioEnabled: false },
  outputOptions: { ...outputOptions, audioEnabled: false, transcriptionEnabled: false },
  record: false,
});

export class SimulatedJob implements LivekitProgram, SimulatedJobApi {
  readonly sessionOptions: object | undefined;
  readonly #host: Host;
  readonly #source: JobProgramSource;
  readonly #server: SimulatedServer;
  readonly #context: JobContext;
  readonly #shutdownCallbacks: (() => unknown)[] = [];
  readonly #consultations: TransferConsultation[] = [];
  #conversation!: ProgramConversation;
  #definition: AgentDefinition | undefined;
  #inJob: <T>(work: () => T) => T = (work) => work();
  /** Set while `entry` runs. */
  #entry: Promise<unknown> | undefined;
  #greetingWait: TimerHandle | undefined;
  /** Those that an entry file gave to the caller's session. */
  #inputOptions: SessionStartOptions["inputOptions"];
  #outputOptions: SessionStartOptions["outputOptions"];
  hasAvatar = false;

  constructor(host: Host, source: JobProgramSource, settings: JobSettings) {
    this.#host = host;
    this.#source = source;
    this.sessionOptions = source.sessionOptions;
    this.#server = new SimulatedServer(this, host.clock, settings);
    this.#context = this.#createContext(settings);
    this.#server.onHumanJoined = (room, participant, human) => {
      const consultation = this.#consultations.findLast((each) => room.has(each.room));
      if (consultation) consultation.talk(room, participant, human);
      else if (human.says.length > 0) this.refuse("A human who speaks outside the room of a warm transfer");
      this.#refuseUnlinkedCaller();
      this.#conversation.checkIdle();
    };
    const api = new ServerApi(this, this.#server);
    interceptAppRequests(host, (request) => api.respond(request));
  }

  get name(): string {
    return this.#source.name;
  }

  get isBusy(): boolean {
    return this.#greetingWait !== undefined || !this.#server.caller || this.#consultations.some(({ isOpen }) => isOpen);
  }

  waits(): string[] {
    if (!this.#server.caller) return ["The caller is outbound, and the app has not dialled a number into its room"];
    return this.#consultations.some(({ isOpen }) => isOpen) ? ["The side call of a warm transfer is still open"] : [];
  }

  async run(conversation: ProgramConversation): Promise<void> {
    this.#conversation = conversation;
    setCurrentJob(this);
    provideLivekitPlaceholders();
    const context = this.#context;
    const definition = await this.#source.load();
    this.#definition = definition;
    await definition.prewarm?.(context.proc);
    try {
      this.#entry = runInJobContext(context, async () => {
        this.#inJob = AsyncLocalStorage.snapshot();
        await definition.entry(context);
      });
      await this.#entry;
    } finally {
      this.#entry = undefined;
      this.#endGreetingWait();
    }
  }

  async startCallerSession(_: voice.AgentSession, options: SessionStartOptions, start: StartSession): Promise<void> {
    if (!this.#source.isEntryFile) return start({ agent: options.agent, record: false });
    if (options.room !== this.#context.room)
      this.refuse("A first session that is not started with { room: ctx.room }", "The caller is in that room.");
    if (this.#host.voice && options.inputOptions?.audioEnabled === false)
      this.refuse("A voice call to a session whose inputOptions turn audio off", "Remove voice from the scenario.");
    this.#inputOptions = options.inputOptions;
    this.#outputOptions = options.outputOptions;
    this.#refuseUnlinkedCaller();
    await start(withoutRoomMedia(options));
    if (this.#entry) this.#greetingWait = this.#host.clock.after(GREETING_WAIT_MS, () => this.#endGreetingWait());
  }

  async startOtherSession(
    session: voice.AgentSession,
    options: SessionStartOptions,
    start: StartSession,
  ): Promise<void> {
    const { room, agent } = options;
    if (!room) {
      const stack = this.#conversation.recordOtherSession(session, agent, "a second session");
      session.on(voice.AgentSessionEventTypes.Close, () => stack.return("its session closed", {}));
      return start({ ...options, record: false });
    }
    if (room === this.#context.room) this.refuse("A second AgentSession in the caller's room");
    this.#consultations.push(new TransferConsultation(this.#host, this, this.#conversation, { session, agent, room }));
    await start(withoutRoomMedia(options));
  }

  receiveKeys(keys: string): "heard" | "lost" | "as-text" {
    const { caller, jobRoom } = this.#server;
    if (caller && this.#inJob(() => jobRoom.sendKeys(caller, keys))) return "heard";
    return this.#source.isEntryFile ? "lost" : "as-text";
  }

  hangUp(reason: EndReason): void {
    this.#greetingWait?.cancel();
    // An avatar, which publishes the agent's audio itself, may start after the session.
    if (this.#host.voice && this.#outputOptions?.audioEnabled === false && !this.hasAvatar)
      this.#report("The caller heard nothing: the session's outputOptions turn audio off, and no avatar was started.");
    if (reason === "agent" || reason === "failure") return;
    try {
      this.#inJob(() => this.#server.callerHangsUp());
    } catch (error) {
      this.#report(`A listener for participantDisconnected threw: ${errorMessageOf(error)}`);
    }
  }

  shutDown(): Promise<void> {
    return this.#inJob(async () => {
      const context = this.#context;
      const entry = this.#entry?.catch(() => {});
      if (entry) await Promise.race([entry, this.#host.scope.waitGracePeriod(ENTRY_SHUTDOWN_TIMEOUT_MS)]);
      const { onSessionEnd } = this.#definition ?? {};
      if (onSessionEnd) await this.#runCallback("onSessionEnd", () => onSessionEnd(context), SESSION_END_TIMEOUT_MS);
      await context.room.disconnect();
      await Promise.all(
        this.#shutdownCallbacks.map((callback) =>
          this.#runCallback("A shutdown callback", callback, SHUTDOWN_CALLBACK_TIMEOUT_MS),
        ),
      );
      // A listener may have begun a request to the server that nothing awaits.
      await endOfCurrentInstant(this.#host.clock);
    });
  }

  async connectRoom(room: Room, token: string): Promise<void> {
    // A real connection takes a round trip, so all that the app has begun goes first.
    if (this.#source.isEntryFile) await endOfCurrentInstant(this.#host.clock);
    const server = this.#server;
    const { sub, video } =
      room === this.#context.room
        ? { sub: AGENT_IDENTITY, video: { room: server.jobRoom.name } }
        : JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString() || "{}");
    if (!video?.room) this.refuse("room.connect() with a token that names no room");
    server.getOrCreateRoom(video.room).connect(room, sub);
  }

  record(action: RoomAction): void {
    if (this.#conversation.stack?.isOpen !== false) this.#host.trace.record({ type: "room_action", ...action });
  }

  refuse(feature: string, remedy = "If a tool uses it, give that tool a stand-in in tools."): never {
    const message = `${feature} is not simulated. ${remedy}`;
    void this.#host.scope.abort("bench.not-simulated", message);
    throw new Error(message);
  }

  #createContext({ job }: JobSettings): JobContext {
    const { jobRoom } = this.#server;
    const { sid, name, metadata } = jobRoom;
    const info = {
      acceptArguments: { name: "", identity: AGENT_IDENTITY, metadata: "" },
      job: {
        id: JOB_ID,
        dispatchId: "AD_offbook",
        metadata: "",
        agentName: "",
        attributes: {},
        ...job,
        room: { sid, name, metadata },
      },
      url: SIMULATED_SERVER_URL,
      token: PLACEHOLDER_KEY,
      workerId: "AW_offbook",
      apiKey: PLACEHOLDER_KEY,
      apiSecret: PLACEHOLDER_KEY,
    } as unknown as RunningJobInfo;
    const room = new Room();
    const end = (): void => this.#host.end("agent");
    const executor = { doInference: async (method: string) => this.refuse(`The inference runner ${method}`) };
    const context = new JobContext(new JobProcess(), info, room, () => {}, end, executor);
    context.addShutdownCallback = (callback) => void this.#shutdownCallbacks.push(callback);
    room.on(RoomEvent.Disconnected, end);
    room.on(RoomEvent.ParticipantDisconnected, (participant) => participant === this.#server.caller && end());
    return context;
  }

  /** In production such a session would wait for another participant, and never hear this one. */
  #refuseUnlinkedCaller(): void {
    const { caller } = this.#server;
    const { participantIdentity: identity, participantKinds: kinds } = this.#inputOptions ?? {};
    if (caller && identity && identity !== caller.identity) {
      const remedy = "Set participant.identity, or for an outbound call the identity that the app dials with.";
      this.refuse(`The participant ${identity} of inputOptions`, `The caller is ${caller.identity}. ${remedy}`);
    }
    if (caller && kinds && !kinds.includes(caller.kind)) {
      const remedy = 'For a SIP caller, give participant: { attributes: { "sip.phoneNumber": "+12025550100" } }.';
      this.refuse("A participant of the participantKinds of inputOptions", `The caller is of another kind. ${remedy}`);
    }
  }

  #endGreetingWait(): void {
    if (!this.#greetingWait) return;
    this.#greetingWait.cancel();
    this.#greetingWait = undefined;
    this.#conversation.checkIdle();
  }

  /** LiveKit only logs a callback's error, and gives up on one that is too slow. */
  async #runCallback(name: string, callback: () => unknown, timeoutMs: number): Promise<void> {
    let timer: TimerHandle | undefined;
    const failure = await new Promise<string | undefined>((resolve) => {
      timer = this.#host.clock.after(timeoutMs, () => resolve(`had not finished after ${timeoutMs / 1000} s.`));
      (async () => callback())().then(
        () => resolve(undefined),
        (error) => resolve(`threw: ${errorMessageOf(error)}`),
      );
    });
    timer?.cancel();
    if (failure) this.#report(`${name} ${failure}`);
  }

  #report(message: string): void {
    const { stack } = this.#conversation;
    if (stack) stack.report(message);
    else void this.#host.scope.abort("bench.adapter", message);
  }
}
