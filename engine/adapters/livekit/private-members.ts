/**
 * All that the adapter uses of LiveKit beyond its public API. It calls or wraps three private members:
 *
 * - `AgentSession._updateActivity`. Every agent and task enters a session there, before any of its code has run, and
 *   only its options tell a task's start from a handoff.
 * - `AgentActivity.waitForIdle`. It polls every millisecond while anybody speaks or the caller is away, and a
 *   background tool calls it directly.
 * - `runWithJobContextAsync`. Nothing else makes `getJobContext()` work.
 *
 * Four more names are tagged `@internal`, and the names of LiveKit's tasks are undocumented. They are at the end.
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
export function runBeforeIdleWaits(agent: voice.Agent, before: () => Promise<void>): void {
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

/**
 * @livekit/agents reads a participant's public fields through `info` too. The public constructor would set it, but
 * needs a native handle, and a false one crashes the process when it is collected.
 */
export const withParticipantInfo = <Participant extends object>(participant: Participant): Participant =>
  Object.defineProperty(participant, "info", { value: participant });

export const REPLY_TASK_NAME = "AgentActivity.pipelineReply";
export const SAY_TASK_NAME = "AgentActivity.tts_say";
export const ON_ENTER_TASK_NAME = "AgentActivity_onEnter";
export const TOOL_OR_HOOK_TASK_NAME_PATTERN = /^performToolExecution:(.*)|^AgentActivity_(.*)/;
