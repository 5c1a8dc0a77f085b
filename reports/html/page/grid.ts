/** A row for each scenario and a column for each variant. */
import { describeTrials, exampleRunOf } from "../../headlines.ts";
import type { Counts } from "../../statistics/tally.ts";
import { count, dollars, duration } from "../../text.ts";
import type { PageCase } from "../data.ts";
import { type Child, el } from "./dom.ts";
import { paged, row, section, table } from "./parts.ts";
import { data, hasVariants, runs } from "./report-data.ts";
import { linkTo } from "./route.ts";

const AT_A_TIME = 25;
const MOST_SQUARES = 10;
const OUTCOME_ICONS = { pass: "✓", fail: "✕", error: "!", missing: "–" };

export function gridSection(cases: readonly PageCase[]): Child {
  const about = "Trials passed, then the mean latency of a turn and cost of a run. A square opens its trial.";
  if (cases.length === 0) return section("Scenarios", "None matches.");
  const present = new Set(cases.map(({ variant }) => variant));
  const variants = data.variants.map(({ name }) => name).filter((name) => present.has(name));
  const body = el("tbody");
  const more = paged(body, [...Map.groupBy(cases, ({ scenario }) => scenario)], AT_A_TIME, ([scenario, own]) =>
    row(
      el("span", { title: own[0]?.file ?? undefined }, scenario),
      ...variants.map((name) => cell(own.find(({ variant }) => variant === name))),
    ),
  );
  return section("Scenarios", about, table("grid", ["Scenario", ...(hasVariants ? variants : ["Trials"])], body), more);
}

function cell(each: PageCase | undefined): Child {
  if (!each) return undefined;
  const { outcome, pass, trials, latencyMs, costUsd, samples } = each;
  if (trials === 0) return el("span", "muted", "not run");
  const link = {
    class: `score ${outcome}`,
    href: linkTo({ run: exampleRunOf(each)?.id }),
    title: describeTrials(each),
  };
  const figures = [latencyMs && duration(latencyMs), costUsd && dollars(costUsd)];
  return el(
    "div",
    "case",
    el("a", { ...link, "data-stop": "" }, `${OUTCOME_ICONS[outcome]} ${count(pass)}/${count(trials)}`),
    trials > MOST_SQUARES ? verdictBar(each) : el("span", "squares", samples.map(trialSquare)),
    el("span", "muted", figures.filter(Boolean).join(" · ")),
  );
}

function trialSquare({ id, trial, verdict }: PageCase["samples"][number]): HTMLElement {
  const title = `Trial ${trial}: ${verdict}${runs.has(id) ? "" : " (trace left out)"}`;
  return el("a", {
    class: `${verdict}${runs.has(id) ? "" : " absent"}`,
    href: linkTo({ run: id }),
    title,
    tabindex: -1,
  });
}

export function verdictBar(counts: Counts): HTMLElement {
  const present = (["pass", "fail", "error"] as const).filter((verdict) => counts[verdict] > 0);
  return el(
    "span",
    "verdicts",
    present.map((verdict) => el("i", { class: verdict, "--share": counts[verdict] })),
  );
}
