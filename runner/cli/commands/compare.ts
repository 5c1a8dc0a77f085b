import { Command } from "commander";
import { InputError } from "../../../engine/input/errors.ts";
import { Store } from "../../../engine/store/store.ts";
import {
  type ComparisonReport,
  compareBatches,
  compareVariants,
  DEFAULT_EQUIVALENCE_MARGIN,
} from "../../../reports/compare/compare.ts";
import { formatComparisonReport } from "../../../reports/compare/terminal.ts";
import { parseFractionOrPercent } from "../gate-flags.ts";
import {
  batchOption,
  databaseOption,
  formatHelpExamples,
  jsonOption,
  printJson,
  wholeNumberParser,
} from "../options.ts";

interface CompareFlags {
  db: string;
  batch?: number[];
  baseline?: string;
  margin: number;
  json?: boolean;
}

const collectBatchIds = (text: string, previous: number[] = []): number[] => [...previous, wholeNumberParser(1)(text)];

export default new Command("compare")
  .description("say whether each variant of a batch is better than the first, or one batch better than another")
  .argument(
    "[batches...]",
    "one batch, by default the latest; or two, of which the first is the baseline",
    collectBatchIds,
  )
  .addOption(databaseOption())
  .addOption(batchOption().argParser(collectBatchIds))
  .option("--baseline <variant>", "the variant to set the others against; by default the first")
  .option(
    "--margin <share>",
    "the largest difference that counts as none",
    parseFractionOrPercent,
    DEFAULT_EQUIVALENCE_MARGIN,
  )
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook compare", "offbook compare 3 4 --margin 10%"))
  .action((batches: number[], flags: CompareFlags) => {
    using store = new Store(flags.db, { create: false });
    const compared = compareVariantsOrBatches(store, [...batches, ...(flags.batch ?? [])], flags);
    if (flags.json) printJson(compared);
    else console.log(formatComparisonReport(compared));
  });

function compareVariantsOrBatches(store: Store, ids: number[], flags: CompareFlags): ComparisonReport {
  if (ids.length > 2) throw new InputError(`Give one batch or two, not ${ids.length}.`);
  const [first = store.batch().id, second] = ids.map((id) => store.batch(id).id);
  if (second !== undefined && flags.baseline !== undefined) {
    throw new InputError("--baseline names a variant within one batch. Of two batches, the first is the baseline.");
  }
  const compared =
    second === undefined ? compareVariants(store, first, flags) : compareBatches(store, first, second, flags.margin);
  if (compared.comparisons.length > 0) return compared;
  throw new InputError(
    second === undefined
      ? `No scenario of batch ${first} ran under two variants. To compare two batches, give both: offbook compare 1 2`
      : `Batches ${first} and ${second} have no scenario and variant in common.`,
  );
}
