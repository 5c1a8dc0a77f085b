import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

// Node 20 parses that file as it boots, which slows each of the hundreds of processes that tests start. They use only loopback.
delete process.env.NODE_EXTRA_CA_CERTS;

/** These need a process in which no run has happened yet, or a browser. The rest share their imports, to save time. */
const ISOLATED = [
  "test/engine/world/*.test.ts",
  "test/simulators/http.test.ts",
  "test/engine/adapters/app/clients.test.ts",
  "test/runner/explore/livekit-alone.test.ts",
  "test/reports/{html/*,text-stays-text,compare/simulation}.test.ts",
];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^offbook$/, replacement: source("runner/index.ts") },
      { find: /^offbook\/(.+)$/, replacement: source("runner/entries/$1.ts") },
    ],
  },
  test: {
    projects: [
      { extends: true, test: { name: "isolated", include: ISOLATED } },
      { extends: true, test: { name: "shared", include: ["test/**/*.test.ts"], exclude: ISOLATED, isolate: false } },
    ],
    // One more than the cores, since many tests wait on a time limit or a server.
    maxWorkers: availableParallelism() + 1,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
