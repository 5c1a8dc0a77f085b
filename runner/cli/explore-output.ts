import type { RunRecord } from "../../engine/store/record.ts";
import { coverageRows } from "../../reports/terminal/coverage.ts";
import { formatFailure, formatHeading } from "../../reports/terminal/failure.ts";
import { paint } from "../../reports/terminal/text.ts";
import { clip, oneLine, plural } from "../../reports/text.ts";
import type { Exploration } from "../explore/explore.ts";
import { type Finding, sideEffectIn } from "../explore/finding.ts";

const LABEL_WIDTH = 9;
const MOST_CHARACTERS = 240;

function formatRun(record: RunRecord, commands: string[]): string {
  const events = JSON.parse(record.eventsJson);
  return `${formatFailure(record, record.summary.failures, events, commands.join("\n  "))}\n`;
}

export function formatFinding({ record, occurrences, firstRun, repeatable }: Finding, replayCommand: string): string {
  const notes = [
    `First seen in run ${firstRun} of the search, and in ${plural(occurrences, "run")} in all.`,
    ...(repeatable ? [] : ["It went differently when it was run again. Do the agents keep state outside the run?"]),
  ];
  return formatRun(record, [...notes.map((note) => paint("dim", note)), replayCommand]);
}

/** One scenario's result, without its findings. */
export function formatExploration(exploration: Exploration, replayCommand: string): string {
  const { unperturbed, broken, runs, search, findings, coverage } = exploration;
  if (broken) return formatRun(unperturbed, ["It does not pass unperturbed, so it was not explored.", replayCommand]);
  const rows: [string, string | false][] = [["Found", findings.length > 0 && plural(findings.length, "finding")]];
  if (search) {
    const { singles, combinations, paths, notExplored, stoppedAtSideEffect: stopped, hasAlways } = search;
    const tried = `${singles.tried} of ${plural(singles.of, "single perturbation")}, ${plural(combinations, "combination")}`;
    const example = clip(oneLine(notExplored.example ?? ""), MOST_CHARACTERS);
    rows.push(
      ["Tried", `${plural(runs, "run")}: ${tried}, ${plural(paths, "distinct path")}`],
      ["", notExplored.runs > 0 && `${plural(notExplored.runs, "run")} not explored, such as when ${example}`],
      [
        "",
        stopped.runs > 0 &&
          paint("yellow", `${plural(stopped.runs, "run")} cut short, such as when ${oneLine(stopped.example ?? "")}`),
      ],
      ["", !hasAlways && "It has no always, so only the invariants were checked."],
      ...coverageRows(coverage),
    );
  } else rows.push(["Tried", `${plural(runs, "run")}. The last took its process with it, which ended the search.`]);
  const happyPath = `Unperturbed, it does not pass \`offbook run\`: ${clip(oneLine(unperturbed.reason ?? ""), MOST_CHARACTERS)}`;
  const failsAsWritten = unperturbed.verdict !== "pass" && !sideEffectIn(unperturbed.summary.failures);
  rows.push(["Note", failsAsWritten && paint("yellow", happyPath)]);
  return [
    formatHeading({ ...unperturbed, verdict: findings.length > 0 ? "fail" : "pass" }),
    ...rows.flatMap(([label, text]) => (text ? [`  ${label.padEnd(LABEL_WIDTH)}${text}`] : [])),
    "",
  ].join("\n");
}
