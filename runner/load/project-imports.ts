/** What the rest of the project imports: a Vitest test, or a scenario file that this command did not name. */
import { readFileSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { findScenarioFiles, isModuleFile } from "./find.ts";

const IMPORT_STATEMENT_PATTERN =
  /(?:\{([^{}]*)\}\s*from|(\*)\s*as\s+[\w$]+\s+from|\bfrom|\bimport\(|\brequire\()\s*["']([^"'\n]+)/g;
const MAX_SCANNED_FILE_BYTES = 1_000_000;

/** Whether `file`, or its export `name`, is imported. */
export type ImportChecker = (file: string, name?: string) => boolean;

const withoutExtension = (path: string): string => path.replace(/\.[cm]?[jt]sx?$/, "");

/** Reads the modules under the working directory and `paths` as text, except those in `loaded`, when first asked. */
export function projectImportChecker(loaded: ReadonlyMap<string, unknown>, paths: readonly string[]): ImportChecker {
  let imports: ReturnType<typeof scanFileImports> | undefined;
  return (file, name) => {
    if (!imports) {
      const { files, others } = findScenarioFiles([".", ...paths]);
      imports = [...files.filter((each) => !loaded.has(each)), ...others].filter(isModuleFile).flatMap(scanFileImports);
    }
    const path = withoutExtension(resolve(file));
    // An alias of tsconfig.json is matched by its last part.
    const targets = [path, basename(path)];
    return imports.some(
      ({ target, names }) => targets.includes(target) && (!name || names.includes(name) || names.includes("*")),
    );
  };
}

function scanFileImports(file: string): { target: string; names: string[] }[] {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_SCANNED_FILE_BYTES) return [];
  return Array.from(
    readFileSync(file, "utf8").matchAll(IMPORT_STATEMENT_PATTERN),
    ([, names, star, specifier = ""]) => ({
      target: withoutExtension(specifier.startsWith(".") ? resolve(dirname(file), specifier) : basename(specifier)),
      names: (names ?? star ?? "").split(/[\s,]+/),
    }),
  );
}
