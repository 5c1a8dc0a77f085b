import { Command } from "commander";
import { Store } from "../../../engine/store/store.ts";
import { oneLine } from "../../../reports/text.ts";
import { databaseOption, example, jsonOption, printJson, wholeNumber } from "../options.ts";

export default new Command("prune")
  .description("delete old batches from the database, and give their space back")
  .requiredOption("--keep <n>", "how many of the latest batches to keep", wholeNumber(0))
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", example("offbook prune --keep 10"))
  .action((flags: { keep: number; db: string; json?: boolean }) => {
    using store = new Store(flags.db, { create: false });
    const ids = store.batches().map(({ id }) => id);
    const removed = ids.slice(0, Math.max(0, ids.length - flags.keep));
    store.remove(removed);
    if (flags.json) printJson({ removed });
    else console.log(`Deleted ${removed.length} of the ${ids.length} batches in ${oneLine(flags.db)}.`);
  });
