/** Node's own modules and those under node_modules. All the runs of a process share one copy of each. */
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import * as zod from "zod";
import { packageImportObserver } from "../../../engine/adapters/app/frameworks/loading-signs.ts";
import * as offbook from "../../index.ts";
import { excludeFromStateTracking, isObject, isPlainData, isStandardSchema } from "./module-state.ts";

const OFFBOOK_SUBPATH_PATTERN = /^offbook\/[a-z-]+$/;
/** A framework knows its own classes by identity, so users' agents and their adapter must share one copy of it. */
const FRAMEWORK_PACKAGE_PATTERN = /^@(livekit|openai)\/agents(\/|$)/;
/** The specifier of @livekit/agents, or the path of one of its plugins. */
const LIVEKIT_PACKAGE_PATTERN =
  /^@livekit\/agents$|[\\/]node_modules[\\/]@livekit[\\/]agents-plugin-[^\\/]+[\\/](?!.*node_modules)/;
/** What these return keeps nothing from one run to the next. */
const STATELESS_PACKAGE_PATTERN = /^(offbook|zod|msw)(\/|$)/;
/** What these return keeps all its state in properties, which can be compared. */
const READABLE_STATE_PACKAGE_PATTERN =
  /^(node:)?(crypto|events|fs|fs\/promises|module|url|util)$|^@(livekit|openai)\/agents(-core)?$/;

const require = createRequire(import.meta.url);

/** By path or specifier. */
const importedPackagesById = new Map<string, unknown>([
  ["offbook", offbook],
  ["zod", zod],
]);
/** The specifier by which each package's exports were imported. */
const specifiersByExport = new WeakMap<object, string>();

/** Whether the file `importer` gets the copy that Offbook itself is running on, wherever its own is. */
export const isProvidedByOffbook = (specifier: string, importer: string): boolean =>
  specifier === "offbook" ||
  (specifier === "zod" && [undefined, zodVersionFor(import.meta.url)].includes(zodVersionFor(importer))) ||
  OFFBOOK_SUBPATH_PATTERN.test(specifier) ||
  FRAMEWORK_PACKAGE_PATTERN.test(specifier);

/** Undefined where none is installed. */
function zodVersionFor(importer: string): string | undefined {
  try {
    return createRequire(importer)("zod/package.json").version;
  } catch {
    return undefined;
  }
}

export const importedPackage = (id: string): unknown => importedPackagesById.get(id);

/** `id` is a path, or a specifier that needs no resolving. */
export async function importPackage(id: string, isPath: boolean): Promise<void> {
  // It goes first, since a plugin may read its key as it loads.
  const livekit = LIVEKIT_PACKAGE_PATTERN.test(id)
    ? await import("../../../engine/adapters/livekit/job/package-exports.ts")
    : undefined;
  const namespace = await import(isPath ? pathToFileURL(id).href : id);
  importedPackagesById.set(id, livekit?.exportsForApps(namespace) ?? namespace);
  packageImportObserver.listener?.(id);
}

export const requirePackage = (id: string): unknown =>
  isProvidedByOffbook(id, import.meta.url) ? (importedPackagesById.get(id) ?? require(id)) : require(id);

/** The `module.exports` of a package, if it has been loaded and is CommonJS. */
export const commonJsExportsOf = (path: string): unknown => require.cache[path]?.exports;

/** Remembers that these are a package's exports, and no state of the module that imported them. */
export function registerPackageExports<T>(exports: T, specifier: string, depth = 2): T {
  if (!isObject(exports) || specifiersByExport.has(exports)) return exports;
  specifiersByExport.set(exports, specifier);
  excludeFromStateTracking(exports);
  if (depth === 0) return exports;
  for (const [key, { value, get }] of Object.entries(Object.getOwnPropertyDescriptors(exports))) {
    // Compilers, and the bundle of Offbook itself, re-export through getters. Any other getter may load something or print a warning.
    const exported =
      get && ("__esModule" in exports || Object.is(exports, offbook)) ? Reflect.get(exports, key) : value;
    registerPackageExports(exported, specifier, key === "default" ? depth - 1 : 0);
  }
  return exports;
}

/** Undefined for what is no export of a package. */
export const specifierOfExport = (value: unknown): string | undefined =>
  isObject(value) ? specifiersByExport.get(value) : undefined;

export const isStatelessPackageExport = (value: unknown): boolean =>
  STATELESS_PACKAGE_PATTERN.test(specifierOfExport(value) ?? "");

/** Whether `value`, which a call to `callee` returned, is a package's object or function and so may hide state. */
export function mayHideState(value: unknown, callee: unknown): boolean {
  const specifier = specifierOfExport(callee);
  if (specifier === undefined || !isObject(value) || READABLE_STATE_PACKAGE_PATTERN.test(specifier)) return false;
  if (!STATELESS_PACKAGE_PATTERN.test(specifier)) return holdsFunctionOrInstance(value, new Set());
  if (!Array.isArray(value)) excludeFromStateTracking(value);
  return false;
}

function holdsFunctionOrInstance(value: unknown, seen: Set<object>): boolean {
  if (!isObject(value) || seen.has(value) || isStandardSchema(value)) return false;
  seen.add(value);
  if (ArrayBuffer.isView(value) || value instanceof Date || value instanceof Map || value instanceof Set) return false;
  return !isPlainData(value) || Object.values(value).some((each) => holdsFunctionOrInstance(each, seen));
}
