/** Chooses the traces that the page holds. */
import { representativeRunOf } from "../headlines.ts";
import type { Overview, ReportSource } from "../overview.ts";
import { customScoresOf } from "../score-text.ts";
import { isFailing } from "../statistics/outcome.ts";
import { countWithNoun, formatCount } from "../text.ts";
import type { ByteBudget } from "./budget.ts";
import type { PageCase, PageData, PageRun } from "./data.ts";
import { pagePerturbationsOf } from "./perturbations.ts";

const MAX_EMBEDDED_RUNS = 5000;
const PRIORITY_CASES_PER_CAUSE = 20;
const EMBED_PRIORITY_TIERS = { leading: 0, extreme: 1, troubled: 2, passing: 3 };

export function chooseTracesToEmbed(
  cases: readonly PageCase[],
  extremeRunIds: readonly number[],
  { store }: ReportSource,
  budget: ByteBudget,
): Pick<PageData, "runs" | "traces"> {
  const runs: PageRun[] = [];
  const traces: PageData["traces"] = {};
  for (const id of runIdsByEmbedPriority(cases, extremeRunIds).slice(0, MAX_EMBEDDED_RUNS)) {
    const { summary, batch: _batch, reason: _reason, ...row } = store.run(id);
    const run = {
      ...row,
      failures: summary.failures,
      scores: customScoresOf(summary.scores),
      measured: summary.measured,
      perturbed: pagePerturbationsOf(summary),
    };
    const trace = row.digest in traces ? {} : { [row.digest]: store.events(id) };
    if (!budget.admits([run, trace])) continue;
    runs.push(run);
    Object.assign(traces, trace);
  }
  return { runs, traces };
}

/** In each round, the first scenarios of each cause come before the runs that head a list, and the rest after. */
function runIdsByEmbedPriority(cases: readonly PageCase[], extremeRunIds: readonly number[]): number[] {
  const leading = firstScenariosOfEachCause(cases);
  const troubled = new Set(cases.filter(({ pass, trials }) => pass < trials).map(({ scenario }) => scenario));
  const ranked = cases.flatMap((each) => {
    const tier =
      EMBED_PRIORITY_TIERS[
        leading.has(each.scenario) ? "leading" : troubled.has(each.scenario) ? "troubled" : "passing"
      ];
    return embedPrioritiesOfCase(each).map((run) => ({ ...run, tier }));
  });
  ranked.push(...extremeRunIds.map((id) => ({ id, round: 0, tier: EMBED_PRIORITY_TIERS.extreme, rank: 0 })));
  ranked.sort((a, b) => a.round - b.round || a.tier - b.tier || a.rank - b.rank);
  return [...new Set(ranked.map(({ id }) => id))];
}

/** The first few that have each cause, in the order of its card. */
function firstScenariosOfEachCause(cases: readonly PageCase[]): Set<string> {
  const casesByCause = new Map<number, number>();
  const leading = new Set<string>();
  for (const each of cases.toSorted((a, b) => Number(isFailing(b)) - Number(isFailing(a)) || a.order - b.order)) {
    for (const { id } of each.causes) {
      const earlier = casesByCause.get(id) ?? 0;
      casesByCause.set(id, earlier + 1);
      if (earlier < PRIORITY_CASES_PER_CAUSE) leading.add(each.scenario);
    }
  }
  return leading;
}

/** A round has one run of each verdict. The case's example ranks first, then other failures, then passes. */
function embedPrioritiesOfCase(each: PageCase): { id: number; round: number; rank: number }[] {
  const seen = { pass: 0, fail: 0, error: 0 };
  const example = isFailing(each) ? representativeRunOf(each) : undefined;
  const sampled = each.samples.map((sample) => {
    const rank = sample === example ? 0 : sample.verdict === "pass" ? 2 : 1;
    return { id: sample.id, round: seen[sample.verdict]++, rank };
  });
  const causeExamples = each.causes.flatMap(({ reasons }) => reasons.slice(0, 1));
  return [...sampled, ...causeExamples.map(({ runId }) => ({ id: runId, round: 0, rank: 1 }))];
}

export function describeOmittedTraces(runs: readonly PageRun[], { summary }: Overview): string[] {
  const missing = summary.runs - runs.length;
  if (missing === 0) return [];
  const notPassed = summary.runs - summary.pass - runs.filter(({ verdict }) => verdict !== "pass").length;
  return [
    `This file holds the traces of ${formatCount(runs.length)} of ${countWithNoun(summary.runs, "run")}. ` +
      `It left out ${formatCount(missing - notPassed)} that passed and ${formatCount(notPassed)} that did not. ` +
      "Every figure counts every run.",
  ];
}

/** The gaps between the runs that are here. */
export function omittedRunIdRanges(runs: readonly PageRun[], { ids: [first, last], summary }: Overview): string {
  if (runs.length === summary.runs) return "";
  const ranges: string[] = [];
  let next = first;
  for (const id of [...runs.map((run) => run.id).sort((a, b) => a - b), last + 1]) {
    if (id > next) ranges.push(id - 1 === next ? `${next}` : `${next}–${id - 1}`);
    next = id + 1;
  }
  return ranges.join(", ");
}
