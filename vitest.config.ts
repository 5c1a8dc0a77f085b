import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^offbook$/, replacement: source("runner/index.ts") },
      { find: /^offbook\/(.+)$/, replacement: source("runner/entries/$1.ts") },
    ],
  },
  test: {
    include: ["test/**/*.test.ts"],
    // One more than the cores, since many tests wait on a time limit or a server.
    maxWorkers: availableParallelism() + 1,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
