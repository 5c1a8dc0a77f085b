import type { PlannedCase, RunRecord } from "../../engine/store/record.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import type { FindingsBaseline } from "../../reports/baseline/findings.ts";
import { type Coverage, mergeCoverage } from "../../reports/coverage/coverage.ts";
import { caseName } from "../../reports/statistics/tally.ts";
import { coverageRows } from "../../reports/terminal/coverage.ts";
import { formatCommandForRun, formatFailure } from "../../reports/terminal/failure.ts";
import { colourText } from "../../reports/terminal/text.ts";
import { countWithNoun, toSingleLine, truncateText } from "../../reports/text.ts";
import type { SearchStats } from "../explore/explore.ts";
import { sideEffectFailureIn } from "../explore/finding.ts";
import { isScenarioFile } from "../load/find.ts";
import {
  describeFailureBriefly,
  type ExploredScenario,
  type ExploreTally,
  type SuiteFinding,
} from "../suite/explore-tally.ts";

type Row = [label: string, text: string | false | undefined];

const LABEL_WIDTH = 9;
const MAX_REASON_CHARS = 240;
const MAX_ITEMS_LISTED = 8;
const VERDICT_COLOURS = { pass: "green", fail: "red", inconclusive: "yellow" } as const;

const toClippedLine = (text: string | null | undefined): string =>
  truncateText(toSingleLine(text ?? ""), MAX_REASON_CHARS);

const formatRows = (rows: Row[]): string[] =>
  rows.flatMap(([label, text]) => (text ? [`${label.padEnd(LABEL_WIDTH)}${text}`] : []));

function listRows(label: string, items: string[]): Row[] {
  const more = items.length - MAX_ITEMS_LISTED;
  const listed = more > 1 ? [...items.slice(0, MAX_ITEMS_LISTED), `And ${more} more, which --json lists.`] : items;
  return listed.map((item, index) => [index === 0 ? label : "", item]);
}

function formatFailedRun(record: RunRecord, failures: readonly Failure[], notes: string[]): string {
  return `\n${formatFailure(record, failures, JSON.parse(record.eventsJson), notes.join("\n  "))}\n`;
}

export function formatFinding(
  { record, failures, occurrences, firstRun, repeatable, id }: SuiteFinding,
  db: string,
): string {
  const notes = [
    `First seen in run ${firstRun} of the search, and in ${countWithNoun(occurrences, "run")} in all.`,
    ...(repeatable
      ? []
      : [
          "It went differently when it was run again. Do the agents keep state outside the run, or use unseeded randomness such as crypto.randomInt?",
        ]),
  ];
  return formatFailedRun(
    record,
    failures.map(({ failure, circumstance }) =>
      circumstance ? { ...failure, message: failure.message.replace(/$/m, () => ` ${circumstance}`) } : failure,
    ),
    [...notes.map((note) => colourText("dim", note)), formatCommandForRun("replay", id, db)],
  );
}

export function formatSkipped(planned: PlannedCase, reason: string): string {
  const budgetNote = planned.facts.remote
    ? " So does a budget: --runs says how many real conversations it may have."
    : "";
  return `${colourText("yellow", "Skipped")}  ${toSingleLine(caseName(planned))}: ${toSingleLine(reason)}${budgetNote}`;
}

/** One scenario's result, without its findings: a line, and more only if something went unjudged. */
export function formatExploration(explored: ExploredScenario, db: string): string {
  const { unperturbed, broken, runs, search, findings, verdict, inconclusive, id } = explored;
  if (broken) {
    const notes = ["It does not pass unperturbed, so it was not explored.", formatCommandForRun("replay", id, db)];
    return formatFailedRun(unperturbed, unperturbed.summary.failures, notes);
  }
  const accepted = findings.filter((finding) => finding.accepted).length;
  const figures = [
    findings.length > accepted && countWithNoun(findings.length - accepted, "finding"),
    accepted > 0 && `${accepted} accepted`,
    countWithNoun(runs, "run"),
    search && countWithNoun(search.paths, "path"),
    search && describePerturbationsTried(search),
  ];
  const unjudged = (what: string, counted?: SearchStats["notExplored"]): string | false =>
    Boolean(counted?.runs) &&
    `${countWithNoun(counted?.runs ?? 0, "run")} ${what}, such as when ${toSingleLine(counted?.example ?? "")}`;
  const failsAsWritten = unperturbed.verdict !== "pass" && !sideEffectFailureIn(unperturbed.summary.failures);
  const notes = [
    ...(isScenarioFile(unperturbed.file ?? "") ? [] : flowLines(explored.coverage)),
    inconclusive && colourText("yellow", inconclusive),
    toClippedLine(unjudged("not explored", search?.notExplored) || ""),
    unjudged("cut short", search?.stoppedAtSideEffect),
    ...(search?.unexploredTools ?? []).map((tool) => `Not explored: ${toSingleLine(tool)}.`),
    failsAsWritten && `Note  Unperturbed, it does not pass \`offbook run\`: ${toClippedLine(unperturbed.reason)}`,
  ];
  const label = colourText(["bold", VERDICT_COLOURS[verdict]], verdict.toUpperCase());
  return [
    `${label}  ${toSingleLine(caseName(unperturbed))}   ${colourText("dim", figures.filter(Boolean).join(", "))}`,
    ...notes.flatMap((note) => (note ? `      ${note}` : [])),
  ].join("\n");
}

