import type { PlannedCase, RunRow } from "../../engine/store/record.ts";
import { caseKey, type Summary, Tally } from "../../reports/statistics/tally.ts";
import { formatFailure, formatHeading } from "../../reports/terminal/failure.ts";
import { Progress } from "../../reports/terminal/progress.ts";
import { formatSummary } from "../../reports/terminal/summary.ts";
import { paint } from "../../reports/terminal/text.ts";
import { oneLine } from "../../reports/text.ts";
import { runCommand } from "./options.ts";

type Reported = RunRow & { id: number; eventsJson?: string };

/** Past this many, a scenario that fails gets one line. */
const MOST_FAILURES_IN_FULL = 20;

/** Tells how a batch is going: each scenario's first failure in full, a line for each that passed, then the summary. */
export class RunReporter {
  readonly tally = new Tally();
  readonly #planned: Map<string, number>;
  readonly #progress: Progress;
  readonly #database: string;
  #done = 0;
  #notPassed = 0;
  #shown = 0;

  /** `trials` says how many runs of each row of `plan` to expect. */
  constructor(plan: readonly PlannedCase[], trials: readonly number[], database: string, stream: NodeJS.WriteStream) {
    this.#planned = new Map(plan.map((row, entry) => [caseKey(row), trials[entry] ?? 0]));
    this.#progress = new Progress(
      stream,
      trials.reduce((total, count) => total + count, 0),
    );
    this.#database = database;
  }

  /** A run from before a batch was resumed comes without its trace, and its failure gets one line. */
  add(runs: readonly Reported[]): void {
    for (const run of runs) {
      const { trials, pass } = this.tally.add(run);
      this.#done++;
      if (run.verdict !== "pass") this.#notPassed++;
      if (run.verdict !== "pass" && trials - pass === 1) this.#printFailure(run);
      else if (pass === this.#planned.get(caseKey(run))) {
        this.#progress.print(formatHeading({ ...run, trial: 1 }));
      }
    }
    this.#progress.update(this.#done, this.#notPassed);
  }

  say(line: string): void {
    this.#progress.print(line);
  }

  finish(batch: number): Summary {
    const summary = this.tally.summary();
    this.#progress.finish();
    this.#progress.print(
      `\n${formatSummary(summary)}\n${paint("dim", `Stored   batch ${batch} in ${oneLine(this.#database)}`)}`,
    );
    return summary;
  }

  #printFailure(run: Reported): void {
    const command = runCommand("replay", run.id, this.#database);
    if (run.eventsJson === undefined || ++this.#shown > MOST_FAILURES_IN_FULL)
      this.#progress.print(`${formatHeading(run)}   ${command}`);
    else this.#progress.print(`\n${formatFailure(run, run.summary.failures, JSON.parse(run.eventsJson), command)}\n`);
  }
}
