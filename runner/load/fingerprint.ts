import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { PlannedCase } from "../../engine/store/record.ts";
import { loadedUserFiles } from "./modules/import-module.ts";

/**
 * Equal for two processes that would run the same batch: the same plan and seed, from scenario files and users' modules
 * with the same text. Where the files are, and how their lines end, is no part of it.
 */
export function batchFingerprint(plan: readonly PlannedCase[], seed: number): string {
  const files = [...new Set(plan.flatMap(({ file }) => file ?? []))];
  const texts = [
    ...files.map((file) => readFileSync(file, "utf8").replaceAll("\r\n", "\n")),
    ...readLoadedModuleSources().values(),
  ];
  const hashes = new Set(texts.map((text) => hash("sha256", text)));
  const runs = plan.map(({ scenario, variant, trials }) => [scenario, variant, trials]);
  return hash("sha256", JSON.stringify([seed, runs, [...hashes].sort()])).slice(0, 32);
}

/** The text of users' modules that have been imported so far, by path, with their line ends made alike. */
export function readLoadedModuleSources(): Map<string, string> {
  return new Map(loadedUserFiles().map((file) => [file, readFileSync(file, "utf8").replaceAll("\r\n", "\n")]));
}
