/** A card for each cause of failure, with the cases that have it. */
import { describeTrialCounts } from "../../headlines.ts";
import { isFailing } from "../../statistics/outcome.ts";
import { countWithNoun, formatCount } from "../../text.ts";
import type { CaseCause, PageFailureDetail } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { failureView } from "./failure-view.ts";
import type { MatchingCase } from "./filter.ts";
import { cliCommandForRun, comparableRuns, hasVariants, pageData, tracedRunsById } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { runsLink } from "./run-query.ts";
import { collapsible, paginateWithShowMore, titledSection } from "./widgets.ts";

const CAUSES_PER_PAGE = 6;
const CASES_ON_A_CARD = 3;
const CASES_PER_PAGE = 50;
/** A longer reason is cut on its card, which then opens. */
const REASON_PREVIEW_LIMITS = { lines: 8, chars: 300 };
/** A count here is of the cases in the file. */
const PARTIAL_COUNT_SUFFIX = pageData.hasAllCases ? "" : " or more";
const BADGE_WORDS = { fail: "fail", error: "error", pass: "within floor", missing: "undecided" };

interface CaseWithCause {
  each: MatchingCase;
  cause: CaseCause;
}

/** The first is the card's example. */
type CauseGroup = [CaseWithCause, ...CaseWithCause[]];

export function failuresSection(cases: readonly MatchingCase[]): DomChild {
  const all = cases
    .toSorted((a, b) => a.rank - b.rank || Number(isFailing(b)) - Number(isFailing(a)))
    .flatMap((each) => each.causes.map((cause) => ({ each, cause })));
  if (all.length === 0) return undefined;
  const failingCount = (group: CauseGroup): number => group.filter(({ each }) => isFailing(each)).length;
  const groups = ([...Map.groupBy(all, ({ cause }) => cause.id).values()] as CauseGroup[]).sort(
    (a, b) => a[0].each.rank - b[0].each.rank || failingCount(b) - failingCount(a) || runCount(b) - runCount(a),
  );
  const list = el("div", "failures");
  const more = paginateWithShowMore("failures", list, groups, CAUSES_PER_PAGE, causeCard);
  if (pageData.batch.isExplore)
    return titledSection("Findings", "Each is shrunk to the fewest perturbations that show it.", list, more);
  const about = `${countWithNoun(groups.length, "cause")}${PARTIAL_COUNT_SUFFIX}, going by each run's first failure.`;
  return titledSection(cases.some(isFailing) ? "What failed" : "Trials that failed", about, list, more);
}

const runCount = (group: CauseGroup): number => group.reduce((total, { cause }) => total + cause.runs, 0);
const firstReasonOf = ({ reasons }: CaseCause): PageFailureDetail => reasons[0] as PageFailureDetail;

function causeCard(group: CauseGroup): HTMLElement {
  const [{ each, cause }, ...others] = group;
  const scenarios = new Set(group.map(({ each }) => each.scenario)).size;
  const tone = cause.code.startsWith("bench.") ? "error" : each.outcome === "error" ? "fail" : each.outcome;
  const { runId } = firstReasonOf(cause);
  const run = tracedRunsById.get(runId);
  const passed = run && comparableRuns(run).find(({ verdict }) => verdict === "pass");
  return el(
    "article",
    `card failure ${tone}`,
    el(
      "h3",
      {},
      el("span", `badge ${tone}`, BADGE_WORDS[tone]),
      scenarios > 1
        ? `${formatCount(scenarios)} scenarios${PARTIAL_COUNT_SUFFIX} fail alike`
        : el("span", {}, caseLink(group[0])),
    ),
    el(
      "p",
      "muted",
      el("code", {}, cause.code),
      each.findingOf === undefined && [
        " in ",
        runsLink({ cause: String(cause.id) }, countWithNoun(runCount(group), "run") + PARTIAL_COUNT_SUFFIX),
      ],
      cause.circumstance && `. ${cause.circumstance}`,
    ),
    reasonsView(cause),
    el(
      "p",
      "muted",
      scenarios > 1
        ? ["As in ", caseLink(group[0]), describeTrialsWithCause(group[0])]
        : trialCountsOrReplayCommand(group[0]),
      each.file && ` · ${each.file}`,
    ),
    otherCasesView(others, cause),
    el(
      "nav",
      { "aria-label": `Runs of cause ${cause.id}` },
      el("a", { href: hrefForRoute({ run: runId }), "data-stop": "" }, run ? "Open the timeline" : "Trace left out"),
      passed && el("a", { href: hrefForRoute({ run: runId, beside: passed.id }) }, "Beside a run that passed"),
    ),
  );
}

const caseLink = ({ each, cause }: CaseWithCause): DomChild => [
  el("a", { class: "title", href: hrefForRoute({ run: firstReasonOf(cause).runId }) }, each.scenario),
  hasVariants && el("span", "tag", each.variant),
];

const trialCountsOrReplayCommand = ({ each, cause }: CaseWithCause): DomChild =>
  each.findingOf === undefined
    ? describeTrialCounts(each)
    : el("code", {}, cliCommandForRun("replay", firstReasonOf(cause).runId));

function otherCasesView(others: readonly CaseWithCause[], { id }: CaseCause): DomChild {
  const rest = others.slice(CASES_ON_A_CARD);
  const restView = (): DomChild => {
    const list = el("ul", "others");
    return [list, paginateWithShowMore(`cause-${id}`, list, rest, CASES_PER_PAGE, otherCaseItem)];
  };
  return [
    others.length > 0 && el("ul", "others", others.slice(0, CASES_ON_A_CARD).map(otherCaseItem)),
    rest.length > 0 && collapsible("", `And ${formatCount(rest.length)} more`, restView),
  ];
}

const describeTrialsWithCause = ({ each, cause }: CaseWithCause): string =>
  ` in ${formatCount(cause.runs)} of ${countWithNoun(each.trials, "trial")}`;

const otherCaseItem = (other: CaseWithCause): HTMLElement =>
  el("li", {}, el("span", "muted", "Also "), caseLink(other), el("span", "muted", describeTrialsWithCause(other)));

/** The first reason, and a collapsible with all of it and the other reasons of those trials. */
function reasonsView(cause: CaseCause): DomChild {
  const example = firstReasonOf(cause);
  const isLong = [example.message, example.expected, example.received].some(
    (text = "") => text.length > REASON_PREVIEW_LIMITS.chars || text.split("\n").length > REASON_PREVIEW_LIMITS.lines,
  );
  const others = cause.reasons.length - 1;
  if (!isLong && others === 0) return failureView(example);
  const summary = [isLong && "The whole reason", others > 0 && countWithNoun(others, "other reason")];
  return [
    el("div", isLong ? "preview shortened" : "preview", failureView(example)),
    collapsible("reasons", summary.filter(Boolean).join(", and "), () =>
      cause.reasons.map((reason) => [
        failureView(reason),
        el("a", { href: hrefForRoute({ run: reason.runId }) }, `Run ${reason.runId}`),
      ]),
    ),
  ];
}
