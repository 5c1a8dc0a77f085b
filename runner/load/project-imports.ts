/** What the rest of the project imports: a Vitest test, or a scenario file that this command did not name. */
import { readFileSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { findScenarioFiles, isModule } from "./find.ts";

const IMPORT = /(?:\{([^{}]*)\}\s*from|(\*)\s*as\s+[\w$]+\s+from|\bfrom|\bimport\(|\brequire\()\s*["']([^"'\n]+)/g;
const MOST_BYTES = 1_000_000;

/** Whether `file`, or its export `name`, is imported. */
export type IsImported = (file: string, name?: string) => boolean;

const withoutEnding = (path: string): string => path.replace(/\.[cm]?[jt]sx?$/, "");

/** Reads the modules under the working directory and `paths` as text, except those in `loaded`, when first asked. */
export function importsOutside(loaded: ReadonlyMap<string, unknown>, paths: readonly string[]): IsImported {
  let imports: ReturnType<typeof importsIn> | undefined;
  return (file, name) => {
    if (!imports) {
      const { files, others } = findScenarioFiles([".", ...paths]);
      imports = [...files.filter((each) => !loaded.has(each)), ...others].filter(isModule).flatMap(importsIn);
    }
    const path = withoutEnding(resolve(file));
    // An alias of tsconfig.json is matched by its last part.
    const targets = [path, basename(path)];
    return imports.some(
      ({ target, names }) => targets.includes(target) && (!name || names.includes(name) || names.includes("*")),
    );
  };
}

function importsIn(file: string): { target: string; names: string[] }[] {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MOST_BYTES) return [];
  return Array.from(readFileSync(file, "utf8").matchAll(IMPORT), ([, names, star, specifier = ""]) => ({
    target: withoutEnding(specifier.startsWith(".") ? resolve(dirname(file), specifier) : basename(specifier)),
    names: (names ?? star ?? "").split(/[\s,]+/),
  }));
}
