/** Finds the files that hold scenarios, but whose names are not quite `*.scenario.ts`. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { isMisspelling } from "../../engine/input/nearest.ts";
import { isModule } from "./find.ts";
import type { IsImported } from "./project-imports.ts";

/** The last word before the ending, and any mark before that word. */
const LAST_WORD = /([._ -]?)(s?[ce][a-z]{4,8})\.([cm]?[jt]sx?|ya?ml|json[c5]?)$/i;
/** Such as `a.scenario.yam` and `a.scenario.v2.ts`, but not a backup, a generated file, or one that was switched off. */
const WRONG_ENDING = /\.scenario\b(?!.*(?:\b(?:bak|backup|orig|old|off|skip|disabled|sw.|map|md|html|schema)\b|~$))/i;
const DEFAULT_EXPORT = /^\s*(?:export default|module\.exports\s*=)|\bas default\b|;\s*export default/m;
const EXPORTS_SCENARIOS = /(?:export default|module\.exports\s*=)\s*(?:\[|scenario\b)/;
const IMPORTS_OFFBOOK = /["']offbook["']/;
const DATA_SCENARIO_KEY =
  /\bagent["']?\s*:\s*["']?\S+\.[cm]?[jt]sx?\b|\bagent["']?\s*:[\s{"']*url\b|\bbasedOn["']?\s*:/;
const MOST_BYTES = 10_000_000;

/** A sentence for each of `files` that reads like a scenario file, and that nothing loads. None of them is run. */
export function misnamedFiles(files: readonly string[], loaded: () => string[], isImported: IsImported): string[] {
  const suspects = files.filter(looksLikeScenarioFile);
  if (suspects.length === 0) return [];
  const used = new Set(loaded().map((file) => realpathSync.native(file)));
  return suspects
    .filter((file) => !used.has(realpathSync.native(file)) && !isImported(file))
    .map(
      (file) =>
        `${file} looks like a scenario file, but is not run: the name must end in .scenario.ts, .js, .yaml or .json. ` +
        "Rename it to that, or to something unlike it.",
    );
}

/** `billing.scenarios.ts` is a slip more often than `make-scenario.ts` is, so less evidence is asked of it. */
function looksLikeScenarioFile(file: string): boolean {
  const [, mark, word] = LAST_WORD.exec(basename(file)) ?? [];
  const isNearMiss = word !== undefined && isMisspelling(word, "scenario");
  if (!isNearMiss && !WRONG_ENDING.test(basename(file))) return false;
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MOST_BYTES) return false;
  const text = readFileSync(file, "utf8");
  if (!isModule(file) && DATA_SCENARIO_KEY.test(text)) return true;
  if (isNearMiss && mark === "." && isModule(file)) return DEFAULT_EXPORT.test(text);
  return EXPORTS_SCENARIOS.test(text) && IMPORTS_OFFBOOK.test(text);
}
