/** The cases that were failing, or differed from the baseline, when `--watch` last ran them. */
import type { PlannedCase } from "../../../engine/store/record.ts";
import type { BaselineChange } from "../../../reports/baseline/changes.ts";
import { caseResultsOf } from "../../../reports/compare/pairing.ts";
import { caseOutcomeOf, isFailing } from "../../../reports/statistics/outcome.ts";
import { caseKey, caseName, type RunTally } from "../../../reports/statistics/tally.ts";
import { colourText } from "../../../reports/terminal/text.ts";
import { countWithNoun } from "../../../reports/text.ts";
import { listNames } from "../../run/select.ts";

interface FailingCase {
  name: string;
  /** Null for an entry of the baseline whose scenario is gone. */
  file: string | null;
}

export class FailingCases {
  #cases: FailingCase[] = [];

  add(plan: readonly PlannedCase[], tally: RunTally, changes: readonly BaselineChange[]): void {
    const files = new Map(plan.map(({ scenario, file }) => [scenario, file]));
    const failed = caseResultsOf(plan, tally).filter((each) =>
      isFailing({ outcome: caseOutcomeOf(each, each.planned) }),
    );
    for (const each of new Map([...failed, ...changes].map((one) => [caseKey(one), one])).values())
      this.#cases.push({ name: caseName(each), file: files.get(each.scenario) ?? null });
  }

  /** For files that have been run again. */
  forget(files: readonly string[], isWholeSuite: boolean): void {
    const ran = new Set<string | null>(files);
    this.#cases = isWholeSuite ? [] : this.#cases.filter(({ file }) => !ran.has(file));
  }

  keepOnly(files: readonly string[]): void {
    const present = new Set(files);
    this.#cases = this.#cases.filter(({ file }) => file === null || present.has(file));
  }

  describe(): string[] {
    if (this.#cases.length === 0) return [];
    const names = this.#cases.map(({ name, file }) => `${name}   ${file ?? "in the baseline only"}`);
    return [`${colourText("red", "Failing")}  ${countWithNoun(names.length, "case")}`, listNames(names)];
  }
}
