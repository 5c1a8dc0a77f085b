import { Command } from "commander";
import { countWithNoun, shellQuote, toSingleLine } from "../../../reports/text.ts";
import type { ImportOptions } from "../../capture/import-log.ts";
import { formatHelpExamples, jsonOption, printJson } from "../options.ts";

export default new Command("import")
  .description("turn OpenAI-style message logs into scenarios")
  .argument("<logs...>", "JSON or JSONL files")
  .option(
    "--agent <export>",
    "your agent, as ./file.ts#export; by default one is written that gives the logged results",
  )
  .option("--state <export>", "a function that makes your agent's ctx.state")
  .option("--out <file>", "the scenario file to write; by default named after the first log, in this folder")
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook import calls.jsonl --agent ./support.ts#support"))
  .action(async (logs: string[], flags: ImportOptions & { json?: boolean }) => {
    const { importLogs } = await import("../../capture/import-log.ts");
    const imported = await importLogs(logs, flags);
    if (flags.json) return printJson(imported);
    const { files, standIn, scenarios, skipped } = imported;
    const agent = standIn ? `, and an agent for ${scenarios === 1 ? "it" : "them"} to ${standIn}` : "";
    console.log(toSingleLine(`Wrote ${countWithNoun(scenarios, "scenario")} to ${files.join(", ")}${agent}.`));
    if (skipped > 0) console.log(`Left out ${countWithNoun(skipped, "conversation")} with no message from a user.`);
    console.log(`To run: offbook run ${files.map(shellQuote).join(" ")}`);
  });
