import type { RunRow } from "../../engine/store/record.ts";
import { agreementOfScores } from "../statistics/agreement.ts";
import { countWithNoun, formatPercent, toSingleLine, truncateText } from "../text.ts";
import { formatTable } from "./table.ts";
import { colourText, joinParagraphs } from "./text.ts";

const MAX_DISAGREEMENTS_SHOWN = 20;
const MAX_REASON_CHARS = 400;

/** The figures of a run of `judgeAgreement()`, and its disagreements. Gives nothing for any other run. */
export function formatAgreement({ scenario, trial, summary }: RunRow): string | undefined {
  const found = agreementOfScores(summary.scores);
  if (!found) return undefined;
  const { passLabels, failLabels, kappa, disagreements } = found;
  const interval = `${formatPercent(found.agreementLow)} to ${formatPercent(found.agreementHigh)}`;
  const labels = countWithNoun(passLabels + failLabels, "label");
  const figures = formatTable([
    ["Agreement", `${formatPercent(found.agreement)} of ${labels} (95% interval ${interval})`],
    ["Majority baseline", formatPercent(found.majorityBaseline)],
    ["Cohen's kappa", kappa === null ? "none: all the labels have one verdict" : kappa.toFixed(2)],
    ["Wrong passes", `${found.wrongPasses} of ${failLabels} labelled fail`],
    ["Wrong fails", `${found.wrongFails} of ${passLabels} labelled pass`],
    ["No usable ruling", String(found.noRuling)],
  ]);
  // By their first words, wrong passes come first and those with no ruling last.
  const outcomeOf = ({ reason = "" }: { reason?: string }): string => reason.slice(0, reason.indexOf(":"));
  const shown = disagreements
    .toSorted((a, b) => outcomeOf(b).localeCompare(outcomeOf(a)))
    .slice(0, MAX_DISAGREEMENTS_SHOWN)
    .flatMap(({ name, reason = "" }) => [
      toSingleLine(name),
      `  ${truncateText(toSingleLine(reason), MAX_REASON_CHARS)}`,
    ]);
  const hidden = disagreements.length - MAX_DISAGREEMENTS_SHOWN;
  if (hidden > 0) shown.push(`And ${hidden} more, among the run's scores.`);
  const title = colourText("bold", toSingleLine(trial > 1 ? `${scenario} (trial ${trial})` : scenario));
  return joinParagraphs([[title, ...figures], shown].map((lines) => lines.map((line) => `  ${line}`)));
}
