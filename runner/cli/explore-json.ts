import { formatCommandForRun } from "../../reports/terminal/failure.ts";
import type { ExploreTally, SuiteFinding } from "../suite/explore-tally.ts";

/** What `explore --json` says of the searches. */
export function exploreJson(tally: ExploreTally, db: string): object {
  const findingJson = ({ record, accepted, ...facts }: SuiteFinding): object => ({
    ...facts.seenIn[0],
    signature: facts.failures[0]?.signature,
    ...facts,
    reason: accepted?.reason,
    digest: record.digest,
    replay: formatCommandForRun("replay", facts.id, db),
  });
  const scenarios = tally.scenarios.map(({ unperturbed, search, findings, ...rest }) => {
    const { scenario, variant, file, reason } = unperturbed;
    const signatures = findings.map(({ failures }) => failures[0]?.signature);
    return { scenario, variant, file, reason, ...search, ...rest, signatures };
  });
  return {
    runs: tally.runs,
    findings: tally.newFindings.map(findingJson),
    accepted: tally.findings.filter(({ accepted }) => accepted).map(findingJson),
    notSeen: tally.acceptedButNotSeen,
    skipped: tally.skipped,
    scenarios,
  };
}
