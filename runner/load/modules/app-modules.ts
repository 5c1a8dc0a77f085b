/**
 * Which modules read placeholder API keys as they load: those of an app that a scenario file runs, or that is explored
 * from its own file. It is decided from their text, so the order of imports does not matter. Test code, which may check
 * for a key, reads the real environment.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import { readFileSync } from "node:fs";
import {
  missingKeyVariables,
  PROVIDER_CLIENT_FILE_PATTERN,
  providePlaceholderKeys,
} from "../../../engine/input/placeholder-keys.ts";
import { agentFilePaths } from "./expose-declarations.ts";
import { outsideLoadAndRun } from "./shared-load.ts";
import { isUsersFile, sourceFileAt } from "./source-file.ts";

const IMPORT_PATTERN = /\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']/g;
const TYPE_IMPORT_PATTERN = /\b(?:import|export)\s+type\s[^"';=]*\bfrom\s*["'][^"']+["']/g;
const OFFBOOK_SPECIFIER_PATTERN = /^offbook(?:\/|$)/;
const APP_ADAPTER_PATTERN = /\bapp[(<]|[{,]\s*app\s+as\s+\w+\s*[,}]|["']offbook\/openai-agents["']/;
const KEYLESS_PACKAGE_PATTERN = /^(?:@?dotenv|zod$|(?:node:)?(?:fs|path|process|url|os)(?:\/|$))/;
const REQUEST_OR_FAILURE_PATTERN = /\bfetch\b|\bthrow\b|\bprocess\.exit\b|\bassert\b/;
const REQUIRED_KEY_SCHEMA_PATTERN = /_API_KEY["']?\s*:\s*z\.(?!.*\b(?:optional|nullish|default)\b)/;
/** As in `process.env[name] ??= value`, which a placeholder would keep from setting the real key. */
const ENV_ASSIGNMENT_PATTERN = /\bprocess\.env(?:\[[^\]"'`]+\]|\.\w+_API_KEY)\s*(?:\?\?|\|\|)?=[^=]/;

/** What a module's text shows. */
interface ModuleSummary {
  path: string;
  imports: ModuleSummary[];
  importsOffbook: boolean;
  usesAppAdapter: boolean;
  /** It may make a request, or fail for want of a key. One that does neither only reports whether there is a key. */
  mayNeedKey: boolean;
  setsVariables: boolean;
  namesMissingKey: boolean;
}

interface AppModules {
  /** The files whose reads get a placeholder. */
  appFiles: ReadonlySet<string>;
  /** The files that name such a variable, and their importers. */
  dependentFiles: ReadonlySet<string>;
}

const summariesByPath = new Map<string, ModuleSummary>();
const appModulesByEntryFile = new Map<string, AppModules | undefined>();
const appLoadStorage = new AsyncLocalStorage<{ modules: AppModules | undefined }>();
let activeLoadCount = 0;

/** The files whose values may differ between a scenario that runs an app and one that does not. */
export const filesThatDependOnPlaceholderKeys = new Set<string>();

/** Whether a copy of `path` that is evaluated now may hold something made from a placeholder. */
export const loadsWithPlaceholderKeys = (path: string): boolean =>
  appLoadStorage.getStore()?.modules?.dependentFiles.has(path) ?? false;

/** Runs `load`, which imports the file at `path`. If that file runs an app, the app's modules get placeholder keys. */
export async function withPlaceholderKeysForApp<T>(path: string, load: () => Promise<T>): Promise<T> {
  if (!appModulesByEntryFile.has(path))
    appModulesByEntryFile.set(path, findAppModules(outsideLoadAndRun(() => moduleSummaryOf(path))));
  const current = { modules: appModulesByEntryFile.get(path) };
  if (!current.modules) return load();
  providePlaceholderKeys(isReadByLoadingApp);
  activeLoadCount++;
  try {
    return await appLoadStorage.run(current, load);
  } finally {
    // The modules' timers keep this context.
    current.modules = undefined;
    if (--activeLoadCount === 0) appLoadStorage.disable();
  }
}

/** The file at `path` and the files of users' own that its text imports, at any depth. None is evaluated. */
export function withImportedUserFiles(path: string): string[] {
  const reached = modulesReachableFrom([moduleSummaryOf(path)], ({ imports }) => imports);
  return Array.from(reached, (module) => module.path).filter(isUsersFile);
}

function isReadByLoadingApp(readers: readonly string[]): boolean {
  const appFiles = appLoadStorage.getStore()?.modules?.appFiles;
  if (!appFiles) return false;
  if (PROVIDER_CLIENT_FILE_PATTERN.test(readers[0] ?? "")) return true;
  return appFiles.has(readers.find((file) => isUsersFile(file) && !file.startsWith("node:")) ?? "");
}

function findAppModules(entry: ModuleSummary): AppModules | undefined {
  const all = modulesReachableFrom([entry], ({ imports }) => imports);
  const importsOffbook = [...all].some((module) => module.importsOffbook);
  if (!importsOffbook && !agentFilePaths.has(entry.path)) return undefined;
  const importers = new Map(Array.from(all, (module): [ModuleSummary, ModuleSummary[]] => [module, []]));
  for (const module of all) for (const imported of module.imports) importers.get(imported)?.push(module);
  const withImporters = (test: (module: ModuleSummary) => boolean): Set<ModuleSummary> =>
    modulesReachableFrom([...all].filter(test), (module) => importers.get(module) ?? []);

  const testCode = withImporters((module) => module.importsOffbook);
  if (importsOffbook && ![...testCode].some((module) => module.usesAppAdapter)) return undefined;
  const mayNeedKey = withImporters((module) => module.mayNeedKey);
  const testSettings = modulesReachableFrom([...testCode], ({ imports }) =>
    imports.filter((each) => !mayNeedKey.has(each)),
  );
  const isApp = (module: ModuleSummary): boolean => !testSettings.has(module) && !module.setsVariables;
  const pathsOf = (modules: Iterable<ModuleSummary>): Set<string> => new Set(Array.from(modules, ({ path }) => path));
  const dependentFiles = pathsOf(withImporters((module) => isApp(module) && module.namesMissingKey));
  for (const file of dependentFiles) filesThatDependOnPlaceholderKeys.add(file);
  return { appFiles: pathsOf([...all].filter(isApp)), dependentFiles };
}

function modulesReachableFrom(
  starts: ModuleSummary[],
  next: (module: ModuleSummary) => ModuleSummary[],
): Set<ModuleSummary> {
  const reached = new Set(starts);
  for (const module of reached) for (const each of next(module)) reached.add(each);
  return reached;
}

function moduleSummaryOf(path: string): ModuleSummary {
  const known = summariesByPath.get(path);
  if (known) return known;
  const text = path.endsWith(".json") ? "" : readFileSync(path, "utf8").replace(TYPE_IMPORT_PATTERN, "");
  const summary: ModuleSummary = {
    path,
    imports: [],
    importsOffbook: false,
    usesAppAdapter: APP_ADAPTER_PATTERN.test(text),
    mayNeedKey: REQUEST_OR_FAILURE_PATTERN.test(text) || REQUIRED_KEY_SCHEMA_PATTERN.test(text),
    setsVariables: ENV_ASSIGNMENT_PATTERN.test(text),
    namesMissingKey: text.includes("_API_KEY") && missingKeyVariables().some((name) => text.includes(name)),
  };
  summariesByPath.set(path, summary);
  for (const [, specifier = ""] of text.matchAll(IMPORT_PATTERN)) {
    try {
      const target = sourceFileAt(path).resolve(specifier, "import");
      if ("source" in target) summary.imports.push(moduleSummaryOf(target.source));
      else if (OFFBOOK_SPECIFIER_PATTERN.test(specifier)) summary.importsOffbook = true;
      else summary.mayNeedKey ||= !KEYLESS_PACKAGE_PATTERN.test(specifier);
    } catch {
      // It may be in a comment or a string. If it is a real import, the load reports it.
    }
  }
  return summary;
}
