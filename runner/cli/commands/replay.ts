import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Command } from "commander";
import { InputError } from "../../../engine/input/errors.ts";
import { currentSecrets } from "../../../engine/input/secrets.ts";
import { reduceEventsToFormat1 } from "../../../engine/store/format-1.ts";
import type { RunRecord, StoredRunSummary } from "../../../engine/store/record.ts";
import { Store } from "../../../engine/store/store.ts";
import { blankSecretsInEvents } from "../../../engine/trace/blanked-events.ts";
import type { TraceEvent } from "../../../engine/trace/events.ts";
import { firstDifferingEventIndex } from "../../../engine/trace/trace.ts";
import { formatFailureReasons, formatRunHeading } from "../../../reports/terminal/failure.ts";
import { joinParagraphs } from "../../../reports/terminal/text.ts";
import { formatTranscript } from "../../../reports/terminal/transcript.ts";
import { LocalCoordinator } from "../../../simulators/live/coordinator.ts";
import { referenceOfScenario } from "../../load/find.ts";
import { replayInVitest } from "../../suite/vitest-replay.ts";
import { WorkerPool } from "../../workers/pool.ts";
import { databaseOption, formatHelpExamples, jsonOption, printJson, runIdArgument } from "../options.ts";
import {
  inProcessOption,
  repeatSideEffectsOption,
  timeoutOption,
  type WorkerFlags,
  workerOptionsFromFlags,
} from "../worker-flags.ts";

export default new Command("replay")
  .description("run a stored run again, and name the first event that differs")
  .addArgument(runIdArgument())
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addOption(timeoutOption())
  .addOption(inProcessOption())
  .addOption(repeatSideEffectsOption("let the unperturbed run before a finding reach its allowed hosts too"))
  .addHelpText("after", formatHelpExamples("offbook replay 41"))
  .action(async (id: number | undefined, flags: WorkerFlags & { db: string }) => {
    using store = new Store(flags.db, { create: false });
    const stored = store.run(id);
    const comparable =
      stored.summary.traceFormat === 1 ? reduceEventsToFormat1 : (events: TraceEvent[]): TraceEvent[] => events;
    const before = comparable([...blankSecretsInEvents(store.events(stored.id), currentSecrets())]);
    const result = await rerunStoredRun(stored, store, flags);
    const after = comparable(JSON.parse(result.eventsJson));
    const seq = firstDifferingEventIndex(before, after);
    process.exitCode = seq < 0 && result.verdict === "pass" ? 0 : 1;
    if (!flags.json) return console.log(formatReplayResult(stored, before, result, after, seq));
    const difference = seq < 0 ? null : { seq, stored: before[seq] ?? null, replayed: after[seq] ?? null };
    const { verdict, reason, digest } = result;
    printJson({ id: stored.id, verdict, reason, digest, identical: seq < 0, difference });
  });

async function rerunStoredRun(stored: StoredRunSummary, store: Store, flags: WorkerFlags): Promise<RunRecord> {
  const { variant, trial, seed, file } = stored;
  const { perturbed } = stored.summary;
  const scenario = perturbed?.basedOn.scenario ?? stored.scenario;
  if (file === null) {
    throw new InputError(`Run ${stored.id} did not come from a scenario file, so it cannot be replayed.`);
  }
  // The database may have been made on another machine, or this may be another folder of the same one.
  const { directory, options } = store.batch(stored.batch);
  const path = existsSync(file) ? file : resolve(directory, file);
  if (options.vitest)
    return replayInVitest(stored, file, path === file ? resolve() : directory, options.vitest.timeZone);
  const { settings, ...workers } = workerOptionsFromFlags(flags);
  using pool = await WorkerPool.open(
    { options: { paths: [referenceOfScenario(path, scenario)], seed, agentFiles: options.agentFiles }, settings },
    { ...workers, coordinator: new LocalCoordinator() },
  );
  const entry = pool.loaded.plan.findIndex((row) => row.scenario === scenario && row.variant === variant);
  if (entry < 0) throw new InputError(`${file} no longer has the scenario "${scenario}" with the variant ${variant}.`);
  return { ...(await pool.runAlone([entry, trial], { perturbed })), scenario: stored.scenario };
}

function formatReplayResult(
  stored: StoredRunSummary,
  before: TraceEvent[],
  result: RunRecord,
  after: TraceEvent[],
  seq: number,
): string {
  const spell = (event: TraceEvent | undefined): string => (event ? JSON.stringify(event) : "the end of the run");
  const comparison =
    seq < 0
      ? [
          `  Identical to run ${stored.id}${stored.digest === result.digest ? `: digest ${result.digest}` : stored.summary.traceFormat === 1 ? " in all that its format stored" : " but for its secrets"}.`,
        ]
      : formatFailureReasons([
          {
            message: `It differs from run ${stored.id} at event ${seq}.`,
            expected: spell(before[seq]),
            received: spell(after[seq]),
          },
        ]);
  const transcript = formatTranscript(after, { end: seq < 0 ? undefined : seq + 1 });
  return joinParagraphs([
    [formatRunHeading({ ...result, file: stored.file })],
    transcript,
    formatFailureReasons(result.summary.failures),
    comparison,
  ]);
}
