import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve, sep } from "node:path";
import type { Jiti } from "jiti";
import * as zod from "zod";
import { packageFile } from "../../engine/input/package-file.ts";
import { installWorldHooks } from "../../engine/world/scheduler.ts";
import * as offbook from "../index.ts";

const PACKAGE_ENTRY = /^offbook\/([a-z-]+)$/;
/** A framework knows its own classes by identity, so users' agents and their adapter must share one copy of it. */
const FRAMEWORK_PACKAGE = /^@(livekit|openai)\/agents(\/|$)/;

/** Entries and frameworks are slow to load, so each is imported only when a file asks for it. */
const sharedModules = new Proxy<Record<string, unknown>>(
  { offbook, zod },
  {
    has: (loaded, id: string) => Object.hasOwn(loaded, id) || PACKAGE_ENTRY.test(id) || FRAMEWORK_PACKAGE.test(id),
    get(loaded, id: string) {
      const entry = PACKAGE_ENTRY.exec(id)?.[1];
      return loaded[id] ?? (entry ? import(`../entries/${entry}.ts`) : import(id));
    },
  },
);

// As CommonJS, jiti loads in under half the time.
const require = createRequire(import.meta.url);
const { createJiti }: typeof import("jiti") = require("jiti");

/** One loader for each tsconfig.json, whose path aliases it follows. They share one cache of modules. */
const loaders = new Map<string | undefined, Jiti>();
const entryPoints = new Set<string>();

/**
 * Imports users' TypeScript or JavaScript with no build step. Their "offbook", its entries, "zod" and the frameworks
 * are the ones now running.
 */
export function importModule(file: string): Promise<Record<string, unknown>> {
  installWorldHooks();
  const path = resolve(file);
  const tsconfigPaths = tsconfigAbove(dirname(path));
  const jiti =
    loaders.get(tsconfigPaths) ??
    createJiti(import.meta.url, { virtualModules: sharedModules, interopDefault: false, tsconfigPaths });
  loaders.set(tsconfigPaths, jiti);
  entryPoints.add(path);
  return jiti.import(path);
}

function tsconfigAbove(folder: string): string | undefined {
  const candidate = join(folder, "tsconfig.json");
  if (existsSync(candidate)) return candidate;
  return dirname(folder) === folder ? undefined : tsconfigAbove(dirname(folder));
}

/** The files of users' own that have been imported so far. */
export function loadedFiles(): string[] {
  // In a clone or a linked install, Offbook's own files are not under node_modules.
  const isUsers = (file: string): boolean =>
    !file.includes(`${sep}node_modules${sep}`) && !file.startsWith(packageFile(`dist${sep}`));
  return [...entryPoints, ...Object.keys(require.cache).filter(isUsers)];
}
