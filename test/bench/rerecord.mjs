/**
 * Writes a baseline from a loopback provider whose latency and answers vary, records again, and counts the cases that
 * the baseline fails: with no change to the code, and with each of some regressions.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serveProvider } from "../support/provider.mjs";
import { logNormal, randomStream, scratchSuite } from "./random-provider.mjs";
import { printTable } from "./timing.mjs";

const REGRESSIONS = [
  "slower tool",
  "slower script",
  "extra call",
  "longer prompt",
  "slower provider",
  "longer answers",
];
const CASES = { unchanged: 90, ...Object.fromEntries(REGRESSIONS.map((name) => [name, 10])) };

const random = randomStream(process.argv[2] ?? "rerecord");

const provider = await serveProvider(({ messages }, _, headers) => {
  const last = messages.at(-1);
  const wanted = last.role === "user" && last.content.match(/look_up|finish/)?.[0];
  const tokens = wanted ? 12 : Math.ceil(logNormal(random, 30, 0.6) * headers["x-length"]);
  const stall = random() < 0.03 ? 5 : 1;
  return {
    ...(wanted ? { calls: [[wanted]] } : { text: "word ".repeat(tokens) }),
    usage: [Math.ceil(JSON.stringify(messages).length / 4), tokens],
    delayMs: (stall * logNormal(random, 400, 0.5) + 5 * tokens) * headers["x-slowdown"],
  };
});

const { folder, run } = scratchSuite("rerecord.scenario.ts", {
  BASE_URL: provider.baseURL,
  CASES: JSON.stringify(CASES),
});
await run(["--concurrency", "200", "--record", "--update-baseline"]);
const split = await run(["--concurrency", "200", "--rerecord", "--baseline"], { CHANGED: "1" });
provider.stop();
// An entry without `recording` is held to its totals.
const baseline = join(folder, "offbook.baseline.json");
const withoutRecordings = (key, value) => (key === "recording" ? undefined : value);
writeFileSync(baseline, JSON.stringify(JSON.parse(readFileSync(baseline, "utf8")), withoutRecordings));
const totals = await run(["--baseline"], { CHANGED: "1" });

const failed = ({ changes }, prefix) =>
  new Set(changes.map(({ scenario }) => scenario).filter((name) => name.startsWith(prefix))).size;
printTable("Cases that the baseline fails after a new recording", [
  ["", "cases", "1 trial", "5 trials", "1, totals", "5, totals"],
  ...Object.entries(CASES).map(([group, count]) => [
    group,
    count,
    ...[split, totals].flatMap((result) => [1, 5].map((trials) => failed(result, `${group}/${trials}/`))),
  ]),
]);
