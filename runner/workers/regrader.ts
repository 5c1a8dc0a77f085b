/** A worker's part in a regrade: it reads each stored run, and has a job grade that in place of a new conversation. */
import { dirname } from "node:path";
import { cachedSecrets } from "../../engine/input/secrets.ts";
import { withoutMatchedStates } from "../../engine/scenario/matched-states.ts";
import { unfinishedRunResult } from "../../engine/scenario/result.ts";
import { cannotRegradeMessage, currentStoredRunScope } from "../../engine/scenario/stored-run-scope.ts";
import { alwaysItemsOf } from "../../engine/scoring/always/schema.ts";
import { type RunRecord, type RunSummary, recordOf } from "../../engine/store/record.ts";
import { openRunReader, type ReadRun } from "../../engine/store/run-reader.ts";
import { createFailure, type Failure } from "../../engine/trace/failure.ts";
import type { LiveCallCoordinator } from "../../simulators/live/coordinator.ts";
import { filesOfRegisteredApps } from "../load/app-entry-files.ts";
import { MutableValueReadGuard } from "../load/modules/shared-values.ts";
import type { RunJob, RunSettings } from "../run/execute.ts";
import { runJob } from "../run/perturbed.ts";
import type { SuiteEntry } from "../run/plan.ts";

const REGRADE_TAPE_MISS_ADVICE =
  "To ask the judge and record its answer: offbook regrade --record. With --live nothing is recorded.";

/** Make it before users' modules are loaded. */
export class Regrader {
  readonly #sharedValues = new MutableValueReadGuard();
  readonly #read: ReadRun;

  constructor(db: string, batch: number) {
    this.#read = openRunReader(db, batch);
  }

  finishLoading(entries: readonly SuiteEntry[]): void {
    const setups = entries.flatMap(({ scenario }) => [scenario, ...Object.values(scenario.variants ?? {})]);
    const grading = setups.flatMap(({ check, always, scores = {} }) => [
      check,
      ...alwaysItemsOf(always),
      ...Object.values(scores),
    ]);
    const appFiles = filesOfRegisteredApps([...new Set(entries.map(({ file }) => dirname(file)))]);
    this.#sharedValues.finishLoading(grading, appFiles.length > 0);
  }

  async regrade(job: RunJob, settings: RunSettings, coordinator: LiveCallCoordinator): Promise<RunRecord> {
    const { seed, summary, digest, eventsJson, statesJson } = this.#read(job.key);
    const { observed, traceFormat } = summary;
    const [key, failure] = [{ ...job.key, seed }, whyNotGradable(job, summary)];
    const stored = { digest, eventsJson, statesJson, observed: observed ?? {} };
    const { expect } = job.scenario;
    const matched = observed?.matchedStates;
    const scenario =
      expect && matched ? { ...job.scenario, expect: withoutMatchedStates(expect, matched) } : job.scenario;
    const regrading = {
      scenario,
      key,
      stored,
      modules: undefined,
      tapeRemedy: REGRADE_TAPE_MISS_ADVICE,
      onSideEffect: refuseSideEffect,
    };
    const result = failure
      ? unfinishedRunResult(key, failure, JSON.parse(eventsJson))
      : await runJob({ ...job, ...regrading }, settings, coordinator);
    const record = recordOf(result, job.file);
    if (failure) Object.assign(record.summary, { observed, traceFormat });
    // The database has the trace. Only the report of a failure needs it now.
    return Object.assign(record, { digest, statesJson, eventsJson: record.verdict === "pass" ? "" : eventsJson });
  }
}

function whyNotGradable({ scenario }: RunJob, { observed, failures, scores }: RunSummary): Failure | undefined {
  const refusal = (problem: string): Failure =>
    createFailure("bench.regrade", { message: cannotRegradeMessage(problem) });
  if (!observed) {
    const wasNeverGraded = scores.length === 1 && failures[0]?.kind === "bench";
    return wasNeverGraded ? failures[0] : refusal("an earlier Offbook stored it, without all that grading reads.");
  }
  const [before = [], now = []] = [observed.perturbation?.perturb, cachedSecrets().blank(scenario.perturb)];
  return JSON.stringify(before) === JSON.stringify(now) ? undefined : refusal("the scenario's perturb has changed.");
}

function refuseSideEffect(target: string): false {
  currentStoredRunScope()?.cannotKnow(`its grading reaches ${target}, which is no longer as the run left it.`);
  return false;
}
