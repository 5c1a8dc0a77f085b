/** What a command does about unused tapes once its runs are over. */
import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { caseKey, type RunTally } from "../../reports/statistics/tally.ts";
import { countWithNoun, toSingleLine } from "../../reports/text.ts";
import type { LiveCallCoordinator } from "../../simulators/live/coordinator.ts";
import { tapesInFolder } from "../../simulators/tapes/layout.ts";
import type { ScenarioTapeUse } from "../run/plan.ts";
import { scenarioTapeFolder, variantPrefixOfTape, variantTapePrefix } from "../run/tapes.ts";
import { findUnloadedScenarioFile, findUnusedTapes, type UnusedTapes } from "./unused-tapes.ts";

interface TapeUpkeepContext {
  tally: RunTally;
  /** The names of the scenarios that had a tape miss. */
  missedTapes: ReadonlySet<string>;
  prunes: boolean;
  isSelection: boolean;
  coordinator: LiveCallCoordinator;
}

/** Gives the lines to print. */
export async function reportOrPruneUnusedTapes(
  suite: readonly ScenarioTapeUse[],
  paths: readonly string[],
  { tally, missedTapes, prunes, isSelection, coordinator }: TapeUpkeepContext,
): Promise<string[]> {
  const unused = findUnusedTapes(suite, paths);
  const missed = suite.filter(({ name }) => missedTapes.has(name));
  const advice = describeRenamedTapeFolders(missed, unused);
  if (!prunes) return advice;
  if (isSelection) {
    const folders = listFirstFolders(unused.map(({ folder }) => folder));
    const kept = `Kept tapes that no loaded scenario uses, since only some scenarios were chosen: ${folders}`;
    return unused.length > 0 ? [...advice, toSingleLine(kept)] : advice;
  }
  const notRun = suite.flatMap((user) => {
    const variants = user.ownVariants.filter((variant) => !tally.cases.has(caseKey({ scenario: user.name, variant })));
    return variants.length > 0 ? { ...user, variants } : [];
  });
  const hadError = missed.length > 0 || tally.summary().error > 0;
  const unloadedFile = unused.length > 0 ? findUnloadedScenarioFile(suite) : undefined;
  return [...advice, ...(await pruneUnusedTapes(unused, { hadError, notRun, unloadedFile }, coordinator))];
}

/** A renamed scenario or variant may need these very tapes. If it ran it had an error, and if not it is in `notRun`. */
async function pruneUnusedTapes(
  unused: readonly UnusedTapes[],
  { hadError, notRun, unloadedFile }: { hadError: boolean; notRun: readonly ScenarioTapeUse[]; unloadedFile?: string },
  coordinator: LiveCallCoordinator,
): Promise<string[]> {
  const lines: string[] = [];
  const keptFolders = new Map<string, string[]>();
  const untaped = notRun.filter(lacksTapesOfVariant);
  for (const { folder, tapes, isScenarioLoaded, origin, otherUser } of unused) {
    const renamed = untaped.find(({ file, tapeFile, id }) => {
      const own = scenarioTapeFolder(tapeFile, id);
      return isScenarioLoaded
        ? basename(own) === basename(folder)
        : !existsSync(own) && file === join(folder, "../..", origin.file ?? "");
    });
    const reason =
      otherUser ||
      (renamed && `a case of "${renamed.name}" was not run, and may be theirs under a new name`) ||
      (origin.scenario === undefined ? "they do not say what recorded them" : hadError && "a run had an error") ||
      (!isScenarioLoaded && unloadedFile && `${unloadedFile} was not loaded`);
    if (reason) {
      keptFolders.set(reason, [...(keptFolders.get(reason) ?? []), folder]);
      continue;
    }
    for (const tape of tapes) await coordinator.prune(tape, []);
    if (readdirSync(folder).length === 0) rmdirSync(folder);
    const gone = isScenarioLoaded ? "variant" : "scenario";
    lines.push(`Deleted ${countWithNoun(tapes.length, "tape")} in ${folder}, whose ${gone} is gone.`);
  }
  for (const [reason, folders] of keptFolders)
    lines.push(`Kept tapes that no loaded scenario uses, since ${reason}: ${listFirstFolders(folders)}`);
  return lines.map(toSingleLine);
}

function lacksTapesOfVariant({ tapeFile, id, variants }: ScenarioTapeUse): boolean {
  const folder = scenarioTapeFolder(tapeFile, id);
  const prefixes = existsSync(folder) ? tapesInFolder(folder).map(variantPrefixOfTape) : [];
  return variants.some((variant) => !prefixes.includes(variantTapePrefix(variant)));
}

const MAX_FOLDERS_LISTED = 10;

function listFirstFolders(folders: readonly string[]): string {
  const more = folders.length - MAX_FOLDERS_LISTED;
  return folders.slice(0, MAX_FOLDERS_LISTED).join(", ") + (more > 0 ? `, and ${more} more` : "");
}

/** For each of the `missed` scenarios that has no tapes at all, the unused folder that is most likely its old one. */
function describeRenamedTapeFolders(missed: readonly ScenarioTapeUse[], unused: readonly UnusedTapes[]): string[] {
  const candidates = unused.filter(({ isScenarioLoaded }) => !isScenarioLoaded);
  return missed.flatMap(({ name, id, tapeFile }) => {
    const folder = scenarioTapeFolder(tapeFile, id);
    if (existsSync(folder)) return [];
    const moved = candidates.find((each) => !each.otherUser && basename(each.folder) === basename(folder));
    if (moved) return toSingleLine(`If "${name}" was moved, move ${moved.folder} to ${folder}.`);
    const words = new Set(basename(folder).split("-"));
    const likeness = ({ folder: old, origin }: UnusedTapes): number =>
      Number(origin.file === basename(tapeFile)) +
      basename(old)
        .split("-")
        .filter((word) => words.has(word)).length;
    const [old] = candidates
      .filter((each) => dirname(each.folder) === dirname(folder))
      .filter(({ otherUser, origin }) => !otherUser || origin.file === basename(tapeFile))
      .sort((a, b) => likeness(b) - likeness(a));
    if (!old) return [];
    const { scenario } = old.origin;
    const remedy = scenario === undefined ? "its old name as its id" : `the key id: ${JSON.stringify(scenario)}`;
    return toSingleLine(`No loaded scenario uses ${old.folder}. If "${name}" was renamed from that, give it ${remedy}`);
  });
}
