/** How the `report` command, and `--report` on any command that makes a batch, write their files. */
import { closeSync, createWriteStream, existsSync, mkdirSync, openSync, readSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { InvalidArgumentError, Option } from "commander";
import { InputError, messageOf } from "../../engine/input/errors.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Overview, ReportSource } from "../../reports/overview.ts";
import { runCommand } from "../../reports/terminal/failure.ts";
import { oneLine } from "../../reports/text.ts";

/** Gives a report piece by piece, so that none has to fit in memory. */
type Writer = (overview: Overview, source: ReportSource) => Iterable<string>;

/** The first whose ending matches a file's name is its format. A run that asks for none loads none. */
export const FORMATS = {
  html: { ending: /\.html?$/i, load: async () => (await import("../../reports/html/report.ts")).htmlReport },
  junit: { ending: /\.xml$/i, load: async () => (await import("../../reports/ci/junit.ts")).junitReport },
  markdown: { ending: /\.md$/i, load: async () => (await import("../../reports/ci/markdown.ts")).markdownReport },
  otlp: { ending: /\botlp(\.json)?$/i, load: async () => (await import("../../reports/ci/otlp.ts")).otlpReport },
  json: { ending: /\.json$/i, load: async () => (await import("../../reports/ci/json.ts")).jsonReport },
} satisfies Record<string, { ending: RegExp; load(): Promise<Writer> }>;

export type Format = keyof typeof FORMATS;

export interface Target {
  format: Format;
  /** Left out for the standard output. */
  file?: string;
}

export const REPORT_EXTENSIONS = ".html, .xml (JUnit), .md, .json or .otlp.json";
const CHUNK_LENGTH = 2 ** 16;
const SNIFFED_BYTES = 100;
const JSON_REPORT_START = /^\{\s*("version": ?\d+,\s*"batch"|"resourceSpans")/;

export const formatOf = (file: string): Format | undefined =>
  (Object.keys(FORMATS) as Format[]).find((format) => FORMATS[format].ending.test(file));

/** A name that gives no format, or is an input's, is refused before anything runs. */
export const reportOption = (): Option =>
  new Option("--report <file>", `also write a report: ${REPORT_EXTENSIONS} (repeatable)`).argParser(
    (file, previous: Target[] = []) => {
      const format = formatOf(file);
      if (!format) throw new InvalidArgumentError(`Its name must end in ${REPORT_EXTENSIONS}.`);
      refuseToReplaceInput(file);
      return [...previous, { format, file }];
    },
  );

export async function writeReports(
  store: Store,
  batch: number,
  targets: readonly Target[],
  gate?: ReportSource["gate"],
): Promise<void> {
  const { readOverview } = await import("../../reports/overview.ts");
  const source: ReportSource = { store, batch, gate, command: (name, runId) => runCommand(name, runId, store.path) };
  const overview = readOverview(source);
  for (const { format, file } of targets) {
    const write: Writer = await FORMATS[format].load();
    const chunks = inChunks(write(overview, source));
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
    refuseToReplaceInput(file);
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(chunks, createWriteStream(file));
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new InputError(`Cannot write ${file}: ${messageOf(error)}.`);
  }
  console.error(`Report   ${oneLine(file)}`);
}

/** Refuses to overwrite a database, a baseline, a config or a scenario, whose name is easy to give by mistake. */
function refuseToReplaceInput(file: string): void {
  if (!existsSync(file) || !statSync(file).isFile()) return;
  const start = startOf(file);
  const isOtherJson = /\.json$/i.test(file) && /^\s*[[{]/.test(start) && !JSON_REPORT_START.test(start);
  if (isOtherJson || start.startsWith("SQLite format")) {
    const what = isOtherJson ? "is not a report" : "is a database";
    throw new InputError(`${file} ${what}, so it is not replaced. Choose another name for the report.`);
  }
}

function startOf(file: string): string {
  const bytes = Buffer.alloc(SNIFFED_BYTES);
  const descriptor = openSync(file, "r");
  const length = readSync(descriptor, bytes);
  closeSync(descriptor);
  return bytes.toString("utf8", 0, length);
}

function* inChunks(pieces: Iterable<string>): Generator<string> {
  let chunk = "";
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = "";
  }
  yield chunk;
}
