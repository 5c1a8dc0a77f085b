/** The batch's main figures. */
import type { Spend } from "../../../engine/trace/spend.ts";
import { estimatedOrReportedLabel } from "../../headlines.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration, formatPercent } from "../../text.ts";
import { type DomChild, el } from "./dom.ts";
import { verdictBar } from "./grid.ts";
import { pageData } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { runsLink, runsMatching, slowestTurnOf } from "./run-query.ts";
import { dataSourceTag } from "./widgets.ts";

const tile = (title: DomChild, figure: DomChild, ...detail: DomChild[]): HTMLElement =>
  el("div", "card tile", el("h2", {}, title), el("strong", {}, figure), el("div", "muted", detail));

export function summaryTiles(): HTMLElement {
  const { runs, pass, fail, error, passK } = pageData.summary;
  const last = passK.at(-1);
  return el(
    "div",
    "tiles",
    tile(
      "Runs passed",
      runsLink({}, `${formatCount(pass)} of ${formatCount(runs)}`),
      [runsLink({ runs: "fail" }, `${formatCount(fail)} failed`), ", "],
      runsLink({ runs: "error" }, countWithNoun(error, "error")),
      verdictBar(pageData.summary),
    ),
    last &&
      last.k > 1 &&
      tile(`pass^${last.k}`, runsLink({}, formatPercent(last.rate)), `the chance that ${last.k} trials all pass`),
    latencyTile(),
    costTile(),
  );
}

function latencyTile(): DomChild {
  const { p50Ms, p95Ms, maxMs } = pageData.summary.latency;
  if (!maxMs) return undefined;
  const [slowest] = runsMatching({ minMs: "0" });
  const slowestHref = hrefForRoute({ run: slowest?.id }, { turn: slowest && slowestTurnOf(slowest, {})?.turn });
  return tile(
    ["Latency p50", dataSourceTag(pageData.timeSource)],
    runsLink({ minMs: "0" }, formatDuration(p50Ms ?? 0)),
    [runsLink({ minMs: String(p95Ms) }, `p95 ${formatDuration(p95Ms ?? 0)}`), ", "],
    el("a", { class: "to-runs", href: slowestHref }, `max ${formatDuration(maxMs)}`),
  );
}

const describeCost = ({ costUsd }: Spend): string => (costUsd === null ? "unknown" : formatDollars(costUsd));

function costTile(): HTMLElement {
  const { spend, benchSpend } = pageData.summary;
  const benchNames = pageData.spend.flatMap(({ agent, bench }) => (bench ? agent : []));
  const leftOut =
    benchSpend.calls > 0 &&
    el("p", {}, `Leaves out the bench's ${benchNames.join(" and ")}: ${describeCost(benchSpend)}`);
  if (spend.calls === 0 || spend.inputTokens === null)
    return tile(
      "Agents' model calls",
      runsLink({ by: "calls" }, formatCount(spend.calls)),
      "tokens and cost unknown",
      leftOut,
    );
  return tile(
    ["Agents' cost", dataSourceTag(estimatedOrReportedLabel(spend))],
    runsLink({ by: "cost" }, describeCost(spend)),
    [runsLink({ by: "tokens" }, countWithNoun(spend.inputTokens + (spend.outputTokens ?? 0), "token")), ", "],
    runsLink({ by: "calls" }, countWithNoun(spend.calls, "call")),
    leftOut,
  );
}
