/**
 * Records variants from a seeded random provider on loopback, and asks `compare` about suites of those scenarios: how
 * often it finds a difference that is not there, and how many live calls it takes to find one that is. The argument is
 * the number of suites with no difference.
 */
import { join } from "node:path";
import { serveProvider } from "../support/provider.mjs";
import { importSource, logNormal, randomStream, scratchSuite } from "./random-provider.mjs";
import { printTable } from "./timing.mjs";

const { Store } = await importSource("engine/store/store.ts");
const { compareVariants } = await importSource("reports/compare/compare.ts");
const { wilsonInterval } = await importSource("reports/statistics/wilson.ts");

const NULL_SUITES = Number(process.argv[2] ?? 50);
const NULL_SUITE_SIZE = 12;
const SCENARIOS = NULL_SUITES * NULL_SUITE_SIZE;
const METRICS = ["pass", "latency", "cost", "tokens"];
const POWER = 0.8;
const SUITES_PER_SIZE = Math.min(100, NULL_SUITES);
const [MIN_SUITE_SIZE, MAX_SUITE_SIZE] = [10, 250];
/** Live calls for one scenario under two variants. */
const CALLS = { careful: 7, unshared: 12 };

const timesAsked = new Map();
const provider = await serveProvider(({ messages }) => {
  // A repeated request gets a new draw, so that only Offbook can make two answers the same.
  const request = JSON.stringify(messages);
  timesAsked.set(request, (timesAsked.get(request) ?? 0) + 1);
  const random = randomStream(`${request} ${timesAsked.get(request)}`);
  const instructions = messages[0].content;
  const isCareful = instructions.includes("with care");
  const slipRate = instructions.startsWith("Help") ? 0.1 : isCareful ? 0.1 : 0.5;
  const tokens = Math.ceil(logNormal(random, 20, 0.6));
  const text = `${random() < slipRate ? "slip" : "fine"}${" word".repeat(tokens)}`;
  return {
    ...(messages.at(-1).content === "Please finish." ? { calls: [["finish"]] } : { text }),
    usage: [Math.ceil(request.length / 4), tokens],
    delayMs: logNormal(random, isCareful ? 160 : 80, 0.5),
  };
});
// Each live run loads its file again, so the files are kept small.
const env = { BASE_URL: provider.baseURL, SCENARIOS_PER_FILE: NULL_SUITE_SIZE };
const { folder, run } = scratchSuite("sharing.scenario.ts", env, NULL_SUITES);
await run(["--record", "--concurrency", "64"]);
provider.stop();
if (provider.requests.length !== 14 * SCENARIOS) throw new Error(`${provider.requests.length} live calls were made.`);

const store = new Store(join(folder, ".offbook/runs.db"), { create: false });
const byCase = (rows) => new Map(Array.from(rows, (row) => [`${row.scenario} ${row.variant}`, row]));
const [plan, runs] = [byCase(store.plan(1)), byCase(store.runs(1))];
if ([...runs.values()].some(({ verdict }) => verdict === "error")) throw new Error("Some runs were errors.");

/** By metric, the verdict on `variant` in a suite of these scenarios. Leaving out the other `metrics` saves time. */
function verdictsOf(indexes, variant, metrics) {
  const rowsOf = (rows) =>
    indexes.flatMap((index, at) =>
      ["current", variant].map((name) => ({ ...rows.get(`${index} ${name}`), scenario: `${at}` })),
    );
  const suiteRuns = rowsOf(runs).map(({ summary, ...row }) => ({
    ...row,
    summary: { ...summary, scores: summary.scores.filter(({ name }) => metrics.includes(name)) },
  }));
  const { comparisons } = compareVariants({ plan: () => rowsOf(plan), runs: () => suiteRuns }, 1);
  return Object.fromEntries(comparisons.map(({ metric, verdict }) => [metric, verdict]));
}

const range = (length, at) => Array.from({ length }, (_, index) => at(index));
const percent = (share) => `${(100 * share).toFixed(1)}%`;

const nullSuites = range(NULL_SUITES, (suite) =>
  verdictsOf(
    range(NULL_SUITE_SIZE, (at) => suite * NULL_SUITE_SIZE + at),
    "reworded",
    METRICS,
  ),
);
printTable(
  `False findings in ${nullSuites.length} separate suites of ${NULL_SUITE_SIZE} scenarios, and their 95% interval`,
  METRICS.map((metric) => {
    const share = nullSuites.filter((found) => /better|worse/.test(found[metric])).length / nullSuites.length;
    return [metric, percent(share), ...wilsonInterval(share, nullSuites.length).map(percent)];
  }),
);

/** By bisection, the fewest scenarios with which suites drawn from the recording give `verdict` often enough. */
function scenariosNeeded(variant, metric, verdict) {
  const random = randomStream(`${variant} ${metric}`);
  let [few, enough] = [MIN_SUITE_SIZE, MAX_SUITE_SIZE];
  while (enough / few > 1.15) {
    const size = Math.round(Math.sqrt(few * enough));
    const drawSuite = () => range(size, () => Math.floor(random() * SCENARIOS));
    const found = range(SUITES_PER_SIZE, () => verdictsOf(drawSuite(), variant, [metric])[metric] === verdict);
    if (found.filter(Boolean).length >= POWER * SUITES_PER_SIZE) enough = size;
    else few = size;
  }
  return few === MIN_SUITE_SIZE || enough === MAX_SUITE_SIZE ? Number.NaN : Math.round(Math.sqrt(few * enough));
}

printTable("To find the planted difference four times in five: shared, unshared, and the ratio", [
  ...Object.entries({ pass: "better", latency: "worse" }).flatMap(([metric, verdict]) => {
    const [shared, unshared] = Object.keys(CALLS).map((variant) => scenariosNeeded(variant, metric, verdict));
    const [few, many] = [shared * CALLS.careful, unshared * CALLS.unshared];
    return [
      [`${metric}: scenarios`, shared, unshared, unshared / shared],
      [`${metric}: live calls`, few, many, many / few],
    ];
  }),
]);
