/** Finds the files that hold scenarios, but whose names are not quite `*.scenario.ts`. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { isMisspelling } from "../../engine/input/nearest.ts";

/** The last word before the ending, and the mark before that word. */
const LAST_WORD = /(^|[._ -])(s[a-z]{5,9})\.([cm]?[jt]sx?|ya?ml|json[c5]?)$/i;
const DEFAULT_EXPORT = /^\s*(?:export default|module\.exports\s*=)|\bas default\b|;\s*export default/m;
const EXPORTS_SCENARIOS = /(?:export default|module\.exports\s*=)\s*(?:\[|scenario\b)/;
const IMPORTS_OFFBOOK = /["']offbook["']/;
const DATA_SCENARIO_KEY = /\bagent["']?\s*:\s*["']?\S+\.[cm]?[jt]sx?\b|\bbasedOn["']?\s*:/;
const MOST_BYTES = 10_000_000;

export function isNearScenarioName(name: string): boolean {
  const word = LAST_WORD.exec(name)?.[2];
  return word !== undefined && isMisspelling(word, "scenario");
}

/** A sentence for each of `candidates` that reads like a scenario file, and is not among `loaded`. None is imported. */
export function misnamedFiles(candidates: readonly string[], loaded: () => string[]): string[] {
  const suspects = candidates.filter(holdsScenarios);
  if (suspects.length === 0) return [];
  const used = new Set(loaded().map((file) => realpathSync.native(file)));
  return suspects
    .filter((file) => !used.has(realpathSync.native(file)))
    .map(
      (file) =>
        `${file} looks like a scenario file, but is not run: the name must end in .scenario.ts, .js, .yaml or .json. ` +
        "Rename it to that, or to something unlike it.",
    );
}

/** `billing.scenarios.ts` is a slip more often than `make-scenario.ts` is, so less evidence is asked of it. */
function holdsScenarios(file: string): boolean {
  const [, mark, , ending = ""] = LAST_WORD.exec(basename(file)) ?? [];
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MOST_BYTES) return false;
  const text = readFileSync(file, "utf8");
  if (/^(y|json)/i.test(ending)) return DATA_SCENARIO_KEY.test(text);
  return mark === "." ? DEFAULT_EXPORT.test(text) : EXPORTS_SCENARIOS.test(text) && IMPORTS_OFFBOOK.test(text);
}
