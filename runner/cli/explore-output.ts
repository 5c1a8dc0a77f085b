import type { RunRecord } from "../../engine/store/record.ts";
import { coverageRows } from "../../reports/terminal/coverage.ts";
import { formatFailure, formatRunHeading } from "../../reports/terminal/failure.ts";
import { colourText } from "../../reports/terminal/text.ts";
import { countWithNoun, toSingleLine, truncateText } from "../../reports/text.ts";
import type { ExplorationResult } from "../explore/explore.ts";
import { type Finding, sideEffectFailureIn } from "../explore/finding.ts";

const LABEL_WIDTH = 9;
const MAX_REASON_CHARS = 240;

function formatFailedRun(record: RunRecord, commands: string[]): string {
  const events = JSON.parse(record.eventsJson);
  return `${formatFailure(record, record.summary.failures, events, commands.join("\n  "))}\n`;
}

export function formatFinding({ record, occurrences, firstRun, repeatable }: Finding, replayCommand: string): string {
  const notes = [
    `First seen in run ${firstRun} of the search, and in ${countWithNoun(occurrences, "run")} in all.`,
    ...(repeatable ? [] : ["It went differently when it was run again. Do the agents keep state outside the run?"]),
  ];
  return formatFailedRun(record, [...notes.map((note) => colourText("dim", note)), replayCommand]);
}

/** One scenario's result, without its findings. */
export function formatExploration(exploration: ExplorationResult, replayCommand: string): string {
  const { unperturbed, broken, runs, search, findings, coverage } = exploration;
  if (broken)
    return formatFailedRun(unperturbed, ["It does not pass unperturbed, so it was not explored.", replayCommand]);
  const rows: [string, string | false][] = [
    ["Found", findings.length > 0 && countWithNoun(findings.length, "finding")],
  ];
  if (search) {
    const { singles, combinations, paths, notExplored, stoppedAtSideEffect: stopped, hasAlways } = search;
    const tried = `${singles.tried} of ${countWithNoun(singles.of, "single perturbation")}, ${countWithNoun(combinations, "combination")}`;
    const example = truncateText(toSingleLine(notExplored.example ?? ""), MAX_REASON_CHARS);
    rows.push(
      ["Tried", `${countWithNoun(runs, "run")}: ${tried}, ${countWithNoun(paths, "distinct path")}`],
      ["", notExplored.runs > 0 && `${countWithNoun(notExplored.runs, "run")} not explored, such as when ${example}`],
      [
        "",
        stopped.runs > 0 &&
          colourText(
            "yellow",
            `${countWithNoun(stopped.runs, "run")} cut short, such as when ${toSingleLine(stopped.example ?? "")}`,
          ),
      ],
      ["", !hasAlways && "It has no always, so only the invariants were checked."],
      ...coverageRows(coverage),
    );
  } else
    rows.push(["Tried", `${countWithNoun(runs, "run")}. The last took its process with it, which ended the search.`]);
  const happyPath = `Unperturbed, it does not pass \`offbook run\`: ${truncateText(toSingleLine(unperturbed.reason ?? ""), MAX_REASON_CHARS)}`;
  const failsAsWritten = unperturbed.verdict !== "pass" && !sideEffectFailureIn(unperturbed.summary.failures);
  rows.push(["Note", failsAsWritten && colourText("yellow", happyPath)]);
  return [
    formatRunHeading({ ...unperturbed, verdict: findings.length > 0 ? "fail" : "pass" }),
    ...rows.flatMap(([label, text]) => (text ? [`  ${label.padEnd(LABEL_WIDTH)}${text}`] : [])),
    "",
  ].join("\n");
}
