/** One run that goes a step at a time, and is graded only when the test ends it. */

import { errorMessageOf } from "../../../engine/input/errors.ts";
import { cachedSecrets } from "../../../engine/input/secrets.ts";
import type { RunResult } from "../../../engine/scenario/result.ts";
import type { RunScope } from "../../../engine/scenario/run-scope.ts";
import { unexcusedFailuresFrom } from "../../../engine/scoring/breakage.ts";
import type { FinishedConversation } from "../../../engine/scoring/grade.ts";
import { createFailure, type Failure, verdictOf } from "../../../engine/trace/failure.ts";
import { formatFailure } from "../../../reports/terminal/failure.ts";
import { manualCaller, type ResumeCaller } from "../../../simulators/callers/manual.ts";
import type { CallerScriptStep } from "../../../simulators/callers/script-steps.ts";
import { type PreparedRun, runPrepared } from "../run.ts";
import { reportAtExit, reportWhenTestEnds } from "./unseen-failures.ts";

/** The events of one step: from `start`, up to but without `end`. */
export interface StepRange {
  start: number;
  end: number;
}

const GRADING_KEYS = ["expect", "check", "always", "scores"] as const;
const WAITING_TOOL_ADVICE = "If it waits for the caller's words, catch this error: the call goes on.";

export class SteppedRun {
  readonly prepared: PreparedRun;
  /** Set by `begin`. */
  scope!: RunScope;
  /** Set while the caller waits for a step. */
  #resumeCaller: ResumeCaller | undefined;
  /** Set once the conversation is over. */
  #conversation: FinishedConversation | undefined;
  #beginGrading: (() => void) | undefined;
  /** Told when the caller waits, or the conversation is over. */
  #onRest: (() => void) | undefined;
  #result!: Promise<RunResult>;
  #ending: Promise<RunResult> | undefined;
  #inProgress: { functionName: string; done: Promise<unknown> } | undefined;
  /** The messages of the failures that a step has rejected with. */
  readonly #thrownMessages = new Set<string>();
  #cancelExitReport: (() => void) | undefined;

  constructor(prepared: PreparedRun) {
    this.prepared = prepared;
  }

  get hasEnded(): boolean {
    return this.#conversation !== undefined;
  }

