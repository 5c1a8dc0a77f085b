/** JUnit XML: a suite for each file, and a test case for each scenario and variant, whatever its number of trials. */

import { describeSelection, describeTrialCounts, representativeRunOf } from "../headlines.ts";
import type { CaseSummary, Overview, ReportSource } from "../overview.ts";
import { formatRunScore, formatScoreMean } from "../score-text.ts";
import { isFailing } from "../statistics/outcome.ts";
import { caseName } from "../statistics/tally.ts";
import { countWithNoun, escapeControlChars, toSingleLine, truncateText } from "../text.ts";
import { escapeMarkup, plainTextFailure } from "./explain.ts";

const MAX_MESSAGE_CHARS = 1000;
const SKIPPED_FILE_CASE = { outcome: "missing", virtualMs: 0 } as const;

export function* junitReport(overview: Overview, source: ReportSource): Generator<string> {
  const suites = new Map<string, CaseSummary[]>();
  for (const each of overview.cases) {
    const name = each.file ?? "offbook";
    if (!suites.has(name)) suites.set(name, []);
    suites.get(name)?.push(each);
  }
  const objection = gateFailureMessage(overview);
  const gate = objection === null ? [] : [{ outcome: "fail", virtualMs: 0 } as const];
  const { skipped = [], selection } = overview.batch.options;
  const title = selection ? `offbook, a selection: ${describeSelection(selection)}` : "offbook";
  const timestamp = overview.batch.startedAt.slice(0, "YYYY-MM-DDThh:mm:ss".length);
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites${formatXmlAttributes({ name: title, ...suiteTotalAttributes([...overview.cases, ...skipped.map(() => SKIPPED_FILE_CASE), ...gate]) })}>\n`;
  for (const [name, cases] of suites) {
    yield `  <testsuite${formatXmlAttributes({ name, ...suiteTotalAttributes(cases), timestamp })}>\n`;
    for (const each of cases) {
      const { file, virtualMs } = each;
      yield `    <testcase${formatXmlAttributes({ name: caseName(each), classname: name, file, time: formatSeconds(virtualMs) })}>\n`;
      yield `      ${outcomeElement(each, source)}\n    </testcase>\n`;
    }
    yield "  </testsuite>\n";
  }
  for (const { file, reason } of skipped) {
    yield `  <testsuite${formatXmlAttributes({ name: file, ...suiteTotalAttributes([SKIPPED_FILE_CASE]), timestamp })}>
    <testcase${formatXmlAttributes({ name: file, classname: file, file, time: 0 })}>
      <skipped${formatXmlAttributes({ message: truncateText(reason, MAX_MESSAGE_CHARS) })}/>
    </testcase>
  </testsuite>\n`;
  }
  if (objection !== null) {
    const message = objection.split("\n").at(-1) ?? "";
    yield `  <testsuite${formatXmlAttributes({ name: "gate", ...suiteTotalAttributes(gate), timestamp })}>
    <testcase name="gate" classname="offbook" time="0">
      <failure${formatXmlAttributes({ message, type: "gate" })}>${escapeXml(objection)}</failure>
    </testcase>
  </testsuite>\n`;
  }
  yield "</testsuites>\n";
}

/** A shard is meant to be only a part. Any other batch that lacks runs must not show green. */
function gateFailureMessage({ objection, missingRuns, batch }: Overview): string | null {
  if (objection !== null || missingRuns === 0 || batch.options.shard) return objection;
  return `The batch lacks ${countWithNoun(missingRuns, "planned run")}.`;
}

function outcomeElement(each: CaseSummary, source: ReportSource): string {
  const example = representativeRunOf(each);
  const trials = describeTrialCounts(each);
  if (!example) return `<skipped${formatXmlAttributes({ message: "This batch holds no run of it." })}/>`;
  if (each.outcome === "missing")
    return `<skipped${formatXmlAttributes({ message: `It is not judged yet: ${trials}.` })}/>`;
  const scores = scoreLines(each);
  if (!isFailing(each)) return systemOutElement([trials, ...scores]);
  const run = source.store.run(example.id);
  const tag = each.outcome === "fail" ? "failure" : "error";
  const about = {
    message: truncateText(run.reason ?? trials, MAX_MESSAGE_CHARS),
    type: run.summary.failures[0]?.kind ?? null,
  };
  const element = `<${tag}${formatXmlAttributes(about)}>${escapeXml(`${trials}\n\n${plainTextFailure(run, source)}`)}</${tag}>`;
  return scores.length > 0 ? `${element}\n      ${systemOutElement(scores)}` : element;
}

const systemOutElement = (lines: readonly string[]): string =>
  `<system-out>${escapeXml(lines.join("\n"))}</system-out>`;

function scoreLines({ scores }: CaseSummary): string[] {
  return scores.flatMap((score) => {
    const { worst } = score;
    const reason = truncateText(toSingleLine(worst.reason ?? ""), MAX_MESSAGE_CHARS);
    return [
      `Score ${toSingleLine(score.name)}: ${formatScoreMean(score)}`,
      ...(reason ? [`  Worst, run ${worst.runId} (${formatRunScore(worst)}): ${reason}`] : []),
    ];
  });
}

function suiteTotalAttributes(
  cases: readonly Pick<CaseSummary, "outcome" | "virtualMs">[],
): Record<string, string | number> {
  const having = (outcome: CaseSummary["outcome"]): number => cases.filter((each) => each.outcome === outcome).length;
  const time = formatSeconds(cases.reduce((total, { virtualMs }) => total + virtualMs, 0));
  return { tests: cases.length, failures: having("fail"), errors: having("error"), skipped: having("missing"), time };
}

const formatSeconds = (ms: number): string => (ms / 1000).toFixed(3);

/** XML has no way to write most control characters, nor the last two of the basic plane. */
const escapeXml = (value: string): string =>
  escapeMarkup(escapeControlChars(value).replace(/[\ufffe\uffff]/g, "\ufffd"));

function formatXmlAttributes(values: Record<string, string | number | null>): string {
  return Object.entries(values)
    .map(([name, value]) => (value === null ? "" : ` ${name}="${escapeXml(toSingleLine(String(value)))}"`))
    .join("");
}
