import { Command } from "commander";
import { Store } from "../../../engine/store/store.ts";
import { runFromEvents } from "../../../engine/trace/views.ts";
import { formatFailureReasons, formatRunHeading } from "../../../reports/terminal/failure.ts";
import { formatRunScores } from "../../../reports/terminal/scores.ts";
import { colourText, joinParagraphs } from "../../../reports/terminal/text.ts";
import { formatTranscript } from "../../../reports/terminal/transcript.ts";
import { databaseOption, formatHelpExamples, jsonOption, printJson, runIdArgument } from "../options.ts";

export default new Command("show")
  .description("print a stored run as a transcript, with its stack")
  .addArgument(runIdArgument())
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook show 41"))
  .action((id: number | undefined, flags: { db: string; json?: boolean }) => {
    using store = new Store(flags.db, { create: false });
    const { summary, ...run } = store.run(id);
    const events = store.events(run.id);
    if (flags.json)
      return printJson({
        ...run,
        failures: summary.failures,
        scores: summary.scores,
        ...runFromEvents(events, undefined),
      });
    const facts = colourText("dim", `run ${run.id}, batch ${run.batch}, seed ${run.seed}, digest ${run.digest}`);
    console.log(
      joinParagraphs([
        [formatRunHeading(run), facts],
        formatTranscript(events),
        formatRunScores(summary.scores),
        formatFailureReasons(summary.failures),
      ]),
    );
  });
