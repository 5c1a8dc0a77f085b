/**
 * The adapter's only uses of the private members of @livekit/agents. There are three:
 *
 * - `AgentSession._updateActivity`. Every agent and task enters a session there, before any of its code has run, and
 *   only its options tell a task's start from a handoff.
 * - `AgentActivity.waitForIdle`. It polls every millisecond while anybody speaks or the caller is away, and a
 *   background tool calls it directly.
 * - `runWithJobContextAsync`. Nothing else makes `getJobContext()` work.
 *
 * The names at the end are tagged `@internal` too, but any plugin or test needs them to use the public classes.
 */
import { runWithJobContextAsync, type voice } from "@livekit/agents";

export type AgentSwitchKind = "handoff" | "start task" | "resume";

/** `wrapper` is called for each switch, the one to the first agent included. `proceed` makes it. */
export function wrapAgentSwitches(
  session: voice.AgentSession,
  wrapper: (agent: voice.Agent, kind: AgentSwitchKind, proceed: () => Promise<void>) => Promise<void>,
): void {
  const switchTo = session._updateActivity.bind(session);
  session._updateActivity = (agent, options = {}) => {
    const { newActivity, previousActivity } = options;
    const kind = newActivity === "resume" ? "resume" : previousActivity === "pause" ? "start task" : "handoff";
    return wrapper(agent, kind, () => switchTo(agent, options));
  };
}

function activityOf(agent: voice.Agent): ReturnType<voice.Agent["getActivityOrThrow"]> | undefined {
  try {
    return agent.getActivityOrThrow();
  } catch {
    // The agent has yet to start, or has left its session.
    return undefined;
  }
}

/** Whatever waits for the running `agent` and the caller to be idle waits for `before` first. */
export function precedeIdleWaits(agent: voice.Agent, before: () => Promise<void>): void {
  const activity = activityOf(agent);
  if (!activity || Object.hasOwn(activity, "waitForIdle")) return;
  const waitForIdle = activity.waitForIdle.bind(activity);
  activity.waitForIdle = async (options) => {
    if (options?.waitForUser !== false) await before();
    return waitForIdle(options);
  };
}

export const runInJobContext = runWithJobContextAsync;

/** No class can be constructed without a logger, and a turn detector's public `predict` returns a `Future`. */
export { Future, initializeLogger, loggerOptions } from "@livekit/agents";

/** @livekit/agents reads a participant's public fields through `info` too, so a simulated one must have it. */
export const withParticipantInfo = <Participant extends object>(participant: Participant): Participant =>
  Object.defineProperty(participant, "info", { value: participant });
