import { describeTrials, exampleRunOf } from "../../headlines.ts";
import { isFailing } from "../../statistics/outcome.ts";
import type { PageCase } from "../data.ts";
import { type Child, el } from "./dom.ts";
import { badge, failureView, paged, section } from "./parts.ts";
import { comparableRuns, hasVariants, runs } from "./report-data.ts";
import { linkTo } from "./route.ts";

const AT_A_TIME = 6;

export function failuresSection(cases: readonly PageCase[]): Child {
  const failing = cases.filter(isFailing);
  if (failing.length === 0) return undefined;
  const list = el("div", "failures");
  return section(
    "What failed",
    "The first reason, from one trial that failed.",
    list,
    paged(list, failing, AT_A_TIME, card),
  );
}

function card(each: PageCase): HTMLElement {
  const { scenario, variant, file, outcome, failure } = each;
  const id = exampleRunOf(each)?.id;
  const run = runs.get(id ?? 0);
  const passed = run && comparableRuns(run).find(({ verdict }) => verdict === "pass");
  return el(
    "article",
    `card failure ${outcome}`,
    el(
      "h3",
      {},
      badge(outcome),
      el("a", { class: "title", href: linkTo({ run: id }) }, scenario),
      hasVariants && el("span", "tag", variant),
    ),
    el("p", "muted", describeTrials(each), file && ` · ${file}`),
    failure && failureView(failure),
    el(
      "nav",
      {},
      el("a", { href: linkTo({ run: id }), "data-stop": "" }, run ? "Open the timeline" : "Trace left out"),
      passed && el("a", { href: linkTo({ run: id, beside: passed.id }) }, "Beside a run that passed"),
    ),
  );
}
