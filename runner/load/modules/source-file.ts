/** One of users' files, compiled once so that it can be evaluated many times. jiti resolves imports and strips types. */
import { existsSync, readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { runInThisContext } from "node:vm";
import type { Jiti } from "jiti";
import { packageFilePath } from "../../../engine/input/package-file.ts";
import { agentFilePaths, exposeDeclarationsPlugin } from "./expose-declarations.ts";
import { exposeStatePlugin, STATE_REPORTER_VARIABLE, type StateReporter } from "./expose-state.ts";
import type { ModuleNamespace } from "./namespace.ts";
import { isProvidedByOffbook } from "./packages.ts";

/** The variables that a compiled module sees, in the order of `MODULE_WRAPPER_PARAMETERS`. */
type CompiledModule = (
  exports: unknown,
  require: unknown,
  module: { exports: unknown },
  filename: string,
  dirname: string,
  importModule: (specifier: string) => Promise<ModuleNamespace>,
  resolve: (specifier: string) => string,
  reporter: StateReporter,
) => unknown;

const MODULE_WRAPPER_PARAMETERS = `exports, require, module, __filename, __dirname, jitiImport, jitiESMResolve, ${STATE_REPORTER_VARIABLE}`;
const TYPESCRIPT_FILE_PATTERN = /\.[cm]?tsx?$/;
const SOURCE_FILE_PATTERN = /\.([cm]?[jt]sx?|json)$/;

/** Where an import leads: to a file that is compiled here, or to something that Node loads. */
export type ImportTarget = { source: string } | { package: string; isPath: boolean };

// As CommonJS, jiti loads in under half the time.
const require = createRequire(import.meta.url);
const { createJiti }: typeof import("jiti") = require("jiti");

/** A regrade sets its own plugin, before any file is compiled. Each plugin's output is cached in a folder of its own. */
export const compilerSettings = { plugin: exposeStatePlugin, version: "", cacheFolder: "" };

/** One for each tsconfig.json, whose path aliases it follows. */
const jitiByTsconfig = new Map<string | undefined, Jiti>();

export class SourceFile {
  readonly path: string;
  /** Node would run it as CommonJS, once it is compiled. */
  readonly isCommonJs: boolean;
  /** It is compiled to an ES module's exports, as opposed to having been written or built as CommonJS. */
  hasEsmSyntax = false;
  readonly #jiti: Jiti;
  readonly #compiled = new Map<boolean, CompiledModule>();
  readonly #targets = new Map<string, ImportTarget>();

  constructor(path: string) {
    this.path = path;
    const tsconfigPaths = findFileUpwards(dirname(path), "tsconfig.json");
    this.#jiti = jitiByTsconfig.get(tsconfigPaths) ?? createCompiler(tsconfigPaths);
    jitiByTsconfig.set(tsconfigPaths, this.#jiti);
    this.isCommonJs = /\.c[jt]s$/.test(path) || (!/\.m[jt]s$/.test(path) && packageJsonTypeOf(path) !== "module");
  }

  /** An `async` module awaits its imports, and the other kind requires them. */
  compile(async: boolean): CompiledModule {
    const compiled =
      this.#compiled.get(async) ?? (this.path.endsWith(".json") ? this.#compileJson() : this.#compileCode(async));
    this.#compiled.set(async, compiled);
    return compiled;
  }

  resolve(specifier: string, condition: "import" | "require"): ImportTarget {
    const key = `${condition} ${specifier}`;
    const target = this.#targets.get(key) ?? this.#resolve(specifier, condition);
    this.#targets.set(key, target);
    return target;
  }

  resolveUrl(specifier: string, condition = "import"): string {
    const options = { parentURL: this.path, paths: [dirname(this.path)], conditions: ["node", condition] };
    return this.#jiti.esmResolve(specifier, options);
  }

  #resolve(specifier: string, condition: string): ImportTarget {
    if (isBuiltin(specifier) || isProvidedByOffbook(specifier, this.path) || specifier.startsWith("data:"))
      return { package: specifier, isPath: false };
    const path = fileURLToPath(this.resolveUrl(specifier, condition));
    // Node does not strip the types of a package.
    const isSource =
      (isUsersFile(path) && SOURCE_FILE_PATTERN.test(path)) ||
      TYPESCRIPT_FILE_PATTERN.test(path) ||
      path.endsWith(".json");
    return isSource ? { source: path } : { package: path, isPath: true };
  }

  #compileJson(): CompiledModule {
    const text = new TextDecoder().decode(readFileSync(this.path));
    return (_exports, _require, module) => {
      try {
        module.exports = JSON.parse(text);
      } catch (error) {
        throw new SyntaxError(`${this.path}: ${(error as Error).message}`);
      }
    };
  }

  #compileCode(async: boolean): CompiledModule {
    const { path: filename } = this;
    const ts = TYPESCRIPT_FILE_PATTERN.test(filename);
    const text = readFileSync(filename, "utf8");
    const plugins = [...(agentFilePaths.has(filename) ? [exposeDeclarationsPlugin] : []), compilerSettings.plugin];
    // jiti caches by the source's hash. This chunk's name holds a hash of its own, which changes with the plugin.
    const source = `${text}\n// ${import.meta.url} ${compilerSettings.version} ${plugins.length}`;
    const mayBeScript = this.isCommonJs && !ts;
    const parsing = mayBeScript && { sourceType: "unambiguous", parserOpts: { allowReturnOutsideFunction: true } };
    const code = this.#jiti.transform({
      filename,
      source,
      ts,
      async,
      babel: { ...parsing, plugins },
    });
    const [, syntaxError] = /^exports\.__JITI_ERROR__ = (.*)/.exec(code) ?? [];
    if (syntaxError) {
      const { code: kind, message, line, column } = JSON.parse(syntaxError);
      throw new Error(`${kind}: ${message} \n ${filename}:${line}:${column}`);
    }
    const exportsAsEsm = code.includes("__esModule") && !text.includes("__esModule");
    this.hasEsmSyntax = exportsAsEsm || !(filename.endsWith(".cjs") || /\bexports\b|\bexport =/.test(text));
    return runInThisContext(`(${async ? "async " : ""}function (${MODULE_WRAPPER_PARAMETERS}) { ${code}\n})`, {
      filename,
    });
  }
}

