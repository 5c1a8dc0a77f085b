import type { PlannedCase } from "../../engine/store/record.ts";
import { failsDespiteMinPassRate } from "../../reports/statistics/outcome.ts";
import { type BatchSummary, type CaseTally, caseKey } from "../../reports/statistics/tally.ts";
import { formatAgreement } from "../../reports/terminal/agreement.ts";
import { formatCommandForRun, formatFailure, formatRunHeading } from "../../reports/terminal/failure.ts";
import { ProgressBar } from "../../reports/terminal/progress.ts";
import { formatSummary } from "../../reports/terminal/summary.ts";
import { colourText } from "../../reports/terminal/text.ts";
import { toSingleLine } from "../../reports/text.ts";
import type { FinishedRun, SuiteListener } from "../suite/run-suite.ts";

/** Past this many, a scenario that fails gets one line. */
const MAX_FAILURES_SHOWN_IN_FULL = 20;
const INTERRUPT_SIGNALS = ["SIGINT", "SIGTERM"];

/** Tells how a batch is going: each scenario's first failure in full, a line for each that passed, then the summary. */
export class RunReporter implements SuiteListener {
  total = 0;
  readonly #interruption = new AbortController();
  /** Aborted, with the signal's name, by Ctrl-C or SIGTERM once runs have begun. */
  readonly signal: AbortSignal = this.#interruption.signal;
  readonly #interrupt = (name: string): void => this.#interruption.abort(name);
  readonly #progress: ProgressBar;
  readonly #database: string;
  readonly #onPlan: ((plan: readonly PlannedCase[]) => void) | undefined;
  #planned = new Map<string, number>();
  #withFloor = new Set<string>();
  #done = 0;
  #notPassed = 0;
  #shown = 0;

  constructor(database: string, stream: NodeJS.WriteStream, onPlan?: (plan: readonly PlannedCase[]) => void) {
    this.#onPlan = onPlan;
    this.#progress = new ProgressBar(stream);
    this.#database = database;
  }

  onStart(plan: readonly PlannedCase[], trials: readonly number[]): void {
    this.#onPlan?.(plan);
    this.#planned = new Map(plan.map((row, entry) => [caseKey(row), trials[entry] ?? 0]));
    this.#withFloor = new Set(plan.flatMap(({ scenario, facts }) => (facts.minPassRate === undefined ? [] : scenario)));
    this.total = trials.reduce((total, count) => total + count, 0);
    for (const name of INTERRUPT_SIGNALS) process.once(name, this.#interrupt);
  }

  onRun(run: FinishedRun, { trials, pass, inexcusable }: CaseTally): void {
    if (run.verdict !== "pass") this.#notPassed++;
    const isFirstInexcusable = inexcusable === 1 && failsDespiteMinPassRate(run.verdict, run.summary.failures);
    const breaksFloor = isFirstInexcusable && this.#withFloor.has(run.scenario);
    if ((run.verdict !== "pass" && trials - pass === 1) || breaksFloor) this.#printFailure(run);
    else if (pass === this.#planned.get(caseKey(run))) this.#progress.print(formatRunHeading({ ...run, trial: 1 }));
    const agreement = formatAgreement(run);
    if (agreement) this.#progress.print(`\n${agreement}\n`);
    this.#progress.update(++this.#done, this.total, this.#notPassed);
  }

  onMessage(line: string): void {
    this.#progress.print(line);
  }

  finish(batch: number, summary: BatchSummary): void {
    this.#progress.finish();
    this.#progress.print(
      `\n${formatSummary(summary)}\n${colourText("dim", `Stored   batch ${batch} in ${toSingleLine(this.#database)}`)}`,
    );
  }

  [Symbol.dispose](): void {
    this.#progress.finish();
    for (const name of INTERRUPT_SIGNALS) process.off(name, this.#interrupt);
  }

  #printFailure(run: FinishedRun): void {
    const command = formatCommandForRun("replay", run.id, this.#database);
    if (run.eventsJson === undefined || ++this.#shown > MAX_FAILURES_SHOWN_IN_FULL)
      this.#progress.print(`${formatRunHeading(run)}   ${command}`);
    else this.#progress.print(`\n${formatFailure(run, run.summary.failures, JSON.parse(run.eventsJson), command)}\n`);
  }
}