/** Each agent with its tools, and then where control went from it. */
function flowLines({ agents, transitions }: Coverage): string[] {
  return agents.flatMap(({ name, tools }) => [
    toSingleLine(`${name}: ${tools.map((tool) => tool.name).join(", ") || "no tool was offered"}`),
    ...transitions.flatMap(({ kind, from, to }) => (from === name && to ? `  ${kind} to ${toSingleLine(to)}` : [])),
  ]);
}

function describePerturbationsTried({ singles, combinations, exhausted }: SearchStats): string {
  if (exhausted) return "exhausted: nothing was left to try";
  return `${singles.tried} of ${countWithNoun(singles.of, "single perturbation")}, ${countWithNoun(combinations, "combination")}`;
}

export function formatExploreSummary(tally: ExploreTally, baseline: FindingsBaseline | undefined): string {
  const { scenarios, skipped, findings, newFindings } = tally;
  const count = (matches: (scenario: ExploredScenario) => unknown): number => scenarios.filter(matches).length;
  const caveats = Object.entries({
    "broken unperturbed": count(({ broken }) => broken),
    inconclusive: count(({ inconclusive }) => inconclusive),
    skipped: skipped.length,
  }).flatMap(([what, number]) => (number > 0 ? colourText("red", ` (${number} ${what})`) : []));
  const colour = newFindings.length > 0 ? "red" : tally.isConclusive ? "green" : "yellow";
  const total = colourText(colour, countWithNoun(findings.length, "finding"));
  const withoutAlways = count(({ search, broken }) => search && !search.hasAlways && !broken);
  const describe = ({ failures, seenIn, accepted }: SuiteFinding): string => {
    const where = seenIn.length > 1 ? countWithNoun(seenIn.length, "scenario") : seenIn.map(caseName).join();
    const note = toClippedLine(accepted?.reason ? `${where}: ${accepted.reason}` : where);
    return `${toClippedLine(failures.map(describeFailureBriefly).join(" "))}   ${colourText("dim", note)}`;
  };
  const rows: Row[] = [
    [
      "Explored",
      `${total} in ${countWithNoun(tally.runs, "run")} of ${countWithNoun(scenarios.length, "scenario")}${caveats.join("")}`,
    ],
    [
      "",
      withoutAlways > 0 &&
        `Only the invariants were checked in ${countWithNoun(withoutAlways, "scenario")} with no always.`,
    ],
    ...coverageRows(mergeCoverage(scenarios.map(({ coverage }) => coverage))),
    ...listRows(baseline ? "New" : "Found", newFindings.map(describe)),
    ...listRows("Accepted", findings.filter(({ accepted }) => accepted).map(describe)),
    ...(baseline ? baselineRows(tally, baseline) : []),
  ];
  return ["", ...formatRows(rows)].join("\n");
}

function baselineRows({ newFindings, acceptedButNotSeen }: ExploreTally, { path, isUpdate }: FindingsBaseline): Row[] {
  const [file, count] = [toSingleLine(path), newFindings.length];
  const notSeen = acceptedButNotSeen.map(({ signature, failure = "" }) => toClippedLine(`${signature}  ${failure}`));
  let outcome = colourText("green", `no finding that ${file} lacks`);
  if (count > 0 && isUpdate) outcome = `added ${countWithNoun(count, "finding")} to ${file}. Give each a reason there.`;
  else if (count > 0)
    outcome = colourText(
      "red",
      `${countWithNoun(count, "finding")} that ${file} lacks. To accept, add --update-baseline.`,
    );
  return [
    ...listRows("Not seen", notSeen),
    [
      "",
      notSeen.length > 0 && `These stay accepted. Delete from ${file} any that is mended, so that its return fails.`,
    ],
    ["Baseline", outcome],
  ];
}