function createCompiler(tsconfigPaths: string | undefined): Jiti {
  const jiti = createJiti(import.meta.url, { interopDefault: false, tsconfigPaths });
  const { fsCache } = jiti.options;
  if (!compilerSettings.cacheFolder || typeof fsCache !== "string") return jiti;
  return createJiti(import.meta.url, { ...jiti.options, fsCache: join(fsCache, compilerSettings.cacheFolder) });
}

const COMPILER_WARM_UP_SOURCE = `import { a, type B } from "a";
const made = a({ list: [1, \`\${a}\`], run: async ({ id }: B): Promise<B> => ({ id, ...(await a.b(id)) }) });
export class C extends a.D { constructor() { super({ made }); } override async e(): Promise<void> { this.f = 1; } }
export default function g(h?: string) { let i = 0; while (h) { if (i++ === 1) return new C(); } }`;

/** jiti loads Babel only for a file that is not in its cache, and Babel is slow on the first syntax of each kind. */
export const warmUpCompiler = (): void =>
  void createCompiler(undefined).transform({
    source: COMPILER_WARM_UP_SOURCE,
    ts: true,
    async: true,
    babel: { plugins: [compilerSettings.plugin] },
  });

const sourceFilesByPath = new Map<string, SourceFile>();

export function sourceFileAt(path: string): SourceFile {
  const file = sourceFilesByPath.get(path) ?? new SourceFile(path);
  sourceFilesByPath.set(path, file);
  return file;
}

/** In a clone or a linked install, Offbook's own files are not under node_modules. */
export const isUsersFile = (path: string): boolean =>
  !path.includes(`${sep}node_modules${sep}`) && !path.startsWith(packageFilePath(`dist${sep}`));

function findFileUpwards(folder: string, name: string): string | undefined {
  const candidate = join(folder, name);
  if (existsSync(candidate)) return candidate;
  return dirname(folder) === folder ? undefined : findFileUpwards(dirname(folder), name);
}

function packageJsonTypeOf(path: string): string | undefined {
  const manifest = findFileUpwards(dirname(path), "package.json");
  return manifest && require(manifest).type;
}
