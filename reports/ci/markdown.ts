/** A summary for a pull request or a job's page, in GitHub's Markdown. */
import type { StoredRunSummary } from "../../engine/store/record.ts";
import { verdictDetailSuffix } from "../compare/figures.ts";
import {
  comparisonColumnTitles,
  comparisonNumberCells,
  groupComparisonsByVariant,
  metricRowTitle,
  type VariantComparison,
} from "../compare/variant-comparison.ts";
import {
  batchCaveats,
  batchHeadline,
  describeTrialCounts,
  estimatedOrReportedLabel,
  measuredOrModelledLabel,
  representativeRunOf,
} from "../headlines.ts";
import type { CaseSummary, Overview, ReportSource, VariantOverview } from "../overview.ts";
import { formatRunScore, scoreTableOf } from "../score-text.ts";
import { isFailing } from "../statistics/outcome.ts";
import { type WorstScore, worstScoresByName } from "../statistics/worst-scores.ts";
import {
  countWithNoun,
  formatCount,
  formatDollars,
  formatDuration,
  formatPercent,
  toSingleLine,
  truncateText,
} from "../text.ts";
import { escapeMarkup, plainTextFailure } from "./explain.ts";

/** GitHub refuses a comment of over 65,536 characters, so no section may pass a sixth of that. */
const MAX_SECTION_CHARS = 10_000;
const MAX_CELL_CHARS = 200;
const MAX_EXPLANATION_CHARS = 2000;
const MAX_FAILURES_EXPLAINED = 5;
const OUTCOME_ICONS = { pass: "✅", fail: "❌", missing: "⚠️" };

export function* markdownReport(overview: Overview, source: ReportSource): Generator<string> {
  const { summary, batch, cases, variants, objection, compared } = overview;
  const failing = cases.filter(isFailing);
  const headline = batchHeadline(overview);
  const counts = `${formatCount(summary.pass)} of ${countWithNoun(summary.runs, "run")} passed`;
  const sections = [
    `## ${OUTCOME_ICONS[headline.outcome]} Offbook: ${headline.text}`,
    `**${counts}**, ${formatCount(summary.fail)} failed, ${countWithNoun(summary.error, "error")}. Batch ${batch.id}, seed ${batch.options.seed}.`,
    ...batchCaveats(overview).map((caveat) => `> ${escapeMarkdown(caveat)}`),
    objection !== null && preformattedBlock(objection, MAX_SECTION_CHARS),
    markdownTable(["Scenario", "Variant", "Trials", "Why"], failing, (each) => failureRow(each, source)),
    joinWithinSectionLimit(failing.slice(0, MAX_FAILURES_EXPLAINED), (each) => failureDetailsBlock(each, source)),
    markdownTable(["Variant", "Runs passed", "pass^k", "Latency p50, p95", "Cost a run"], variants, (variant) =>
      variantRow(variant, overview),
    ),
    scoresTable(overview),
    joinWithinSectionLimit(groupComparisonsByVariant(compared), comparisonTable),
  ];
  yield `${sections.filter(Boolean).join("\n\n")}\n`;
}

const loadRepresentativeRun = (each: CaseSummary, { store }: ReportSource): StoredRunSummary =>
  store.run(representativeRunOf(each)?.id);

function failureRow(each: CaseSummary, source: ReportSource): string[] {
  return [
    escapeMarkdown(each.scenario),
    escapeMarkdown(each.variant),
    describeTrialCounts(each),
    escapeMarkdown(loadRepresentativeRun(each, source).reason ?? ""),
  ];
}

function failureDetailsBlock(each: CaseSummary, source: ReportSource): string {
  const title = escapeMarkup(truncateText(toSingleLine(each.scenario), MAX_CELL_CHARS));
  const explanation = preformattedBlock(
    plainTextFailure(loadRepresentativeRun(each, source), source),
    MAX_EXPLANATION_CHARS,
  );
  return `<details><summary><code>${title}</code></summary>\n\n${explanation}\n\n</details>\n`;
}

