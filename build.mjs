/** Bundles the package into dist/. Node takes longer to find and link a few hundred small modules than to run them. */
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import * as rolldown from "rolldown";

// Users' installs have these. Any other package that the code imports is bundled, and its licence is copied.
const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const installedPackages = Object.keys({ ...dependencies, ...peerDependencies });
const bundledFolders = new Set();

function noteBundled(paths) {
  for (const path of paths)
    for (const [folder] of path.matchAll(/^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/g))
      bundledFolders.add(resolve(folder));
}

async function build(options) {
  const { metafile } = await esbuild.build({ ...options, metafile: true });
  noteBundled(Object.keys(metafile.inputs));
}

rmSync("dist", { recursive: true, force: true });

/** What is loaded before the first run: the command's launcher, the rest of `offbook run`, and a worker. */
const START_UP_STAGES = {
  launcher: ["runner/cli/main.ts"],
  command: ["runner/cli/program.ts", "runner/cli/commands/run.ts"],
  worker: ["runner/workers/main.ts"],
};
const modulesByStage = new Map();

/** Modules that the same stages import share a chunk, so each stage loads a few files and nothing that it does not need. */
function startUpChunkOf(id, graph) {
  for (const [stage, roots] of modulesByStage.size === 0 ? Object.entries(START_UP_STAGES) : []) {
    const modules = new Set(roots.flatMap((root) => graph.getModuleInfo(resolve(root)).importedIds));
    for (const each of modules) for (const imported of graph.getModuleInfo(each).importedIds) modules.add(imported);
    modulesByStage.set(stage, modules);
  }
  return [...modulesByStage].flatMap(([stage, modules]) => (modules.has(id) ? stage : [])).join("-") || null;
}

// One build for all the entry points, so that they share one copy of each module and of its state.
const entries = readdirSync("runner/entries").map((file) => `entries/${basename(file, ".ts")}`);
const { output } = await rolldown.build({
  input: Object.fromEntries(
    ["index", "cli/main", "workers/main", ...entries].map((name) => [`runner/${name}`, `runner/${name}.ts`]),
  ),
  external: (id) => installedPackages.some((name) => id === name || id.startsWith(`${name}/`)),
  platform: "node",
  // jsonc-parser's `main` is UMD, whose imports a bundler cannot follow.
  resolve: { mainFields: ["module", "main"] },
  preserveEntrySignatures: "allow-extension",
  transform: { target: "node20" },
  output: {
    dir: "dist",
    chunkFileNames: "chunks/[name]-[hash].js",
    comments: false,
    minifyInternalExports: false,
    codeSplitting: { groups: [{ debugName: "start-up", name: startUpChunkOf }], includeDependenciesRecursively: false },
  },
});
noteBundled(output.flatMap(({ moduleIds = [] }) => moduleIds));

cpSync("runner/workers/start.cjs", "dist/runner/workers/start.cjs");
chmodSync("dist/runner/cli/main.js", 0o755);
cpSync("engine/adapters/http/python", "dist/python", { recursive: true });

// Every report holds a copy of these packages' code, which lacks their licences.
const pageLicences = [
  readFileSync("node_modules/@dagrejs/dagre/dist/dagre.esm.js.LEGAL.txt", "utf8"),
  ...["diff", "safe-stable-stringify"].map((name) => `/*! ${name}\n${readFileSync(`node_modules/${name}/LICENSE`)}*/`),
];
await build({
  entryPoints: ["reports/html/page/main.ts", "reports/html/page/main.css"],
  outdir: "dist/page",
  bundle: true,
  minify: true,
  banner: { js: pageLicences.join("\n") },
});

/** A vocabulary has up to 200,000 tokens. Splitting one text is much quicker than parsing that many literals. */
const splitVocabularies = {
  name: "split vocabularies",
  setup({ onLoad }) {
    onLoad({ filter: /bpeRanks/ }, async ({ path }) => {
      const { default: tokens } = await import(pathToFileURL(path));
      const texts = tokens.map((token) => (typeof token === "string" ? token : ""));
      if (texts.some((text) => text.includes("\uffff"))) throw new Error(`A token of ${path} holds the separator.`);
      const file = `${basename(path, ".js")}.txt`;
      writeFileSync(`dist/vendor/${file}`, texts.join("\uffff"), "utf16le");
      const byteTokens = Object.fromEntries(Object.entries(tokens).filter(([, token]) => typeof token !== "string"));
      const text = `require("node:fs").readFileSync(__dirname + "/${file}", "utf16le")`;
      return { contents: `export default Object.assign(${text}.split("\\uffff"), ${JSON.stringify(byteTokens)});` };
    });
  },
};

// These are required in the middle of a run. The tokenizer's package is 31 MB, most of it copies and other encodings.
mkdirSync("dist/vendor");
await build({
  entryPoints: {
    o200k_base: "gpt-tokenizer/encoding/o200k_base",
    cl100k_base: "gpt-tokenizer/encoding/cl100k_base",
    "function-calling": "gpt-tokenizer/functionCalling",
    prices: "@pydantic/genai-prices",
  },
  outdir: "dist/vendor",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  minifyWhitespace: true,
  plugins: [splitVocabularies],
  platform: "node",
  target: "node20",
});

const licences = [...bundledFolders].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0 && license !== "Apache-2.0") throw new Error(`${name} is bundled, but has no licence file.`);
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, "utf8"))];
});
// The AI SDK's packages name the Apache licence, but do not hold its text.
writeFileSync("dist/LICENSES.txt", [...licences.flat(), readFileSync("licenses/Apache-2.0.txt", "utf8")].join("\n\n"));
