/** What `offbook run` and `offbook regrade` do once their flags are read. */
import { constants } from "node:os";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { Selection } from "../../engine/store/selection.ts";
import { type Shard, Store } from "../../engine/store/store.ts";
import { describeSelection } from "../../reports/headlines.ts";
import { formatDatabaseFlag } from "../../reports/terminal/failure.ts";
import type { FileUse } from "../load/modules/file-use.ts";
import type { GateOptions } from "../suite/gate.ts";
import type { RegradeSource } from "../suite/regrade.ts";
import { runSuite, type SuiteResult } from "../suite/run-suite.ts";
import { describeFailuresNotRerun } from "./failed-flag.ts";
import { printJson } from "./options.ts";
import { type ReportTarget, writeReports } from "./report-flags.ts";
import { RunReporter } from "./run-reporter.ts";
import { describeLiveCalls, type TapeFlags, tapeSettingsFromFlags } from "./tape-flags.ts";
import { type WorkerFlags, workerOptionsFromFlags } from "./worker-flags.ts";

export interface SuiteFlags extends TapeFlags, WorkerFlags, GateOptions {
  db: string;
  trials?: number;
  seed: number;
  variant?: string[];
  shard?: Shard;
  label?: string;
  resume?: boolean;
  failed?: boolean;
  queue?: string;
  regrade?: RegradeSource;
  report?: ReportTarget[];
}

/** How `--watch` follows a batch. */
export interface BatchObserver {
  onFileUse(use: FileUse): void;
  onStart(plan: readonly PlannedCase[]): void;
  onFinish(result: SuiteResult): void;
}

/** Gives the exit code. */
export async function runAndReport(
  paths: string[],
  flags: SuiteFlags,
  selection?: Selection,
  observer?: BatchObserver,
): Promise<number> {
  const { settings, ...workers } = workerOptionsFromFlags(flags);
  using reporter = new RunReporter(flags.db, flags.json ? process.stderr : process.stdout, observer?.onStart);
  const { signal } = reporter;
  const options = {
    ...flags,
    ...workers,
    paths,
    variants: flags.variant,
    selection,
    signal,
    onFileUse: observer?.onFileUse,
  };
  const result = await runSuite({ ...options, settings: { ...settings, ...tapeSettingsFromFlags(flags) } }, reporter);
  observer?.onFinish(result);
  const { batch, tally, skipped, gate, live, tapeNotes } = result;
  const summary = tally.summary();
  reporter.finish(batch, summary);
  const remedy = flags.regrade
    ? `Start again with offbook regrade --batch ${flags.regrade.batch.id}.`
    : "The same command with --resume does the rest.";
  const interruption = `Interrupted after ${summary.runs} of ${reporter.total} runs.${observer ? "" : ` ${remedy}`}`;
  const outcome = gate ?? {
    exitCode: 128 + constants.signals[signal.reason as NodeJS.Signals],
    lines: [interruption],
    changes: [],
  };
  if (flags.regrade) reporter.onMessage(`Regraded batch ${flags.regrade.batch.id}. No agent ran.`);
  if (selection) reporter.onMessage(`Chosen   ${describeSelection(selection)}`);
  for (const line of [...describeLiveCalls(live), ...tapeNotes, ...outcome.lines]) reporter.onMessage(line);
  if (flags.failed && gate && !flags.shard)
    for (const line of describeFailuresNotRerun(flags.db, batch)) reporter.onMessage(line);
  if (process.stdout.isTTY && !flags.json && summary.pass < summary.runs)
    reporter.onMessage(`See why  offbook report --open --batch ${batch}${formatDatabaseFlag(flags.db)}`);
  if (flags.json)
    printJson({ batch, ...summary, skipped, selection, ...(gate ? { changes: gate.changes } : { interrupted: true }) });
  if (flags.report) {
    using store = new Store(flags.db, { create: false });
    await writeReports(store, batch, flags.report, outcome);
  }
  return outcome.exitCode;
}
