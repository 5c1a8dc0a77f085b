/** Makes a short row for each run, by which the page lists the runs behind a figure without their traces. */
import { VERDICT_SCORE_NAMES } from "../../engine/scoring/measures.ts";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { FailureCause } from "../failure-causes.ts";
import type { Overview } from "../overview.ts";
import { customScoresOf } from "../score-text.ts";
import { caseKey } from "../statistics/tally.ts";
import { truncateText } from "../text.ts";
import type { ByteBudget } from "./budget.ts";
import type { ListedRun, PageCase, PageData, RunTrait } from "./data.ts";

const MAX_LISTED_RUNS = 10_000;
const MAX_EXTREME_RUNS = 200;
const MAX_REASON_CHARS = 300;

export class RunIndex {
  readonly #caseOrders: Map<string, number>;
  readonly #sampledIds: Set<number>;
  readonly #traitIndexes = new Map<string, number>();
  readonly #sampled: ListedRun[] = [];
  readonly #unsampled: ListedRun[] = [];
  readonly #firstByTrait: ListedRun[] = [];
  /** For each variant, the run at the worse end of each figure, and the one with the slowest turn. */
  readonly #extremes = new Map<string, { row: ListedRun; value: number }>();

  constructor({ cases }: Pick<Overview, "cases">) {
    this.#caseOrders = new Map(cases.map((each, order) => [caseKey(each), order]));
    this.#sampledIds = new Set(cases.flatMap(({ samples }) => samples.map(({ id }) => id)));
  }

  add(run: StoredRunSummary, cause: FailureCause | undefined): void {
    const row = this.#rowOf(run, cause);
    if (this.#sampledIds.has(run.id)) this.#sampled.push(row);
    else if (this.#unsampled.length < MAX_LISTED_RUNS) this.#unsampled.push(row);
    for (const trait of row.traits) this.#firstByTrait[trait] ??= row;

    const offer = (key: string, value: number | null): void => {
      if (value !== null && value > (this.#extremes.get(key)?.value ?? -Infinity))
        this.#extremes.set(key, { row, value });
    };
    for (const latencyMs of row.turnsMs) offer(run.variant, latencyMs);
    const higherIsBetter = customScoresOf(run.summary.scores).filter(({ lowerIsBetter }) => !lowerIsBetter);
    for (const [name, value] of row.figures)
      offer(`${run.variant}\0${name}`, higherIsBetter.some((score) => score.name === name) ? -value : value);
  }

  /** Those that head a list, whose cases and traces the page should have. */
  extremeRuns(): ListedRun[] {
    return [...new Set(Array.from(this.#extremes.values(), ({ row }) => row))].slice(0, MAX_EXTREME_RUNS);
  }

  /** The rows of `cases` that fit. A list keeps its top row longest, and then a row for each case. */
  listed(cases: readonly PageCase[], budget: ByteBudget): Pick<PageData, "listedRuns" | "traits"> {
    const orders = new Set(cases.map(({ order }) => order));
    const traits: RunTrait[] = Array.from(this.#traitIndexes.keys(), (key) => JSON.parse(key));
    const byPriority = new Set([
      ...Array.from(this.#extremes.values(), ({ row }) => row),
      ...this.#firstByTrait,
      ...this.#sampled.toSorted(
        (a, b) => Number(a.verdict === "pass") - Number(b.verdict === "pass") || a.trial - b.trial,
      ),
      ...this.#unsampled,
    ]);
    const used: PageData["traits"] = {};
    const listedRuns = [...byPriority].slice(0, MAX_LISTED_RUNS).filter((row) => {
      const added = Object.fromEntries(row.traits.flatMap((index) => (index in used ? [] : [[index, traits[index]]])));
      return orders.has(row.case) && budget.admits([row, added]) && Object.assign(used, added);
    });
    return { listedRuns: listedRuns.sort((a, b) => a.case - b.case || a.trial - b.trial), traits: used };
  }

  #rowOf(run: StoredRunSummary, cause: FailureCause | undefined): ListedRun {
    const { id, trial, verdict, reason, summary } = run;
    const explained = new Set(customScoresOf(summary.scores).filter((score) => score.reason));
    // As in every mean, an error has no figures: it cuts a run short.
    const figures = (verdict === "error" ? [] : summary.scores).flatMap((score): ListedRun["figures"] => {
      const { name, value } = score;
      if (value === null || VERDICT_SCORE_NAMES.includes(name)) return [];
      const rounded = Number(value.toPrecision(7));
      return [
        explained.has(score) ? [name, rounded, truncateText(score.reason ?? "", MAX_REASON_CHARS)] : [name, rounded],
      ];
    });
    return {
      id,
      case: this.#caseOrders.get(caseKey(run)) as number,
      trial,
      verdict,
      reason: reason === null ? undefined : truncateText(reason, MAX_REASON_CHARS),
      figures,
      turnsMs: summary.turns.map(({ latencyMs }) => latencyMs),
      traits: [...new Set(traitsOf(run, cause).map((trait) => this.#indexOf(trait)))],
    };
  }

  #indexOf(trait: RunTrait): number {
    const key = JSON.stringify(trait);
    if (!this.#traitIndexes.has(key)) this.#traitIndexes.set(key, this.#traitIndexes.size);
    return this.#traitIndexes.get(key) as number;
  }
}

function traitsOf(
  { summary: { flow, spend, measured } }: StoredRunSummary,
  cause: FailureCause | undefined,
): RunTrait[] {
  const agents = [...flow.moves.flatMap(([, , to]) => to ?? []), ...Object.keys(spend.agents)];
  return [
    ...(cause ? [{ cause: String(cause.id) }] : []),
    { times: measured ? "measured" : "modelled" },
    ...agents.map((agent) => ({ agent })),
    ...Object.keys(spend.bench).map((bench) => ({ bench })),
    ...flow.moves.map(([move, from, to]) => ({ move, from: from ?? undefined, to: to ?? undefined })),
    ...flow.tools.flatMap(([agent, calls]) => calls.flatMap(([tool, count]) => (count > 0 ? { agent, tool } : []))),
  ];
}
