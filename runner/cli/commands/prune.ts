import { Command } from "commander";
import { Store } from "../../../engine/store/store.ts";
import { toSingleLine } from "../../../reports/text.ts";
import { databaseOption, formatHelpExamples, jsonOption, printJson, wholeNumberParser } from "../options.ts";

export default new Command("prune")
  .description("delete old batches from the database, and give their space back")
  .requiredOption("--keep <n>", "how many of the latest batches to keep", wholeNumberParser(0))
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook prune --keep 10"))
  .action((flags: { keep: number; db: string; json?: boolean }) => {
    using store = new Store(flags.db, { create: false });
    const ids = store.batches().map(({ id }) => id);
    const removed = ids.slice(0, Math.max(0, ids.length - flags.keep));
    store.remove(removed);
    if (flags.json) printJson({ removed });
    else console.log(`Deleted ${removed.length} of the ${ids.length} batches in ${toSingleLine(flags.db)}.`);
  });
