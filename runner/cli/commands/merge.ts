import { Command } from "commander";
import { type MergedBatch, mergeStores } from "../../../engine/store/merge.ts";
import { Store } from "../../../engine/store/store.ts";
import { RunTally } from "../../../reports/statistics/tally.ts";
import { countWithNoun, formatCount, toSingleLine } from "../../../reports/text.ts";
import { openGate } from "../../suite/gate.ts";
import { databaseOption, formatHelpExamples, jsonOption, printJson } from "../options.ts";

export default new Command("merge")
  .description("copy batches into one database, joining the shards of a suite into one batch and judging it")
  .argument("<databases...>", "the databases to copy from")
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook merge --db all.db shard-1.db shard-2.db shard-3.db"))
  .action(async (paths: string[], flags: { db: string; json?: boolean }) => {
    const sources = paths.map((path) => new Store(path, { create: false }));
    using store = new Store(flags.db, { create: true });
    const { batches, latest } = mergeStores(store, sources);
    for (const source of sources) source[Symbol.dispose]();
    const say = flags.json ? console.error : console.log;
    let exitCode = 0;
    for (const merged of batches) {
      const { batch, added, runs, planned, missingShards } = merged;
      say(
        `Batch ${batch} in ${toSingleLine(flags.db)}: added ${countWithNoun(added, "run")}, and has ${formatCount(runs)} of ${formatCount(planned)}.`,
      );
      for (const shard of missingShards) say(`  Shard ${shard} is missing.`);
      // A batch that was run whole has been judged already, and a database's older batches are history.
      const isJoined = store.batch(batch).parts.some((part) => part.count > 1);
      if (isJoined && latest.has(batch)) exitCode = Math.max(exitCode, await gateMergedBatch(store, merged, say));
    }
    if (flags.json) printJson({ batches });
    process.exitCode = exitCode;
  });

/** Gives the exit code that `run` would have given for the whole batch. */
async function gateMergedBatch(store: Store, merged: MergedBatch, say: (line: string) => void): Promise<number> {
  const { batch, runs, planned, missingShards } = merged;
  if (runs < planned || missingShards.length > 0) {
    say("  It is incomplete, so it does not pass. Merge what it lacks, or finish it with `offbook run --resume`.");
    if (missingShards.length > 0) say("  Shards are joined only if they ran the same code, trials, seed and tapes.");
    return 1;
  }
  const tally = RunTally.of(store.runs(batch));
  const applyGate = await openGate({});
  const { exitCode, lines } = applyGate(store, batch, store.plan(batch), tally);
  const { pass, fail, error } = tally.summary();
  const counts = `${formatCount(pass)} passed, ${formatCount(fail)} failed, ${countWithNoun(error, "error")}`;
  say([`  It ${exitCode === 0 ? "passes" : "does not pass"}: ${counts}.`, ...lines].join("\n"));
  return exitCode;
}