  /** Runs until the agents first wait for the caller. */
  async begin(): Promise<StepRange> {
    const { job } = this.prepared;
    const caller = manualCaller((resume) => {
      this.#resumeCaller = resume;
      this.#onRest?.();
    });
    this.#result = runPrepared({
      ...this.prepared,
      job: {
        ...job,
        scenario: { ...job.scenario, caller },
        onScope: (scope) => {
          this.scope = scope;
        },
        beforeGrading: (conversation) =>
          new Promise((beginGrading) => {
            [this.#conversation, this.#beginGrading] = [conversation, beginGrading];
            this.#onRest?.();
          }),
      },
    });
    try {
      const range = await this.#untilRest(0);
      this.#cancelExitReport = reportAtExit(() => this.#describeNeverEnded());
      return range;
    } catch (error) {
      // The test is given no call that it could end.
      await this.#finish().catch(() => {});
      throw error;
    }
  }

  step(functionName: string, step: CallerScriptStep): Promise<StepRange> {
    return this.exclusively(functionName, async () => {
      if (!this.#resumeCaller)
        throw new Error(`${functionName} was called after the call had ended. ${this.#describeEnding()}`);
      const { events } = this.scope.trace;
      const start = events.length;
      this.#resume(step);
      const range = await this.#untilRest(start);
      const types = new Set(events.slice(start).map(({ type }) => type));
      if ((typeof step === "string" || "press" in step) && !types.has("caller_turn"))
        throw new Error(`The call ended before ${functionName} had reached the agents. ${this.#describeEnding()}`);
      // Agents that cannot move may be waiting for the caller. That is believed if they have spoken, or are given keys.
      const stall = types.has("speech") || Object(step).press ? undefined : this.scope.stalls?.failure;
      if (stall) throw this.#stepError([stall], `  ${WAITING_TOOL_ADVICE}`);
      return range;
    });
  }

  /** Runs `work`, unless other work has yet to finish. */
  async exclusively<Result>(functionName: string, work: () => Promise<Result>): Promise<Result> {
    if (this.#inProgress)
      throw new Error(
        `${functionName} was called before ${this.#inProgress.functionName} had finished. Await each step.`,
      );
    const done = work();
    this.#inProgress = { functionName, done };
    try {
      return await done;
    } finally {
      this.#inProgress = undefined;
    }
  }

  end(): Promise<RunResult> {
    return (
      this.#ending ??
      this.exclusively("end()", () => {
        this.#ending = this.#finish().then((result) => this.#reportedUnlessRead(result));
        return this.#ending;
      })
    );
  }

  /** It never rejects, since that would hide the error of a test that has failed. */
  async dispose(): Promise<void> {
    while (this.#inProgress) await this.#inProgress.done.catch(() => {});
    if (this.#ending) return;
    await this.end().catch((error: unknown) => reportWhenTestEnds(() => errorMessageOf(error)));
  }

  /** The error that shows `failures` as `offbook run` does. */
  errorFor(failures: readonly Failure[], advice?: string): Error {
    const heading = { ...this.prepared.job.key, verdict: verdictOf(failures), file: null };
    const message = cachedSecrets().blank(formatFailure(heading, failures, this.scope.trace.events));
    return Object.assign(new Error(advice ? `${message}\n\n${advice}` : message), { failures });
  }

  #resume(step?: CallerScriptStep): void {
    const resume = this.#resumeCaller;
    this.#resumeCaller = undefined;
    resume?.(step);
  }

  async #untilRest(start: number): Promise<StepRange> {
    await this.#rest();
    const stopped = this.#conversation?.stopped;
    const failures = unexcusedFailuresFrom(start, this.scope, stopped, this.prepared.job.scenario.expect);
    if (failures.length === 0) return { start, end: this.scope.trace.events.length };
    // Grading closes what the run opened, and a test that this error fails may never ask for it.
    if (stopped) await this.#finish().catch(() => {});
    throw this.#stepError(failures);
  }

  /** It rejects if the run itself does. */
  #rest(): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#onRest = () => resolve(undefined);
      this.#result.catch(reject);
    });
  }

  async #finish(): Promise<RunResult> {
    this.#cancelExitReport?.();
    if (this.#resumeCaller) {
      this.#resume();
      await this.#rest();
    }
    this.#beginGrading?.();
    return this.#result;
  }

  #stepError(failures: readonly Failure[], advice?: string): Error {
    for (const { message } of failures) this.#thrownMessages.add(cachedSecrets().blank(message));
    return this.errorFor(failures, advice);
  }

  #describeEnding(): string {
    const stopped = this.#conversation?.stopped;
    if (stopped) return `It broke: ${cachedSecrets().blank(stopped.message)}`;
    const reason = this.scope.trace.events.findLast((event) => event.type === "ending")?.reason;
    return reason === "agent" ? "The agent ended it." : reason === "failure" ? "The agent failed." : "The caller left.";
  }

  #wasThrown = ({ message }: Failure): boolean => this.#thrownMessages.has(cachedSecrets().blank(message));

  /** A test may leave before a script that it shares with others is over, so steps that are left over are not reported. */
  #reportedUnlessRead(result: RunResult): RunResult {
    const unseen = result.failures.filter(
      (failure) => failure.code !== "script.left-over" && !this.#wasThrown(failure),
    );
    if (unseen.length === 0) return result;
    let { message }: { message?: string } = this.errorFor(unseen, "  The test never read the result of this call.");
    reportWhenTestEnds(() => message);
    return new Proxy(result, {
      get(target, key) {
        if (key !== "then") message = undefined;
        return Reflect.get(target, key);
      },
    });
  }

  #describeNeverEnded(): string | undefined {
    const stall = this.scope.stalls?.failure;
    if (stall && !this.#wasThrown(stall)) return this.errorFor([stall]).message;
    const key = GRADING_KEYS.find((each) => this.prepared.job.scenario[each]);
    if (!key) return undefined;
    const message = `The call was never ended, so its ${key} was not checked. Call end(), or open it with "await using".`;
    return this.errorFor([createFailure("bench.caller", { message })]).message;
  }
}
