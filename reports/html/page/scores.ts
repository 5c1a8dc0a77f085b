/** The scenarios' own scores and the judges' criteria. */
import { formatRunScore, formatScoreValue, MAX_SCORES_IN_TABLE } from "../../score-text.ts";
import { countWithNoun } from "../../text.ts";
import type { PageScore } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { hasVariants, pageData } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { runsLink } from "./run-query.ts";
import { paginateWithShowMore, tableCard, tableRow, titledSection } from "./widgets.ts";

export function scoresSection(): DomChild {
  if (pageData.scores.length === 0) return undefined;
  const columns = pageData.variants.flatMap(({ name }, index) =>
    pageData.scores.some(({ variants }) => variants[index]) ? { variant: name, index } : [],
  );
  const body = el("tbody");
  const more = paginateWithShowMore("scores", body, pageData.scores, MAX_SCORES_IN_TABLE, (score) =>
    scoreRow(score, columns),
  );
  const titles = hasVariants ? columns.map(({ variant }) => variant) : ["Mean"];
  return titledSection(
    "Scores",
    "Means over the scenarios that have each score. A figure opens its runs, with the reason given in each.",
    tableCard("score-means", ["Score", ...titles, "Worst run"], body),
    more,
  );
}

function scoreRow(
  { name, isRate, lowerIsBetter, variants, worst }: PageScore,
  columns: readonly { variant: string; index: number }[],
): HTMLElement {
  const cells = columns.map(({ variant, index }) => {
    const own = variants[index];
    if (!own) return el("span", "muted", "–");
    return [
      runsLink({ by: name, variant }, formatScoreValue(own.mean, isRate)),
      isRate && el("span", { class: "meter", "--colour": "var(--pass)", "--share": own.mean }),
      el("div", "muted", countWithNoun(own.runs, "run")),
    ];
  });
  return tableRow(
    [name, lowerIsBetter && el("span", "tag", "lower is better")],
    ...cells,
    el(
      "div",
      "words",
      el(
        "a",
        { class: "to-runs", href: hrefForRoute({ run: worst.runId }) },
        `${formatRunScore(worst)} in run ${worst.runId}`,
      ),
      worst.reason && `: ${worst.reason}`,
    ),
  );
}
