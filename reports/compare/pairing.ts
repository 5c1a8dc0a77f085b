/** Decides what is compared with what, scenario by scenario. */
import type { PlannedCase, RunRow } from "../../engine/store/record.ts";
import { type CaseTally, caseKey, RunTally } from "../statistics/tally.ts";

/** What comparing needs of a store. */
export interface BatchReader {
  plan(batch: number): PlannedCase[];
  runs(batch: number): Iterable<RunRow>;
}

/** One scenario on one side: what was planned, and what ran. */
export type CaseResult = CaseTally & { planned: PlannedCase };

export interface PairedCases {
  baseline: string;
  variant: string;
  pairs: [before: CaseResult, after: CaseResult][];
  /** The scenarios that did not run on both sides. */
  unpaired: string[];
}

/** The sides that ran, in the order of the plan. */
export function caseResultsOf(plan: readonly PlannedCase[], { cases }: RunTally): CaseResult[] {
  return plan.flatMap((planned) => {
    const tally = cases.get(caseKey(planned));
    return tally ? [{ ...tally, planned }] : [];
  });
}

/** Sets each variant against `baseline`, or else against the first variant of its scenario. */
export function pairVariants(
  plan: readonly PlannedCase[],
  sides: readonly CaseResult[],
  baseline?: string,
): PairedCases[] {
  const firsts = new Map(plan.toReversed().map(({ scenario, variant }) => [scenario, baseline ?? variant]));
  const groups = new Map<string, { before: string; after: string; scenarios: Set<string> }>();
  for (const { scenario, variant: after } of plan) {
    const before = firsts.get(scenario) as string;
    if (before === after) continue;
    const key = `${before}\0${after}`;
    const group = groups.get(key) ?? { before, after, scenarios: new Set() };
    groups.set(key, group);
    group.scenarios.add(scenario);
  }
  return [...groups.values()].map(({ before, after, scenarios }) => {
    const under = (name: string): CaseResult[] =>
      sides.filter(({ scenario, variant }) => variant === name && scenarios.has(scenario));
    return { baseline: before, variant: after, ...pairByScenario(under(before), under(after), scenarios) };
  });
}

/** Sets each variant of a later batch against the same variant of an earlier one. */
export function pairBatches(store: BatchReader, baseline: number, batch: number): PairedCases[] {
  const read = (id: number): CaseResult[] => caseResultsOf(store.plan(id), RunTally.of(store.runs(id)));
  const [before, after] = [read(baseline), read(batch)];
  const plans = [baseline, batch].flatMap((id) => store.plan(id));
  const variants = new Set(plans.map(({ variant }) => variant));
  return [...variants].map((name) => {
    const label = (id: number): string => `batch ${id}${variants.size > 1 ? `, ${name}` : ""}`;
    const under = <Row extends Pick<CaseResult, "variant">>(rows: Row[]): Row[] =>
      rows.filter(({ variant }) => variant === name);
    const scenarios = new Set(under(plans).map(({ scenario }) => scenario));
    return {
      baseline: label(baseline),
      variant: label(batch),
      ...pairByScenario(under(before), under(after), scenarios),
    };
  });
}

function pairByScenario(
  before: CaseResult[],
  after: CaseResult[],
  scenarios: Set<string>,
): Pick<PairedCases, "pairs" | "unpaired"> {
  const byScenario = (sides: CaseResult[]): Map<string, CaseResult> =>
    new Map(sides.map((side) => [side.scenario, side]));
  const [earlier, later] = [byScenario(before), byScenario(after)];
  const pairs: PairedCases["pairs"] = [];
  const unpaired: string[] = [];
  // In order of name, so that a sampled p-value does not depend on how the suite was split or listed.
  for (const scenario of [...scenarios].sort()) {
    const [one, other] = [earlier.get(scenario), later.get(scenario)];
    if (one && other) pairs.push([one, other]);
    else unpaired.push(scenario);
  }
  return { pairs, unpaired };
}
