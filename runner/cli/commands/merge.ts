import { Command } from "commander";
import { mergeStores } from "../../../engine/store/merge.ts";
import { Store } from "../../../engine/store/store.ts";
import { count, oneLine, plural } from "../../../reports/text.ts";
import { databaseOption, example, jsonOption, printJson } from "../options.ts";

export default new Command("merge")
  .description("copy batches into one database, joining the shards of a suite into one batch")
  .argument("<databases...>", "the databases to copy from")
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", example("offbook merge --db all.db shard-1.db shard-2.db shard-3.db"))
  .action((paths: string[], flags: { db: string; json?: boolean }) => {
    const sources = paths.map((path) => new Store(path, { create: false }));
    using store = new Store(flags.db, { create: true });
    const batches = mergeStores(store, sources);
    for (const source of sources) source[Symbol.dispose]();
    if (flags.json) return printJson({ batches });
    for (const { batch, added, runs, planned, missingShards } of batches) {
      console.log(
        `Batch ${batch} in ${oneLine(flags.db)}: added ${plural(added, "run")}, and has ${count(runs)} of ${count(planned)}.`,
      );
      for (const shard of missingShards) console.log(`  Shard ${shard} is missing.`);
    }
  });
