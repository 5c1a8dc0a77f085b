/** Bundles the package into dist/. Node takes longer to find and link a few hundred small modules than to run them. */
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });

// One build for all the entry points, so that they share one copy of each module and of its state.
await build({
  entryPoints: ["runner/index.ts", "runner/entries/*.ts", "runner/cli/main.ts", "runner/workers/main.ts"],
  outbase: ".",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  packages: "external",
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
});
