import { constants } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { DEFAULT_SEED, MAX_TRIALS } from "../../../engine/scenario/defaults.ts";
import type { Shard, Store } from "../../../engine/store/store.ts";
import { beginBatch, resumeBatch } from "../../suite/open-batch.ts";
import { runBatch } from "../../suite/run-batch.ts";
import { Pool } from "../../workers/pool.ts";
import type { Dispatcher, Offer } from "../../workers/queue/dispatcher.ts";
import { Schedule } from "../../workers/schedule.ts";
import type { BatchSpec } from "../../workers/service.ts";
import { type Gate, type GateFlags, gateOptions, openGate } from "../gate-flags.ts";
import { databaseOption, example, jsonOption, printJson, repeatable, wholeNumber, withStore } from "../options.ts";
import { reportOption, type Target, writeReports } from "../report-flags.ts";
import { RunReporter } from "../run-reporter.ts";
import { describeTaping, type TapeFlags, tapeSettingsOf, withTapeOptions } from "../tape-flags.ts";
import {
  inProcessOption,
  limitsOf,
  poolOptionsOf,
  timeoutOption,
  type WorkerFlags,
  workersOption,
} from "../worker-flags.ts";

interface Flags extends TapeFlags, WorkerFlags, GateFlags {
  db: string;
  trials?: number;
  seed: number;
  variant?: string[];
  shard?: Shard;
  resume?: boolean;
  queue?: string;
  report?: Target[];
}

const command = new Command("run")
  .description("run scenarios, and store every run")
  .argument("[paths...]", "scenario files, or folders that hold them", ["."])
  .addOption(databaseOption())
  .option("--trials <n>", "how often to run each scenario", wholeNumber(1, MAX_TRIALS))
  .option("--seed <n>", "the seed of all randomness", wholeNumber(0), DEFAULT_SEED)
  .option("--variant <name>", "run only this variant (repeatable)", repeatable)
  .addOption(reportOption())
  .addOption(jsonOption())
  .optionsGroup("Large batches:")
  .addOption(workersOption())
  .addOption(timeoutOption())
  .addOption(inProcessOption())
  .option("--shard <i/n>", "run only share i of n, counting from 1", parseShard)
  .option("--resume", "finish the latest batch of these scenarios")
  .option("--queue <url>", "have `offbook worker` processes do the runs, through this Redis")
  .addHelpText("after", example("offbook run scenarios --trials 5"))
  .action(async (paths: string[], flags: Flags) => {
    const options = { paths, seed: flags.seed, trials: flags.trials, variants: flags.variant, shard: flags.shard };
    const spec = { options, settings: { ...limitsOf(flags), ...tapeSettingsOf(flags) } };
    const gate = await openGate(flags);
    const pool = await Pool.open(spec, poolOptionsOf(flags));
    try {
      process.exitCode = await withStore(flags.db, true, (store) => runInto(store, pool, spec, gate, flags));
    } finally {
      pool.close();
    }
  });

for (const option of gateOptions()) command.addOption(option.helpGroup("The regression gate:"));

export default withTapeOptions(command);

async function runInto(store: Store, pool: Pool, spec: BatchSpec, gate: Gate, flags: Flags): Promise<number> {
  const { loaded } = pool;
  const { options } = spec;
  const schedule = new Schedule(loaded.plan, options.shard);
  const total = schedule.remaining;
  const reporter = new RunReporter(
    loaded.plan,
    schedule.trials,
    flags.db,
    flags.json ? process.stderr : process.stdout,
  );
  const queue = flags.queue
    ? await openQueue(flags.queue, { spec, loaded, timeoutMs: flags.timeout * 1000 }, reporter)
    : undefined;
  const batch = flags.resume
    ? resumeBatch(store, options, loaded, schedule, (run) => reporter.add([run]))
    : beginBatch(store, options, loaded);

  const running = runBatch({ store, batch, schedule, executor: queue ?? pool, onStored: (runs) => reporter.add(runs) });
  const signal = await running.finally(() => queue?.close());
  pool.close();
  const summary = reporter.finish(batch);
  const taping = describeTaping();
  if (taping) reporter.say(taping);
  if (signal) {
    if (flags.json) printJson({ batch, ...summary, interrupted: true });
    const line = `Interrupted after ${summary.runs} of ${total} runs. The same command with --resume does the rest.`;
    const exitCode = 128 + constants.signals[signal];
    reporter.say(line);
    await writeReports(store, batch, flags.report, { exitCode, lines: [line], changes: [] });
    return exitCode;
  }
  const { exitCode, lines, changes } = gate(store, batch, reporter.tally);
  for (const line of lines) reporter.say(line);
  if (flags.json) printJson({ batch, ...summary, changes });
  await writeReports(store, batch, flags.report, { exitCode, lines, changes });
  return exitCode;
}

async function openQueue(url: string, offer: Offer, reporter: RunReporter): Promise<Dispatcher> {
  const { dispatcher } = await import("../../workers/queue/dispatcher.ts");
  return dispatcher(url, offer, (line) => reporter.say(line));
}

function parseShard(text: string): Shard {
  const [index = 0, count = 0] = /^(\d{1,4})\/(\d{1,4})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count)
    throw new InvalidArgumentError("It must be like 2/3: a share from 1 up, of how many.");
  return { index, count };
}
