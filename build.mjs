/** Bundles the package into dist/. Node takes longer to find and link a few hundred small modules than to run them. */
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import * as esbuild from "esbuild";

// Users' installs have these. Any other package that the code imports is bundled, and its licence is copied.
const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const installedPackages = Object.keys({ ...dependencies, ...peerDependencies });
const bundledFolders = new Set();

async function build(options) {
  const { metafile } = await esbuild.build({ ...options, metafile: true });
  for (const path of Object.keys(metafile.inputs))
    for (const [folder] of path.matchAll(/^.*node_modules\/(@[^/]+\/)?[^/]+/g)) bundledFolders.add(folder);
}

rmSync("dist", { recursive: true, force: true });

// One build for all the entry points, so that they share one copy of each module and of its state.
await build({
  entryPoints: ["runner/index.ts", "runner/entries/*.ts", "runner/cli/main.ts", "runner/workers/main.ts"],
  outbase: ".",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  external: installedPackages,
  format: "esm",
  platform: "node",
  target: "node20",
});

// `require` loads a graph of ES modules in one go, in about two thirds of the time that `import` takes. Node 22 and
// later can cache their compiled code, but would save it only at an exit, and a worker is killed.
const START = `const node = require("node:module");
node.enableCompileCache?.();
require("./main.js");
node.flushCompileCache?.();
`;
writeFileSync("dist/runner/workers/start.cjs", START);
cpSync("engine/adapters/http/python", "dist/python", { recursive: true });

await build({
  entryPoints: ["reports/html/page/main.ts", "reports/html/page/main.css"],
  outdir: "dist/page",
  bundle: true,
  minify: true,
  // dagre keeps its licence beside its code, and every report holds a copy of that code.
  banner: { js: readFileSync("node_modules/@dagrejs/dagre/dist/dagre.esm.js.LEGAL.txt", "utf8") },
});

// These are required in the middle of a run. The tokenizer's package is 31 MB, most of it copies and other encodings.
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
