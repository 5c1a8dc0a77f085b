/** JUnit XML: a suite for each file, and a test case for each scenario and variant, whatever its number of trials. */

import { describeTrials, exampleRunOf } from "../headlines.ts";
import type { CaseSummary, Overview, ReportSource } from "../overview.ts";
import { isFailing } from "../statistics/outcome.ts";
import { caseName } from "../statistics/tally.ts";
import { clip, oneLine, plural, printable } from "../text.ts";
import { escapeMarkup, explain } from "./explain.ts";

const LONGEST_MESSAGE = 1000;
const SKIPPED_FILE = { outcome: "missing", virtualMs: 0 } as const;

export function* junitReport(overview: Overview, source: ReportSource): Generator<string> {
  const suites = new Map<string, CaseSummary[]>();
  for (const each of overview.cases) {
    const name = each.file ?? "offbook";
    if (!suites.has(name)) suites.set(name, []);
    suites.get(name)?.push(each);
  }
  const objection = gateFailureOf(overview);
  const gate = objection === null ? [] : [{ outcome: "fail", virtualMs: 0 } as const];
  const { skipped = [] } = overview.batch.options;
  const timestamp = overview.batch.startedAt.slice(0, "YYYY-MM-DDThh:mm:ss".length);
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites${attributes({ name: "offbook", ...suiteTotals([...overview.cases, ...skipped.map(() => SKIPPED_FILE), ...gate]) })}>\n`;
  for (const [name, cases] of suites) {
    yield `  <testsuite${attributes({ name, ...suiteTotals(cases), timestamp })}>\n`;
    for (const each of cases) {
      const { file, virtualMs } = each;
      yield `    <testcase${attributes({ name: caseName(each), classname: name, file, time: seconds(virtualMs) })}>\n`;
      yield `      ${outcomeElement(each, source)}\n    </testcase>\n`;
    }
    yield "  </testsuite>\n";
  }
  for (const { file, reason } of skipped) {
    yield `  <testsuite${attributes({ name: file, ...suiteTotals([SKIPPED_FILE]), timestamp })}>
    <testcase${attributes({ name: file, classname: file, file, time: 0 })}>
      <skipped${attributes({ message: clip(reason, LONGEST_MESSAGE) })}/>
    </testcase>
  </testsuite>\n`;
  }
  if (objection !== null) {
    const message = objection.split("\n").at(-1) ?? "";
    yield `  <testsuite${attributes({ name: "gate", ...suiteTotals(gate), timestamp })}>
    <testcase name="gate" classname="offbook" time="0">
      <failure${attributes({ message, type: "gate" })}>${escapeXml(objection)}</failure>
    </testcase>
  </testsuite>\n`;
  }
  yield "</testsuites>\n";
}

/** A shard is meant to be only a part. Any other batch that lacks runs must not show green. */
function gateFailureOf({ objection, missingRuns, batch }: Overview): string | null {
  if (objection !== null || missingRuns === 0 || batch.options.shard) return objection;
  return `The batch lacks ${plural(missingRuns, "planned run")}.`;
}

function outcomeElement(each: CaseSummary, source: ReportSource): string {
  const example = exampleRunOf(each);
  const trials = describeTrials(each);
  if (!example) return `<skipped${attributes({ message: "This batch holds no run of it." })}/>`;
  if (each.outcome === "missing") return `<skipped${attributes({ message: `It is not judged yet: ${trials}.` })}/>`;
  if (!isFailing(each)) return `<system-out>${escapeXml(trials)}</system-out>`;
  const run = source.store.run(example.id);
  const tag = each.outcome === "fail" ? "failure" : "error";
  const about = { message: clip(run.reason ?? trials, LONGEST_MESSAGE), type: run.summary.failures[0]?.kind ?? null };
  return `<${tag}${attributes(about)}>${escapeXml(`${trials}\n\n${explain(run, source)}`)}</${tag}>`;
}

function suiteTotals(cases: readonly Pick<CaseSummary, "outcome" | "virtualMs">[]): Record<string, string | number> {
  const having = (outcome: CaseSummary["outcome"]): number => cases.filter((each) => each.outcome === outcome).length;
  const time = seconds(cases.reduce((total, { virtualMs }) => total + virtualMs, 0));
  return { tests: cases.length, failures: having("fail"), errors: having("error"), skipped: having("missing"), time };
}

const seconds = (ms: number): string => (ms / 1000).toFixed(3);

/** XML has no way to write most control characters, nor the last two of the basic plane. */
const escapeXml = (value: string): string => escapeMarkup(printable(value).replace(/[\ufffe\uffff]/g, "\ufffd"));

function attributes(values: Record<string, string | number | null>): string {
  return Object.entries(values)
    .map(([name, value]) => (value === null ? "" : ` ${name}="${escapeXml(oneLine(String(value)))}"`))
    .join("");
}
