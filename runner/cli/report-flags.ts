/** How the `report` command, and `--report` on any command that makes a batch, write their files. */
import { closeSync, createWriteStream, existsSync, mkdirSync, openSync, readSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { InvalidArgumentError, Option } from "commander";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Overview, ReportSource } from "../../reports/overview.ts";
import { formatCommandForRun } from "../../reports/terminal/failure.ts";
import { toSingleLine } from "../../reports/text.ts";

/** Gives a report piece by piece, so that none has to fit in memory. */
type ReportWriter = (overview: Overview, source: ReportSource) => Iterable<string>;

async function loadHtmlReportWriter(): Promise<ReportWriter> {
  const { htmlReport } = await import("../../reports/html/report.ts");
  const { estimatePatterns } = await import("../../simulators/patterns/estimate.ts");
  return (overview, source) => htmlReport(overview, source, estimatePatterns);
}

/** The first whose ending matches a file's name is its format. A run that asks for none loads none. */
export const REPORT_FORMATS = {
  html: { ending: /\.html?$/i, load: loadHtmlReportWriter },
  junit: { ending: /\.xml$/i, load: async () => (await import("../../reports/ci/junit.ts")).junitReport },
  markdown: { ending: /\.md$/i, load: async () => (await import("../../reports/ci/markdown.ts")).markdownReport },
  otlp: { ending: /\botlp(\.json)?$/i, load: async () => (await import("../../reports/ci/otlp.ts")).otlpReport },
  json: { ending: /\.json$/i, load: async () => (await import("../../reports/ci/json.ts")).jsonReport },
} satisfies Record<string, { ending: RegExp; load(): Promise<ReportWriter> }>;

export type ReportFormat = keyof typeof REPORT_FORMATS;

export interface ReportTarget {
  format: ReportFormat;
  /** Left out for the standard output. */
  file?: string;
}

export const REPORT_EXTENSIONS_TEXT = ".html, .xml (JUnit), .md, .json or .otlp.json";
const WRITE_CHUNK_CHARS = 2 ** 16;
const FILE_HEAD_BYTES = 100;
const JSON_REPORT_START_PATTERN = /^\{\s*("version": ?\d+,\s*"batch"|"resourceSpans")/;

export const reportFormatOfFile = (file: string): ReportFormat | undefined =>
  (Object.keys(REPORT_FORMATS) as ReportFormat[]).find((format) => REPORT_FORMATS[format].ending.test(file));

/** A name that gives no format, or is an input's, is refused before anything runs. */
export const reportOption = (): Option =>
  new Option("--report <file>", `also write a report: ${REPORT_EXTENSIONS_TEXT} (repeatable)`).argParser(
    (file, previous: ReportTarget[] = []) => {
      const format = reportFormatOfFile(file);
      if (!format) throw new InvalidArgumentError(`Its name must end in ${REPORT_EXTENSIONS_TEXT}.`);
      refuseToOverwriteInputFile(file);
      return [...previous, { format, file }];
    },
  );

export async function writeReports(
  store: Store,
  batch: number,
  targets: readonly ReportTarget[],
  gate?: ReportSource["gate"],
): Promise<void> {
  const { readOverview } = await import("../../reports/overview.ts");
  const source: ReportSource = {
    store,
    batch,
    gate,
    command: (name, runId) => formatCommandForRun(name, runId, store.path),
  };
  const overview = readOverview(source);
  for (const { format, file } of targets) {
    const write: ReportWriter = await REPORT_FORMATS[format].load();
    const chunks = bufferIntoChunks(write(overview, source));
    if (file === undefined) await printReport(chunks);
    else await saveReport(chunks, file);
  }
}

async function printReport(chunks: Iterable<string>): Promise<void> {
  for (const chunk of chunks) {
    const closed = await new Promise((resolve) => process.stdout.write(chunk, resolve));
    if (closed) return;
  }
}

async function saveReport(chunks: Iterable<string>, file: string): Promise<void> {
  try {
    refuseToOverwriteInputFile(file);
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(chunks, createWriteStream(file));
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new InputError(`Cannot write ${file}: ${errorMessageOf(error)}.`);
  }
  console.error(`Report   ${toSingleLine(file)}`);
}

/** Refuses to overwrite a database, a baseline, a config or a scenario, whose name is easy to give by mistake. */
function refuseToOverwriteInputFile(file: string): void {
  if (!existsSync(file) || !statSync(file).isFile()) return;
  const start = readFileHead(file);
  const isOtherJson = /\.json$/i.test(file) && /^\s*[[{]/.test(start) && !JSON_REPORT_START_PATTERN.test(start);
  if (isOtherJson || start.startsWith("SQLite format")) {
    const what = isOtherJson ? "is not a report" : "is a database";
    throw new InputError(`${file} ${what}, so it is not replaced. Choose another name for the report.`);
  }
}

function readFileHead(file: string): string {
  const bytes = Buffer.alloc(FILE_HEAD_BYTES);
  const descriptor = openSync(file, "r");
  const length = readSync(descriptor, bytes);
  closeSync(descriptor);
  return bytes.toString("utf8", 0, length);
}

function* bufferIntoChunks(pieces: Iterable<string>): Generator<string> {
  let chunk = "";
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < WRITE_CHUNK_CHARS) continue;
    yield chunk;
    chunk = "";
  }
  yield chunk;
}
