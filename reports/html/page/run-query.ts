/** Which runs a list holds. Every figure links to the list of the runs behind it, and the address holds the query. */
import type { ListedRun, RunTrait } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { caseOfListedRun, pageData } from "./report-data.ts";
import { hrefForRoute, readHashParam } from "./route.ts";

export interface RunQuery extends RunTrait {
  /** A verdict, or "failing" for all but passes. By default "all". */
  runs?: string;
  scenario?: string;
  variant?: string;
  /** A measure or a score. The runs that have it are listed, worst first. */
  by?: string;
  /** The runs with a turn that took at least `minMs` and less than `maxMs` are listed, slowest first. */
  minMs?: string;
  maxMs?: string;
}

const TRAIT_KEYS = ["cause", "times", "agent", "bench", "tool", "move", "from", "to"] as const;
const QUERY_KEYS = ["runs", "scenario", "variant", "by", "minMs", "maxMs", ...TRAIT_KEYS] as const;

export const runsHref = ({ runs = "all", ...rest }: RunQuery): string => hrefForRoute({ runs }, rest);

export const runsLink = (query: RunQuery, label: DomChild): HTMLElement =>
  el("a", { class: "to-runs", href: runsHref(query) }, label);

export const currentRunQuery = (): RunQuery => Object.fromEntries(QUERY_KEYS.map((key) => [key, readHashParam(key)]));

export const listedRunFigure = (
  { figures }: ListedRun,
  name: string | undefined,
): ListedRun["figures"][number] | undefined => figures.find(([each]) => each === name);

/** The slowest of its turns in the query's range, counting from 1. */
export function slowestTurnOf(
  { turnsMs }: ListedRun,
  { minMs, maxMs }: RunQuery,
): { turn: number; ms: number } | undefined {
  const isInRange = (ms: number): boolean => ms >= Number(minMs ?? 0) && ms < Number(maxMs ?? Infinity);
  const turns = turnsMs.flatMap((ms, index) => (ms !== null && isInRange(ms) ? { turn: index + 1, ms } : []));
  return turns.sort((a, b) => b.ms - a.ms)[0];
}

export function runsMatching(query: RunQuery): ListedRun[] {
  const { runs = "all", scenario, variant, by, minMs } = query;
  const asked = TRAIT_KEYS.filter((key) => query[key] !== undefined);
  const isAskedTrait = (index: number): boolean => asked.every((key) => pageData.traits[index]?.[key] === query[key]);
  const sign = pageData.scores.some(({ name, lowerIsBetter }) => name === by && !lowerIsBetter) ? 1 : -1;
  const rank = (run: ListedRun): number | undefined => {
    if (by === undefined && minMs === undefined) return Number(run.verdict === "pass");
    const value = by === undefined ? slowestTurnOf(run, query)?.ms : listedRunFigure(run, by)?.[1];
    // An agent's cost is known even in a run whose whole cost is not.
    if (value === undefined) return query.agent === undefined ? undefined : Number.MAX_VALUE;
    return sign * value;
  };
  const ranked = pageData.listedRuns.flatMap((run) => {
    const own = caseOfListedRun(run);
    const matches =
      (runs === "all" || runs === run.verdict || (runs === "failing" && run.verdict !== "pass")) &&
      (scenario ?? own.scenario) === own.scenario &&
      (variant ?? own.variant) === own.variant &&
      run.traits.some(isAskedTrait);
    const place = matches ? rank(run) : undefined;
    return place === undefined ? [] : { run, place };
  });
  return ranked.sort((a, b) => a.place - b.place).map(({ run }) => run);
}
