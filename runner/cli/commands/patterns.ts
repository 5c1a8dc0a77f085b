import { Command } from "commander";
import { InputError } from "../../../engine/input/errors.ts";
import { Store } from "../../../engine/store/store.ts";
import { patternsReportOf } from "../../../reports/patterns/report.ts";
import { formatPatternsReport } from "../../../reports/patterns/terminal.ts";
import { describeLeftOutRuns } from "../../../reports/patterns/wording.ts";
import { batchOption, databaseOption, formatHelpExamples, jsonOption, printJson } from "../options.ts";

interface PatternsFlags {
  db: string;
  batch?: number;
  like?: string;
  json?: boolean;
}

export default new Command("patterns")
  .description("estimate the cost and the wait of stored runs as one agent, tasks, sub-agents and handoffs")
  .option("--like <model>", "price the calls that have no price as this model, such as openai/gpt-4.1")
  .addOption(databaseOption())
  .addOption(batchOption())
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook patterns", "offbook patterns --batch 3 --like openai/gpt-4.1"))
  .action(async ({ db, batch, like, json }: PatternsFlags) => {
    // It needs zod, which `offbook --help` should not load.
    const { estimatePatterns } = await import("../../../simulators/patterns/estimate.ts");
    using store = new Store(db, { create: false });
    const { id } = store.batch(batch);
    const report = patternsReportOf(id, estimatePatterns(store, id, like), like);
    if (report.flows.length === 0) {
      throw new InputError(
        `Batch ${id} has no run to estimate from: it has ${describeLeftOutRuns(report.leftOut) || "no runs"}. ` +
          "Run a scenario in which several agents ask a model through Offbook, or choose another batch with --batch.",
      );
    }
    if (json) printJson(report);
    else console.log(formatPatternsReport(report));
  });
