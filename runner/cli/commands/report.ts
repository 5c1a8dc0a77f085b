import { dirname, join, resolve } from "node:path";
import { Command, Option } from "commander";
import { InputError } from "../../../engine/input/errors.ts";
import { Store } from "../../../engine/store/store.ts";
import { batchOption, databaseOption, formatHelpExamples, jsonOption } from "../options.ts";
import {
  REPORT_EXTENSIONS_TEXT,
  REPORT_FORMATS,
  type ReportFormat,
  type ReportTarget,
  reportFormatOfFile,
  writeReports,
} from "../report-flags.ts";

interface ReportFlags {
  db: string;
  batch?: number;
  out?: string;
  format?: ReportFormat;
  json?: boolean;
  open?: boolean;
}

export default new Command("report")
  .description("write a batch as an HTML page, JUnit XML, Markdown, JSON or OTLP traces")
  .option("--out <file>", `the file to write: ${REPORT_EXTENSIONS_TEXT}; by default report.html beside the database`)
  .addOption(
    new Option("--format <name>", "the format, whatever the file's name; printed if there is no --out").choices(
      Object.keys(REPORT_FORMATS),
    ),
  )
  .option("--open", "open the HTML report in your browser")
  .addOption(batchOption())
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook report --open", "offbook report --format markdown"))
  .action(async (flags: ReportFlags) => {
    const targets = reportTargetsFromFlags(flags);
    const toOpen = flags.open && htmlFileOf(targets);
    using store = new Store(flags.db, { create: false });
    await writeReports(store, store.batch(flags.batch).id, targets);
    if (toOpen) await (await import("open")).default(resolve(toOpen));
  });

function htmlFileOf(targets: readonly ReportTarget[]): string {
  // The system chooses the program by the file's name, and would run one such as report.bat.
  const file = targets.find(({ format, file }) => format === "html" && reportFormatOfFile(file ?? "") === "html")?.file;
  if (!file) throw new InputError("--open needs an HTML report in a file. Give --open alone, or with --out NAME.html.");
  return file;
}

function reportTargetsFromFlags({ db, out, format: chosen, json }: ReportFlags): ReportTarget[] {
  if (out !== undefined) {
    const format = chosen ?? reportFormatOfFile(out);
    if (!format)
      throw new InputError(`What format is ${out}? End its name in ${REPORT_EXTENSIONS_TEXT}, or give --format.`);
    return json ? [{ format, file: out }, { format: "json" }] : [{ format, file: out }];
  }
  if (json && chosen && chosen !== "json")
    throw new InputError(`--json and --format ${chosen} cannot both be printed.`);
  const format = json ? "json" : chosen;
  return [format ? { format } : { format: "html", file: join(dirname(db), "report.html") }];
}