/** A <pre> that begins a block lasts to its end tag, and nothing in it is read as Markdown. */
const preformattedBlock = (text: string, length: number): string =>
  `<pre>${truncateText(escapeMarkup(text), length).replace(/&\w*…$/, "…")}</pre>`;

function scoresTable({ summary, cases }: Overview): string {
  const { columnTitles, rows, omitted } = scoreTableOf(summary.scores, summary.variants);
  const worstByName = worstScoresByName(cases);
  const head = ["Score", ...(columnTitles.length > 0 ? columnTitles : ["Mean"]), "Worst run"];
  const table = markdownTable(
    head.map((title) => escapeMarkdown(title)),
    rows,
    ({ name, title, cells }) => {
      const worst = worstByName.get(name) as WorstScore;
      const example = `${formatRunScore(worst)} in run ${worst.runId}${worst.reason ? `: ${worst.reason}` : ""}`;
      return [title, ...cells, example].map((cell) => escapeMarkdown(cell));
    },
  );
  return omitted > 0 ? `${table}\n\nThe JSON report has ${countWithNoun(omitted, "more score")}.` : table;
}

function comparisonTable(group: VariantComparison): string {
  const { baseline, variant, comparisons, notes } = group;
  const rows = markdownTable(
    comparisonColumnTitles(group).map((cell) => escapeMarkdown(cell)),
    comparisons,
    (each) =>
      [metricRowTitle(each, group), each.verdict + verdictDetailSuffix(each), ...comparisonNumberCells(each)].map(
        (cell) => escapeMarkdown(cell),
      ),
  );
  const said = notes.map((note) => `> ${escapeMarkdown(note, MAX_EXPLANATION_CHARS)}`);
  return `${[`### ${escapeMarkdown(variant)} against ${escapeMarkdown(baseline)}`, rows, ...said].join("\n\n")}\n`;
}

function variantRow({ name, summary }: VariantOverview, { timings }: Overview): string[] {
  const { runs, pass, passK, latency, spend } = summary;
  // As in the terminal and in comparisons, errors are left out: a run that was cut short looks cheap.
  const cost = summary.variants[0]?.cost ?? null;
  const last = passK.at(-1);
  const timeSource = measuredOrModelledLabel(timings.filter(({ variant }) => variant === name));
  return [
    escapeMarkdown(name),
    runs > 0 ? `${formatCount(pass)} of ${formatCount(runs)} (${formatPercent(pass / runs)})` : "none run",
    last ? `pass^${last.k} ${last.rate.toFixed(3)}` : "",
    latency.p50Ms === null
      ? ""
      : `${formatDuration(latency.p50Ms)}, ${formatDuration(latency.p95Ms ?? 0)} (${timeSource})`,
    cost === null || spend.calls === 0 ? "unknown" : `${formatDollars(cost)} (${estimatedOrReportedLabel(spend)})`,
  ];
}

function markdownTable<Item>(head: string[], items: readonly Item[], cellsOf: (item: Item) => string[]): string {
  if (items.length === 0) return "";
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  return [line(head), line(head.map(() => "---")), joinWithinSectionLimit(items, (item) => line(cellsOf(item)))].join(
    "\n",
  );
}

/** As many of the first items as there is room for, and the number of the rest. */
function joinWithinSectionLimit<Item>(items: readonly Item[], format: (item: Item) => string): string {
  let text = "";
  for (const [index, item] of items.entries()) {
    const more = format(item);
    if (text.length + more.length > MAX_SECTION_CHARS)
      return `${text}\n…and ${formatCount(items.length - index)} more.`;
    text += `${more}\n`;
  }
  return text.trimEnd();
}

/** Users' text, kept from becoming markup, a cell's end, a link or, by a word joiner, a mention. */
function escapeMarkdown(text: string, length: number = MAX_CELL_CHARS): string {
  return escapeMarkup(truncateText(toSingleLine(text), length))
    .replace(/[\\`*_[\]|~$]|:(?=\/\/)|(?<=www)\./gi, "\\$&")
    .replace(/@|#(?=\d)/g, "$&&NoBreak;");
}
