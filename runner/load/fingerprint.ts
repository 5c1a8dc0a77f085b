import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { PlannedCase } from "../../engine/store/record.ts";
import { loadedFiles } from "./import-module.ts";

const RELATIVE_MODULE = /(?:from|import)\s*["'](\.\.?\/[^"'\n]+\.m?js)["']/g;

/**
 * Equal for two processes that would run the same batch: the same plan and seed, from scenario files and users' modules
 * with the same text. Where the files are, and how their lines end, is no part of it.
 */
export function fingerprintOf(plan: readonly PlannedCase[], seed: number): string {
  const files = [...new Set(plan.flatMap(({ file }) => file ?? []))];
  const texts = [
    ...files.map((file) => readFileSync(file, "utf8").replaceAll("\r\n", "\n")),
    ...readSources().values(),
  ];
  const hashes = new Set(texts.map((text) => hash("sha256", text)));
  const runs = plan.map(({ scenario, variant, trials }) => [scenario, variant, trials]);
  return hash("sha256", JSON.stringify([seed, runs, [...hashes].sort()])).slice(0, 32);
}

/** The text of users' modules that have been imported so far, by path, with their line ends made alike. */
export function readSources(): Map<string, string> {
  const files = new Set(loadedFiles());
  const sources = new Map<string, string>();
  for (const file of files) {
    const text = readFileSync(file, "utf8").replaceAll("\r\n", "\n");
    sources.set(file, text);
    // Node imports plain ES modules by itself, and keeps no list of them.
    for (const [, specifier = ""] of text.matchAll(RELATIVE_MODULE)) {
      const imported = resolve(dirname(file), specifier);
      if (existsSync(imported)) files.add(imported);
    }
  }
  return sources;
}
