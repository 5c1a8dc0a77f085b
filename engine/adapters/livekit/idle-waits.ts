/** LiveKit polls every millisecond until nobody speaks and the caller is not away. This waits for the events instead. */
import { setTimeout as sleep } from "node:timers/promises";
import { voice } from "@livekit/agents";
import { ConditionWaiters } from "../../world/conditions.ts";
import { runBeforeIdleWaits } from "./private-members.ts";
import type { SessionRecorder } from "./session-recorder.ts";

export class SessionIdleWaiter {
  readonly #session: voice.AgentSession;
  readonly #recorder: SessionRecorder;
  readonly #conditions = new ConditionWaiters();
  #waiting = 0;

  constructor(session: voice.AgentSession, recorder: SessionRecorder) {
    this.#session = session;
    this.#recorder = recorder;
    session.on(voice.AgentSessionEventTypes.UserStateChanged, () => this.notify());
    session.on(voice.AgentSessionEventTypes.AgentStateChanged, () => this.notify());
  }

  /** Whether something, such as a background tool's result, is held back only since the caller has long been silent. */
  get isHeldByAwayCaller(): boolean {
    return this.#waiting > 0 && this.#session.userState === "away";
  }

  /** Call this when the session has switched agents, or is closing. */
  notify(): void {
    const agent = this.#recorder.activeAgent;
    if (agent) runBeforeIdleWaits(agent, () => this.#untilLineIsQuiet(agent));
    this.#conditions.notify();
  }

  async #untilLineIsQuiet(agent: voice.Agent): Promise<void> {
    const recorder = this.#recorder;
    const mayGoOn = (): boolean =>
      (this.#session.userState === "listening" && this.#session.agentState !== "speaking") ||
      recorder.isClosing ||
      recorder.isSwitching ||
      recorder.activeAgent !== agent;
    if (mayGoOn()) return;
    this.#waiting++;
    await this.#conditions.until(mayGoOn);
    this.#waiting--;
    // Until the next poll.
    await sleep(1);
  }
}
