/** Why a run does not pass. Programs go by a failure's code, and its message is only for people. */

/** In the order in which failures are listed: causes before their effects, and "bench" last. */
const FAILURE_KINDS = [
  "crash",
  "stuck",
  "agent",
  "invariant",
  "expectation",
  "check",
  "always",
  "script",
  "bench",
] as const;

/** The part before the dot is its kind. */
export type FailureCode =
  | `crash.${"exception" | "rejection"}`
  | `stuck.${"promise" | "timers" | "limit" | "task"}`
  | `agent.${"error" | "tool-bug" | "bad-call" | "call-dropped" | "step-cap"}`
  | `agent.reply-${"cut-off" | "filtered" | "refused"}`
  | `invariant.${"call-result" | "request-pairing" | "turn-delivery" | "turn-unanswered" | "stack" | "speaker" | "after-end"}`
  | `expectation.${string}`
  | `${"check" | "always"}.failed`
  | "check.score"
  | `script.${"ran-out" | "left-over" | "lines-unsaid" | "function-threw" | "handler-threw" | "cue-missed" | "fault-missed"}`
  | "script.impossible-answer"
  | `bench.${"state" | "caller" | "check" | "adapter" | "worker" | "io-timeout" | "host-refused" | "unknown-name"}`
  | `bench.${"reload" | "regrade" | "not-simulated" | "stack-uncertain" | "task-exit-unknown"}`
  | `bench.${"tape-miss" | "live-model" | "script-diverged" | "playback-diverged" | "not-perturbed" | "side-effect"}`
  // Database format 1 stored only the kind.
  | `${(typeof FAILURE_KINDS)[number]}.unknown`;

export interface Failure {
  /** "bench" means that the run could not be judged. Every other kind is a failure of the agents. */
  kind: (typeof FAILURE_KINDS)[number];
  code: FailureCode;
  message: string;
  expected?: string;
  received?: string;
  /** The rule of `always`, or the function in its list, that failed. It is the same in every run. */
  rule?: string;
  /** The event at which it shows. */
  seq?: number;
  /** The frames of users' code in the error's stack. */
  stack?: string;
}

export type FailureDetail = Omit<Failure, "kind" | "code">;

export function createFailure(code: FailureCode, detail: FailureDetail): Failure {
  return { kind: code.slice(0, code.indexOf(".")) as Failure["kind"], code, ...detail };
}

export const compareFailuresCauseFirst = (a: Failure, b: Failure): number =>
  FAILURE_KINDS.indexOf(a.kind) - FAILURE_KINDS.indexOf(b.kind);

export type Verdict = "pass" | "fail" | "error";

export function verdictOf(failures: readonly Failure[]): Verdict {
  if (failures.length === 0) return "pass";
  return failures.every(({ kind }) => kind === "bench") ? "error" : "fail";
}

/** Thrown by a check that cannot tell, such as a judge that broke. It makes the run an error, not a failure. */
export class BenchError extends Error {
  override readonly name = "BenchError";
  code: FailureCode = "bench.check";
}

export const createBenchError = (code: FailureCode, message: string): BenchError =>
  Object.assign(new BenchError(message), { code });

/** A failure in one line. */
export function oneLineFailureReason({ message, expected, received }: Failure): string {
  const detail = [expected && `expected ${expected}`, received && `received ${received}`].filter(Boolean).join(", ");
  return `${message.replaceAll("\n", " ")}${detail && ` (${detail})`}`;
}
