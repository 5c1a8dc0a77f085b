/** Finds when a hook or a tool that is still running keeps nothing from the caller, who may then speak. */
import type { EventEmitter } from "node:events";
import { Task, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { TimerHandle } from "../../world/clock.ts";
import { ON_ENTER_TASK_NAME } from "./private-members.ts";

const { ConversationItemAdded, UserInputTranscribed } = voice.AgentSessionEventTypes;

/** The silence after which a hook or a tool that listens for the caller's words is taken to be waiting for them. */
const LISTENING_SILENCE_MS = 2000;
/** Likewise for any `onEnter`, which LiveKit runs beside the conversation. It is below LiveKit's `userAwayTimeout`. */
const ON_ENTER_SILENCE_MS = 10_000;

interface CallerSpeechListener {
  event: string;
  listener: unknown;
  /** The hook or tool that added it. */
  owner: Task<unknown>;
}

export class CallerWaitDetector {
  readonly #host: Host;
  readonly #runningTasks: () => Task<unknown>[];
  readonly #emitter: EventEmitter;
  /** Each `onEnter` that has gone on while the caller took a turn. */
  readonly #talkedThrough = new WeakSet<Task<unknown>>();
  #listeners: CallerSpeechListener[] = [];
  #timer: TimerHandle | undefined;

  constructor(host: Host, session: voice.AgentSession, runningTasks: () => Task<unknown>[]) {
    this.#host = host;
    this.#runningTasks = runningTasks;
    this.#emitter = session as unknown as EventEmitter;
    this.#emitter.on("newListener", (event: string, listener: unknown) => {
      const owner = Task.current();
      if (!owner || (event !== ConversationItemAdded && event !== UserInputTranscribed)) return;
      this.#listeners.push({ event, listener, owner });
      this.#checkAfter(LISTENING_SILENCE_MS);
    });
    host.trace.subscribe(({ type }) => {
      const onEnter = this.#onEnter;
      if (onEnter && type === "delivery") this.#talkedThrough.add(onEnter);
      this.restart();
    });
  }

  /** Counts the silence from now. */
  restart(): void {
    this.#timer?.cancel();
    if (this.#listeners.length > 0 || this.#onEnter) this.#checkAfter(LISTENING_SILENCE_MS);
  }

  get #onEnter(): Task<unknown> | undefined {
    return this.#runningTasks().find(({ name }) => name === ON_ENTER_TASK_NAME);
  }

  #checkAfter(delayMs: number, silentMs: number = delayMs): void {
    this.#timer?.cancel();
    this.#timer = this.#host.clock.after(delayMs, () => {
      this.#listeners = this.#listeners.filter(
        ({ event, listener, owner }) => !owner.done && this.#emitter.listeners(event).includes(listener as never),
      );
      const onEnter = this.#runningTasks().length === 1 ? this.#onEnter : undefined;
      const isListening = this.#listeners.length > 0;
      if (!isListening && !onEnter) return;
      if (!isListening && silentMs < ON_ENTER_SILENCE_MS)
        this.#checkAfter(ON_ENTER_SILENCE_MS - silentMs, ON_ENTER_SILENCE_MS);
      // Such an `onEnter` may last for the whole call, so the caller need not wait for it before hanging up.
      else if (onEnter && this.#talkedThrough.has(onEnter)) this.#host.setBusy(false);
      else this.#host.awaitCaller();
    });
  }
}
