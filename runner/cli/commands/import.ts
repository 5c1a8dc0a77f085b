import { Command } from "commander";
import { countWithNoun, shellQuote, toSingleLine } from "../../../reports/text.ts";
import type { ImportOptions } from "../../capture/import-log.ts";
import { collectRepeatedOption, formatHelpExamples, jsonOption, printJson } from "../options.ts";
import { repeatSideEffectsOption } from "../worker-flags.ts";

const MAX_WARNINGS_SHOWN = 10;

const listCounts = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, count]) => `${name} (${count})`)
    .join("; ");

export default new Command("import")
  .description("turn logs of conversations into scenarios")
  .argument(
    "<logs...>",
    "JSON or JSONL from LiveKit, OpenAI, Anthropic, Gemini, the AI SDK, LangChain, OpenTelemetry or Langfuse",
  )
  .option(
    "--agent <export>",
    "your agent, as ./file.ts#export; by default one is written that gives the logged results",
  )
  .option("--state <export>", "a function that makes your agent's ctx.state")
  .option(
    "--wrong <tool>",
    "fail while this tool's last call, or with TOOL:N its Nth, gives the logged result",
    collectRepeatedOption,
  )
  .option("--allow-errors", "take the tools' errors in the log as right; by default those calls must now succeed")
  .option("--play-results [tools]", "give the logged results in place of running these tools, as a,b; by default all")
  .addOption(
    repeatSideEffectsOption("let your agent reach allowed hosts and start processes while the log is played to it"),
  )
  .option("--out <file>", "the scenario file to write; by default named after the first log, in this folder")
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook import report.json --agent ./support.ts#support"))
  .action(async (logs: string[], flags: ImportOptions & { json?: boolean }) => {
    const { importLogs } = await import("../../capture/import-log.ts");
    const { write } = process.stdout;
    // The user's tools run, and what they print must not break the JSON.
    if (flags.json) process.stdout.write = process.stderr.write.bind(process.stderr);
    const imported = await importLogs(logs, flags).finally(() => Object.assign(process.stdout, { write }));
    if (flags.json) return printJson(imported);
    const { files, standIn, scenarios, skipped, skippedItems, failedCalls, warnings } = imported;
    const agent = standIn ? `, and an agent for ${scenarios === 1 ? "it" : "them"} to ${standIn}` : "";
    console.log(toSingleLine(`Wrote ${countWithNoun(scenarios, "scenario")} to ${files.join(", ")}${agent}.`));
    if (skipped > 0) console.log(`Left out ${countWithNoun(skipped, "conversation")} with no message from a user.`);
    if (listCounts(skippedItems)) console.log(`Left out: ${listCounts(skippedItems)}.`);
    if (listCounts(failedCalls)) {
      console.log(toSingleLine(`Calls that failed in the log must now succeed: ${listCounts(failedCalls)}.`));
      console.log("Where an error was right, expect { name: TOOL, error: true }, or import with --allow-errors.");
    } else if (flags.agent && !flags.wrong && !flags.playResults && !flags.allowErrors) {
      console.log("No call failed in the log. If a tool's result was wrong, import with --wrong TOOL.");
    }
    for (const warning of warnings.slice(0, MAX_WARNINGS_SHOWN)) console.log(toSingleLine(warning));
    if (warnings.length > MAX_WARNINGS_SHOWN)
      console.log(`And ${warnings.length - MAX_WARNINGS_SHOWN} more, which --json lists.`);
    console.log(`To run: offbook run ${files.map(shellQuote).join(" ")}`);
  });
