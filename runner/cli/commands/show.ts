import { Command } from "commander";
import { Store } from "../../../engine/store/store.ts";
import { readRun } from "../../../engine/trace/views.ts";
import { formatHeading, formatReasons } from "../../../reports/terminal/failure.ts";
import { paint, paragraphs } from "../../../reports/terminal/text.ts";
import { formatTranscript } from "../../../reports/terminal/transcript.ts";
import { databaseOption, example, jsonOption, printJson, runArgument } from "../options.ts";

export default new Command("show")
  .description("print a stored run as a transcript, with its stack")
  .addArgument(runArgument())
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", example("offbook show 41"))
  .action((id: number | undefined, flags: { db: string; json?: boolean }) => {
    using store = new Store(flags.db, { create: false });
    const { summary, ...run } = store.run(id);
    const events = store.events(run.id);
    if (flags.json) return printJson({ ...run, failures: summary.failures, ...readRun(events, undefined) });
    const facts = paint("dim", `run ${run.id}, batch ${run.batch}, seed ${run.seed}, digest ${run.digest}`);
    console.log(paragraphs([[formatHeading(run), facts], formatTranscript(events), formatReasons(summary.failures)]));
  });
