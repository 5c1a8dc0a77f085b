/** Which failures of a perturbed run count. Those that come from the perturbation itself, or from a script, do not. */

import { isExpectable } from "../../engine/scoring/expected-failures.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { createFailure, type Failure, type FailureCode } from "../../engine/trace/failure.ts";
import { INJECTED_FAULT_MARKER } from "../../simulators/faults/perturb.ts";
import type { PerturbedRunRecorder } from "../../simulators/faults/probe.ts";

/** The failures of the same run without its perturbations and its `expect`. */
export interface UnperturbedFailures {
  failures: readonly Failure[];
  /** Set if the `expect` that may ask for them was left out, as it is by `explore` and `basedOn`. */
  areIntended: boolean;
}

/** What a script does only in a perturbed run says nothing of the agents: it was not written for that run. */
const SCRIPT_CAUSED_FAILURE_CODES: readonly FailureCode[] = [
  "agent.bad-call",
  "agent.call-dropped",
  "agent.step-cap",
  "script.lines-unsaid",
];

/** A scenario that never calls such a tool has no reason to say how it is approved. */
const APPROVAL_NEEDED_MESSAGE = "needs approval. Give openaiAgents()";
const UNSET_STATE_ADVICE = "Export a function named state from the agent's file, or write a scenario.";

/** What is thrown in place of a model's error: by the AI SDK and its UI stream, LiveKit's FallbackAdapter, and a task whose session it closed. */
const MASKED_MODEL_ERROR_PATTERN =
  /^No output generated\.|^An error occurred\.$|all LLMs failed|AgentTask \S+ is cancelled/;

const firstLineWithoutDigits = (message: string): string => message.split("\n", 1)[0]?.replace(/\d+/g, "") ?? "";

export const isSameFailure = (a: Failure, b: Failure): boolean =>
  a.code === b.code && firstLineWithoutDigits(a.message) === firstLineWithoutDigits(b.message);

export function dropInducedFailures(
  found: readonly Failure[],
  events: readonly TraceEvent[],
  probe: PerturbedRunRecorder,
  unperturbed: UnperturbedFailures | undefined,
): Failure[] {
  return found.flatMap((each) => {
    const { code, seq = 0 } = each;
    if (isCausedByInjectedFault(each, events)) return [];
    if (probe.hasDeparted && code === "agent.error" && each.message.includes(APPROVAL_NEEDED_MESSAGE))
      return createFailure("bench.adapter", { message: each.message, seq });
    const unset = unsetStateFieldBeforeCrash(each, events, probe);
    if (unset !== undefined) {
      const message = `Nobody gave the state a field ${unset}, so this cannot be judged: ${each.message.split("\n", 1)[0]}`;
      return createFailure("bench.state", { message: `${message}\n${UNSET_STATE_ADVICE}`, seq });
    }
    if (unperturbed?.failures.some((other) => isSameFailure(each, other))) {
      return unperturbed.areIntended && isExpectable(code) ? [] : each;
    }
    if (probe.fired.size > 0 && (SCRIPT_CAUSED_FAILURE_CODES.includes(code) || code === "script.fault-missed"))
      return [];
    const hasDiverged =
      code === "script.impossible-answer"
        ? probe.fired.size > 0
        : code === "agent.tool-bug" && probe.divergedAt !== undefined && seq >= probe.divergedAt;
    if (!hasDiverged) return each;
    const message = `The model's script no longer fits the conversation, so this cannot be judged: ${each.message}`;
    return createFailure("bench.script-diverged", { message, seq });
  });
}

/** The field of an unset state that was last read since the model's answer, if `failure` is a crash. */
function unsetStateFieldBeforeCrash(
  { code, kind, seq }: Failure,
  events: readonly TraceEvent[],
  { unsetStateReads }: PerturbedRunRecorder,
): string | undefined {
  if (unsetStateReads.length === 0 || !(kind === "crash" || code === "agent.tool-bug" || code === "agent.error"))
    return undefined;
  const end = seq ?? events.length;
  const start = events.findLastIndex(({ type }, at) => at < end && type === "model_response");
  return unsetStateReads.findLast((read) => read.seq > start && read.seq <= end + 1)?.field;
}

/** Whether a failure is only the injected fault itself, giving up on a model that was made to fail, or unused steps. */
function isCausedByInjectedFault({ code, message, seq = 0 }: Failure, events: readonly TraceEvent[]): boolean {
  // The failure's own message may go on with a server's output, which tells of faults that it recovered from too.
  const event = events[seq];
  if (code === "agent.error") {
    const thrown = event?.type === "error" ? event.message : message;
    if (MASKED_MODEL_ERROR_PATTERN.test(thrown) && endsWithInjectedFault(events.slice(0, seq))) return true;
    return thrown.includes(INJECTED_FAULT_MARKER);
  }
  if (code !== "invariant.turn-unanswered") return code === "script.left-over";
  const nextTurn = events.findIndex(({ type }, at) => at > seq && type === "caller_turn");
  return endsWithInjectedFault(events.slice(seq, nextTurn < 0 ? undefined : nextTurn));
}

function endsWithInjectedFault(events: readonly TraceEvent[]): boolean {
  const last = events.findLast((event) => event.type === "model_response");
  const errors = [last?.error, ...events.map(speechErrorOf)];
  return errors.some((error) => error?.includes(INJECTED_FAULT_MARKER));
}

function speechErrorOf(event: TraceEvent): string | undefined {
  if (event.type === "words_dropped") return event.reason;
  return event.type === "synthesis_failed" ? event.error : undefined;
}
