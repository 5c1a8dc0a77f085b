import { hash } from "node:crypto";
import { dirname, resolve } from "node:path";
import { hashTextFile } from "../../engine/input/hash-text-file.ts";
import type { BatchOptions } from "../../engine/store/store.ts";
import type { LoadedCase } from "../run/plan.ts";
import { filesOfRegisteredApps } from "./app-entry-files.ts";
import { loadedUserFiles } from "./modules/import-module.ts";

/**
 * Equal for two processes that would run the same batch: the same plan and seed, from scenario files and users' modules
 * with the same text, and the same playbacks.
 * Where the files are, and how their lines end, is no part of it.
 */
export function batchFingerprint(cases: readonly LoadedCase[], { seed, selection }: BatchOptions): string {
  const plan = cases.map(({ row }) => row);
  const scenarioFiles = [...new Set(plan.flatMap(({ file }) => (file ? resolve(file) : [])))];
  const appFiles = filesOfRegisteredApps([...new Set(scenarioFiles.map(dirname))]);
  const files = new Set([...scenarioFiles, ...loadedUserFiles(), ...appFiles]);
  const hashes = new Set(Array.from(files, hashTextFile));
  for (const { scenario } of cases) if (scenario.from) hashes.add(scenario.from.sourceHash);
  const runs = plan.map(({ scenario, variant, trials }) => [scenario, variant, trials]);
  const seeds = selection?.failed?.map((failure) => failure.seed) ?? seed;
  return hash("sha256", JSON.stringify([seeds, runs, [...hashes].sort()])).slice(0, 32);
}
