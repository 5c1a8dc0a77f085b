/** Finds the copies of a package that the app has loaded, wherever they are installed, as ES modules or CommonJS. */
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { loadedModulePaths } from "../../../world/inspect-modules.ts";
import { runOutsideWorld } from "../../../world/world.ts";
import { pollForNewlyLoadedModules } from "./loading-signs.ts";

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

/** Like `hookLoadedPackages`, but only after signs that more modules have loaded. */
export function hookNewlyLoadedPackages(hooks: readonly PackageHook[]): void {
  const mayLoad = hooks.some(({ name, marker }) => (marker && marker in globalThis) || isInstalled(name));
  if (mayLoad && pollForNewlyLoadedModules()) hookLoadedPackages(hooks);
}

export function hookLoadedPackages(hooks: readonly PackageHook[]): void {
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
  // Requiring the entries has added to Node's list of CommonJS files, which must not cause another search.
  pollForNewlyLoadedModules();
}
