/** Finds the copies of a package that the app has loaded, wherever they are installed, as ES modules or CommonJS. */
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { commonJsFiles } from "../../../world/commonjs-files.ts";
import { loadedModulePaths } from "../../../world/inspect-modules.ts";
import { runOutsideWorld } from "../../../world/world.ts";

export interface PackageHook {
  readonly name: string;
  /** The file of one of its entry points, without the extension. */
  readonly entry: string;
  /** A global that the package sets as it loads, in some releases. */
  readonly marker?: symbol;
  /** Called once for each copy, with the exports of `entry`. */
  install(exports: object, path: string): void;
}

const require = createRequire(import.meta.url);
const hookedEntryPaths = new Set<string>();
const installedByName = new Map<string, boolean>();
let countAtLastSearch = 0;

function isInstalled(name: string): boolean {
  const installed =
    installedByName.get(name) ??
    (createRequire(join(process.cwd(), "package.json")).resolve.paths(name) ?? []).some((folder) =>
      existsSync(join(folder, name)),
    );
  installedByName.set(name, installed);
  return installed;
}

function entryPathsOf({ name, entry }: PackageHook, paths: readonly string[]): string[] {
  const folder = `/node_modules/${name}/`;
  return paths.flatMap((path) => {
    const root = path.slice(0, path.lastIndexOf(`${folder}dist/`) + 1);
    return root === "" ? [] : join(root, folder, `${entry}${/\.[cm]js$/.exec(path)?.[0] ?? ".js"}`);
  });
}

const countSignsOfLoading = (): number => commonJsFiles().size + Reflect.ownKeys(globalThis).length;

/** Listing the loaded modules takes tens of milliseconds, so it is done only after signs that more have loaded. */
export function hookLoadedPackages(hooks: readonly PackageHook[]): void {
  if (!hooks.some(({ name, marker }) => (marker && marker in globalThis) || isInstalled(name))) return;
  if (countSignsOfLoading() <= countAtLastSearch) return;
  const paths = loadedModulePaths().map((path) => path.replaceAll("\\", "/"));
  for (const hook of hooks) {
    for (const path of new Set(entryPathsOf(hook, paths))) {
      if (hookedEntryPaths.has(path)) continue;
      try {
        hook.install(
          runOutsideWorld(() => require(path)),
          path,
        );
        hookedEntryPaths.add(path);
      } catch {
        // The release is laid out differently, or is still loading. Its requests are read from the wire alone.
      }
    }
  }
  // Each `require` above is among them.
  countAtLastSearch = countSignsOfLoading();
}
