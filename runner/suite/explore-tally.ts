/** What a suite's searches come to: each cause once, whether it is accepted, and each scenario's verdict. */
import type { AcceptedFinding } from "../../reports/baseline/findings.ts";
import { countWithNoun } from "../../reports/text.ts";
import type { ExplorationResult } from "../explore/explore.ts";
import type { Finding } from "../explore/finding.ts";
import type { IdentifiedFailure } from "../explore/signature.ts";
import { isScenarioFile } from "../load/find.ts";

/** A search is inconclusive if more of its runs than this could not be judged. */
const MAX_UNJUDGED_SHARE = 0.25;

type CaseIdentity = { scenario: string; variant: string; file: string | null };

/** Its run is that of the first scenario to show it. */
export interface SuiteFinding extends Finding {
  /** Of that stored run. */
  id: number;
  seenIn: CaseIdentity[];
  /** The baseline's entry for its first failure. The baseline then has the others too. */
  accepted?: AcceptedFinding;
}

export interface ExploredScenario extends Omit<ExplorationResult, "findings"> {
  /** Of the stored unperturbed run. */
  id: number;
  verdict: "pass" | "fail" | "inconclusive";
  /** Why its search shows too little to pass, if it does. */
  inconclusive?: string;
  findings: SuiteFinding[];
}

export class ExploreTally {
  readonly scenarios: ExploredScenario[] = [];
  readonly skipped: (CaseIdentity & { reason: string })[] = [];
  readonly #accepted: ReadonlyMap<string, AcceptedFinding>;
  readonly #bySignature = new Map<string, SuiteFinding>();

  constructor(accepted: readonly AcceptedFinding[] = []) {
    this.#accepted = new Map(accepted.map((entry) => [entry.signature, entry]));
  }

  /** `ids` are those of the stored runs: the unperturbed one, and then each finding. */
  add(
    exploration: ExplorationResult,
    [id, ...ids]: number[],
  ): { scenario: ExploredScenario; unseenFindings: SuiteFinding[] } {
    const unseenFindings = exploration.findings.flatMap((finding, index) =>
      this.#addUnseen(finding, ids[index] as number),
    );
    const { scenario: name, variant, file } = exploration.unperturbed;
    const findings = new Set<SuiteFinding>();
    for (const { failures, occurrences } of exploration.findings) {
      for (const finding of new Set(failures.flatMap(({ signature }) => this.#bySignature.get(signature) ?? []))) {
        finding.occurrences += occurrences;
        findings.add(finding);
      }
    }
    for (const { seenIn } of findings) seenIn.push({ scenario: name, variant, file });
    const inconclusive = whyInconclusive(exploration);
    const fails = exploration.broken || [...findings].some(({ accepted }) => !accepted);
    const verdict = fails ? "fail" : inconclusive ? "inconclusive" : "pass";
    const scenario: ExploredScenario = {
      ...exploration,
      id: id as number,
      verdict,
      inconclusive,
      findings: [...findings],
    };
    this.scenarios.push(scenario);
    return { scenario, unseenFindings };
  }

  get findings(): SuiteFinding[] {
    return [...new Set(this.#bySignature.values())];
  }

  get newFindings(): SuiteFinding[] {
    return this.findings.filter(({ accepted }) => !accepted);
  }

  get acceptedButNotSeen(): AcceptedFinding[] {
    return [...this.#accepted.values()].filter(({ signature }) => !this.#bySignature.has(signature));
  }

  get runs(): number {
    return this.scenarios.reduce((total, { runs }) => total + runs, 0);
  }

  /** No baseline excuses a search that was not made. */
  get isConclusive(): boolean {
    return this.skipped.length === 0 && this.scenarios.every(({ broken, inconclusive }) => !broken && !inconclusive);
  }

  entriesToAccept(): AcceptedFinding[] {
    return this.newFindings.flatMap(({ failures, seenIn, cause }) =>
      failures.map((each) => ({
        signature: each.signature,
        failure: describeFailureBriefly(each),
        scenario: seenIn[0]?.scenario,
        when: cause,
        reason: "",
      })),
    );
  }

  /** A run with both accepted and new failures is two findings. */
  #addUnseen(found: Finding, id: number): SuiteFinding[] {
    const unseen = found.failures.filter(({ signature }) => !this.#bySignature.has(signature));
    return [false, true].flatMap((isAccepted) => {
      const failures = unseen.filter(({ signature }) => this.#accepted.has(signature) === isAccepted);
      if (!failures[0]) return [];
      const { failure, signature } = failures[0];
      const accepted = this.#accepted.get(signature);
      const finding: SuiteFinding = { ...found, failure, failures, occurrences: 0, id, seenIn: [], accepted };
      for (const each of failures) this.#bySignature.set(each.signature, finding);
      return finding;
    });
  }
}

export const describeFailureBriefly = ({ failure, circumstance }: IdentifiedFailure): string =>
  [failure.message.split("\n", 1)[0], circumstance].filter(Boolean).join(" ");

function whyInconclusive({ broken, search, runs, unperturbed, coverage }: ExplorationResult): string | undefined {
  if (broken) return undefined;
  if (!search) return "The last run took its process with it, which ended the search.";
  if (search.singles.of > 0 && search.singles.tried === 0)
    return "The budget ran out before any perturbation was tried.";
  // An agent's file has nothing to show but its tools, and the runs that call them may be few.
  const tools = coverage.agents.flatMap(({ tools }) => tools).length;
  const unexplored = search.unexploredTools.length + coverage.neverCalled.length;
  if (!isScenarioFile(unperturbed.file ?? "") && unexplored > tools / 2)
    return `${unexplored} of its ${countWithNoun(tools, "tool")} could not be explored, or were never called.`;
  const unjudged = search.notExplored.runs + search.stoppedAtSideEffect.runs;
  return unjudged > runs * MAX_UNJUDGED_SHARE
    ? `${unjudged} of its ${runs} runs could not be judged, which is more than ${MAX_UNJUDGED_SHARE * 100}%.`
    : undefined;
}
