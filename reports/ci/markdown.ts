/** A summary for a pull request or a job's page, in GitHub's Markdown. */
import type { StoredRun } from "../../engine/store/record.ts";
import { qualifier } from "../compare/figures.ts";
import {
  comparisonFigures,
  comparisonTitles,
  type VariantComparison,
  variantComparisonsOf,
} from "../compare/variant-comparison.ts";
import { caveatsOf, describeTrials, exampleRunOf, headlineOf, timeSourceOf, tokenSourceOf } from "../headlines.ts";
import type { CaseSummary, Overview, ReportSource, Variant } from "../overview.ts";
import { isFailing } from "../statistics/outcome.ts";
import { clip, count, dollars, duration, oneLine, percent, plural } from "../text.ts";
import { escapeMarkup, explain } from "./explain.ts";

/** GitHub refuses a comment of over 65,536 characters, so no section may pass a sixth of that. */
const SECTION_LENGTH = 10_000;
const LONGEST_CELL = 200;
const LONGEST_EXPLANATION = 2000;
const MOST_EXPLAINED = 5;
const OUTCOME_ICONS = { pass: "✅", fail: "❌", missing: "⚠️" };

export function* markdownReport(overview: Overview, source: ReportSource): Generator<string> {
  const { summary, batch, cases, variants, objection, compared } = overview;
  const failing = cases.filter(isFailing);
  const headline = headlineOf(overview);
  const counts = `${count(summary.pass)} of ${plural(summary.runs, "run")} passed`;
  const sections = [
    `## ${OUTCOME_ICONS[headline.outcome]} Offbook: ${headline.text}`,
    `**${counts}**, ${count(summary.fail)} failed, ${plural(summary.error, "error")}. Batch ${batch.id}, seed ${batch.options.seed}.`,
    ...caveatsOf(overview).map((caveat) => `> ${escapeMarkdown(caveat)}`),
    objection !== null && preformatted(objection, SECTION_LENGTH),
    table(["Scenario", "Variant", "Trials", "Why"], failing, (each) => failureRow(each, source)),
    section(failing.slice(0, MOST_EXPLAINED), (each) => details(each, source)),
    table(["Variant", "Runs passed", "pass^k", "Latency p50, p95", "Cost a run"], variants, (variant) =>
      variantRow(variant, overview),
    ),
    section(variantComparisonsOf(compared), comparisonTable),
  ];
  yield `${sections.filter(Boolean).join("\n\n")}\n`;
}

const exampleRun = (each: CaseSummary, { store }: ReportSource): StoredRun => store.run(exampleRunOf(each)?.id);

function failureRow(each: CaseSummary, source: ReportSource): string[] {
  return [
    escapeMarkdown(each.scenario),
    escapeMarkdown(each.variant),
    describeTrials(each),
    escapeMarkdown(exampleRun(each, source).reason ?? ""),
  ];
}

function details(each: CaseSummary, source: ReportSource): string {
  const title = escapeMarkup(clip(oneLine(each.scenario), LONGEST_CELL));
  const explanation = preformatted(explain(exampleRun(each, source), source), LONGEST_EXPLANATION);
  return `<details><summary><code>${title}</code></summary>\n\n${explanation}\n\n</details>\n`;
}

/** A <pre> that begins a block lasts to its end tag, and nothing in it is read as Markdown. */
const preformatted = (text: string, length: number): string => `<pre>${clip(escapeMarkup(text), length)}</pre>`;

function comparisonTable(group: VariantComparison): string {
  const { baseline, variant, comparisons, notes } = group;
  const rows = table(
    comparisonTitles(group).map((cell) => escapeMarkdown(cell)),
    comparisons,
    (each) =>
      [each.metric, each.verdict + qualifier(each), ...comparisonFigures(each)].map((cell) => escapeMarkdown(cell)),
  );
  const said = notes.map((note) => `> ${escapeMarkdown(note, LONGEST_EXPLANATION)}`);
  return `${[`### ${escapeMarkdown(variant)} against ${escapeMarkdown(baseline)}`, rows, ...said].join("\n\n")}\n`;
}

function variantRow({ name, summary }: Variant, { timings }: Overview): string[] {
  const { runs, pass, passK, latency, spend } = summary;
  // As in the terminal and in comparisons, errors are left out: a run that was cut short looks cheap.
  const cost = summary.variants[0]?.cost ?? null;
  const last = passK.at(-1);
  const timeSource = timeSourceOf(timings.filter(({ variant }) => variant === name));
  return [
    escapeMarkdown(name),
    runs > 0 ? `${count(pass)} of ${count(runs)} (${percent(pass / runs)})` : "none run",
    last ? `pass^${last.k} ${last.rate.toFixed(3)}` : "",
    latency.p50Ms === null ? "" : `${duration(latency.p50Ms)}, ${duration(latency.p95Ms ?? 0)} (${timeSource})`,
    cost === null || spend.calls === 0 ? "unknown" : `${dollars(cost)} (${tokenSourceOf(spend)})`,
  ];
}

function table<Item>(head: string[], items: readonly Item[], cellsOf: (item: Item) => string[]): string {
  if (items.length === 0) return "";
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  return [line(head), line(head.map(() => "---")), section(items, (item) => line(cellsOf(item)))].join("\n");
}

/** As many of the first items as there is room for, and the number of the rest. */
function section<Item>(items: readonly Item[], format: (item: Item) => string): string {
  let text = "";
  for (const [index, item] of items.entries()) {
    const more = format(item);
    if (text.length + more.length > SECTION_LENGTH) return `${text}\n…and ${count(items.length - index)} more.`;
    text += `${more}\n`;
  }
  return text.trimEnd();
}

/** Users' text, kept from becoming markup, a cell's end, a link or, by a word joiner, a mention. */
function escapeMarkdown(text: string, length: number = LONGEST_CELL): string {
  return escapeMarkup(clip(oneLine(text), length))
    .replace(/[\\`*_[\]|~$]|:(?=\/\/)|(?<=www)\./gi, "\\$&")
    .replace(/@|#(?=\d)/g, "$&&NoBreak;");
}
