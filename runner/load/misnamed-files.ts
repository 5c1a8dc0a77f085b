/** Finds the files that hold scenarios, but whose names are not quite `*.scenario.ts`. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { isMisspelling } from "../../engine/input/nearest.ts";
import { isModuleFile } from "./find.ts";
import type { ImportChecker } from "./project-imports.ts";

/** The last word before the ending, and any mark before that word. */
const SCENARIO_LIKE_SUFFIX_PATTERN = /([._ -]?)(s?[ce][a-z]{4,8})\.([cm]?[jt]sx?|ya?ml|json[c5]?)$/i;
/** Such as `a.scenario.yam` and `a.scenario.v2.ts`, but not a backup, a generated file, or one that was switched off. */
const WRONG_EXTENSION_PATTERN =
  /\.scenario\b(?!.*(?:\b(?:bak|backup|orig|old|off|skip|disabled|sw.|map|md|html|schema)\b|~$))/i;
const DEFAULT_EXPORT_PATTERN = /^\s*(?:export default|module\.exports\s*=)|\bas default\b|;\s*export default/m;
const SCENARIO_EXPORT_PATTERN = /(?:export default|module\.exports\s*=)\s*(?:\[|scenario\b)/;
const OFFBOOK_IMPORT_PATTERN = /["']offbook["']/;
const YAML_SCENARIO_KEY_PATTERN =
  /\bagent["']?\s*:\s*["']?\S+\.[cm]?[jt]sx?\b|\bagent["']?\s*:[\s{"']*url\b|\bbasedOn["']?\s*:/;
const MAX_SCANNED_FILE_BYTES = 10_000_000;

/** A sentence for each of `files` that reads like a scenario file, and that nothing loads. None of them is run. */
export function misnamedFileMessages(
  files: readonly string[],
  loaded: () => string[],
  isImported: ImportChecker,
): string[] {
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
  const [, mark, word] = SCENARIO_LIKE_SUFFIX_PATTERN.exec(basename(file)) ?? [];
  const isNearMiss = word !== undefined && isMisspelling(word, "scenario");
  if (!isNearMiss && !WRONG_EXTENSION_PATTERN.test(basename(file))) return false;
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_SCANNED_FILE_BYTES) return false;
  const text = readFileSync(file, "utf8");
  if (!isModuleFile(file) && YAML_SCENARIO_KEY_PATTERN.test(text)) return true;
  if (isNearMiss && mark === "." && isModuleFile(file)) return DEFAULT_EXPORT_PATTERN.test(text);
  return SCENARIO_EXPORT_PATTERN.test(text) && OFFBOOK_IMPORT_PATTERN.test(text);
}
