/** A row for each scenario, with the trials of each of its variants. */
import { describeTrialCounts, representativeRunOf } from "../../headlines.ts";
import type { VerdictCounts } from "../../statistics/tally.ts";
import { formatCount, formatDollars, formatDuration, formatPercent } from "../../text.ts";
import { MAX_TRIAL_SQUARES, type PageCase } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { hasVariants, pageData, tracedRunsById } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { runsHref, runsLink } from "./run-query.ts";
import { paginateWithShowMore, tableCard, tableRow, titledSection } from "./widgets.ts";

const SCENARIOS_PER_PAGE = 25;
const OUTCOME_ICONS = { pass: "✓", fail: "✕", error: "!", missing: "–" };

export function scenarioGridSection(cases: readonly PageCase[]): DomChild {
  const about =
    "Trials passed, then the mean latency of a turn and cost of a run. A square opens its trial, and a bar lists them all.";
  if (cases.length === 0) return titledSection("Scenarios", "None matches.");
  const present = new Set(cases.map(({ variant }) => variant));
  const variants = pageData.variants.map(({ name }) => name).filter((name) => present.has(name));
  const rows = [...Map.groupBy(cases, ({ scenario }) => scenario)];
  // Where files have different variants, a column for each would be mostly empty.
  const hasColumns = hasVariants && cases.length >= (rows.length * variants.length) / 2;
  const cellsOf = (own: readonly PageCase[]): DomChild[] =>
    hasColumns
      ? variants.map((name) => caseCell(own.find(({ variant }) => variant === name)))
      : [own.map((each) => caseCell(each, hasVariants && el("span", "tag", each.variant)))];
  const body = el("tbody");
  const more = paginateWithShowMore("scenarios", body, rows, SCENARIOS_PER_PAGE, ([scenario, own]) =>
    tableRow(el("span", { title: own[0]?.file ?? undefined }, scenario), ...cellsOf(own)),
  );
  const titles = ["Scenario", ...(hasColumns ? variants : ["Trials"])];
  return titledSection("Scenarios", about, tableCard("grid", titles, body), more);
}

function caseCell(each: PageCase | undefined, variantTag?: DomChild): DomChild {
  if (!each) return undefined;
  const { scenario, variant, outcome, pass, trials, minPassRate = 1, latencyMs, costUsd, samples } = each;
  if (trials === 0) return el("div", "case muted", variantTag, "not run");
  const link = {
    class: `score ${outcome}`,
    href: hrefForRoute({ run: representativeRunOf(each)?.id }),
    title: describeTrialCounts(each),
  };
  const hasAllSquares = trials <= MAX_TRIAL_SQUARES;
  const squares = samples.filter(({ verdict }) => hasAllSquares || verdict !== "pass").slice(0, MAX_TRIAL_SQUARES);
  const allTrials = { href: runsHref({ scenario, variant }), "aria-label": `All ${formatCount(trials)} trials` };
  return el(
    "div",
    "case",
    variantTag,
    el("a", { ...link, "data-stop": "" }, `${OUTCOME_ICONS[outcome]} ${formatCount(pass)}/${formatCount(trials)}`),
    !hasAllSquares && el("a", { class: "trials", ...allTrials }, verdictBar(each)),
    el("span", "squares", squares.map(trialSquare)),
    minPassRate < 1 && el("span", "muted", `floor ${formatPercent(minPassRate)}`),
    !!latencyMs && el("span", "muted", runsLink({ scenario, variant, by: "latency" }, formatDuration(latencyMs))),
    !!costUsd && el("span", "muted", runsLink({ scenario, variant, by: "cost" }, formatDollars(costUsd))),
  );
}

function trialSquare({ id, trial, verdict }: PageCase["samples"][number]): HTMLElement {
  const title = `Trial ${trial}: ${verdict}${tracedRunsById.has(id) ? "" : " (trace left out)"}`;
  return el("a", {
    class: `${verdict}${tracedRunsById.has(id) ? "" : " absent"}`,
    href: hrefForRoute({ run: id }),
    title,
    "aria-label": title,
  });
}

export function verdictBar(counts: VerdictCounts): HTMLElement {
  const present = (["pass", "fail", "error"] as const).filter((verdict) => counts[verdict] > 0);
  return el(
    "span",
    "verdicts",
    present.map((verdict) => el("i", { class: verdict, "--share": counts[verdict] })),
  );
}
