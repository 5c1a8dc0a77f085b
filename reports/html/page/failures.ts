import { describeTrialCounts, representativeRunOf } from "../../headlines.ts";
import { isFailing } from "../../statistics/outcome.ts";
import type { PageCase } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { failureView, paginateWithShowMore, titledSection, verdictBadge } from "./parts.ts";
import { comparableRuns, hasVariants, tracedRunsById } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";

const FAILURES_PER_PAGE = 6;

export function failuresSection(cases: readonly PageCase[]): DomChild {
  const failing = cases.filter(isFailing);
  if (failing.length === 0) return undefined;
  const list = el("div", "failures");
  return titledSection(
    "What failed",
    "The first reason, from one trial that failed.",
    list,
    paginateWithShowMore("failures", list, failing, FAILURES_PER_PAGE, failureCard),
  );
}

function failureCard(each: PageCase): HTMLElement {
  const { scenario, variant, file, outcome, failure } = each;
  const id = representativeRunOf(each)?.id;
  const run = tracedRunsById.get(id ?? 0);
  const passed = run && comparableRuns(run).find(({ verdict }) => verdict === "pass");
  return el(
    "article",
    `card failure ${outcome}`,
    el(
      "h3",
      {},
      verdictBadge(outcome),
      el("a", { class: "title", href: hrefForRoute({ run: id }) }, scenario),
      hasVariants && el("span", "tag", variant),
    ),
    el("p", "muted", describeTrialCounts(each), file && ` · ${file}`),
    failure && failureView(failure),
    el(
      "nav",
      {},
      el("a", { href: hrefForRoute({ run: id }), "data-stop": "" }, run ? "Open the timeline" : "Trace left out"),
      passed && el("a", { href: hrefForRoute({ run: id, beside: passed.id }) }, "Beside a run that passed"),
    ),
  );
}
