/** Runs scenarios/patterns, prints its tables for docs/benchmarks.md, and draws its chart. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { mean } from "../../engine/scoring/measures.ts";
import { Store } from "../../engine/store/store.ts";
import { modelCallsOf } from "../../engine/trace/model-calls.ts";
import { PATTERNS } from "../../engine/trace/pattern-estimate.ts";
import { totalSpend } from "../../engine/trace/spend.ts";
import { formatTable } from "../../reports/terminal/table.ts";
import { formatCount, formatDollars } from "../../reports/text.ts";
import { estimatePatterns } from "../../simulators/patterns/estimate.ts";
import { CLI, freshFolder, ROOT, timed } from "./timing.mjs";
import { winnersChart } from "./winners-chart.mjs";

const POINT = "turns 16, switches 3, instructions 4000, results 3000";
const CHART = "docs/delegation-or-handoff.svg";

const FIGURES = {
  calls: ["Model calls", (calls) => calls.toFixed(1)],
  tokens: ["Tokens", formatCount],
  peakTokens: ["Peak context", formatCount],
  costUsd: ["Cost, cached", formatDollars],
  uncachedCostUsd: ["Cost, uncached", formatDollars],
  latencyMs: ["Turn latency", (latencyMs) => `${formatCount(latencyMs)} ms`],
};

/** Each run of a scenario file, with its figures. */
async function runsOf(file, code = 0) {
  const db = join(freshFolder(), "runs.db");
  await timed([CLI, "run", file, "--db", db], { code });
  const store = new Store(db, { create: false });
  // Workers finish in any order, which must not show in the chart's file.
  const runs = [...store.runs(store.batch().id)];
  const outcomes = new Map(estimatePatterns(store, store.batch().id).map(({ id, outcome }) => [id, outcome]));
  return runs
    .sort((a, b) => a.scenario.localeCompare(b.scenario, "en", { numeric: true }))
    .map((run) => {
      const spend = totalSpend(run.summary.spend.agents);
      const latencyMs = mean(run.summary.turns.map((turn) => turn.latencyMs));
      const tokens = spend.inputTokens + spend.outputTokens;
      const { estimates } = outcomes.get(run.id);
      return { ...run, ...spend, tokens, latencyMs, estimates, events: () => store.events(run.id) };
    });
}

function printMarkdown(title, heading, rows) {
  const lines = formatTable([heading, ...rows].map((row) => [...row.map((cell) => `| ${cell}`), "|"]));
  console.log(`\n${title}\n\n${lines.toSpliced(1, 0, `${"|---".repeat(heading.length)}|`).join("\n")}`);
}

function printMeans(title, runs) {
  const rows = PATTERNS.map((pattern) => {
    const own = runs.filter(({ variant }) => variant === pattern);
    const figures = Object.entries(FIGURES).map(([key, [, format]]) => format(mean(own.map((run) => run[key]))));
    return [pattern, `${own.filter(({ verdict }) => verdict === "pass").length} of ${own.length}`, ...figures];
  });
  printMarkdown(title, ["Pattern", "Passed", ...Object.values(FIGURES).map(([name]) => name)], rows);
}

/** Each scenario's runs, in the order of the patterns. */
const byScenario = (runs) =>
  [...new Set(runs.map(({ scenario }) => scenario))].map((name) =>
    PATTERNS.map((pattern) => runs.find(({ scenario, variant }) => scenario === name && variant === pattern)),
  );

/** The runs from the lowest `key` to the highest. */
const ranked = (runs, key) => runs.toSorted((a, b) => a[key] - b[key]);

function printWins(title, scenarios) {
  const wins = (pattern, key) => scenarios.filter((runs) => ranked(runs, key)[0].variant === pattern).length;
  const rows = PATTERNS.map((pattern) => [pattern, ...Object.keys(FIGURES).map((key) => wins(pattern, key))]);
  printMarkdown(title, ["Pattern", ...Object.values(FIGURES).map(([name]) => name)], rows);
}

/** The mean and the largest error of a conversation's estimate, against its real run under that pattern. */
function printEstimateErrors(title, scenarios) {
  const percent = (share) => `${(Math.round(1000 * share) / 10 || 0).toFixed(1)}%`;
  const figures = {
    cost: (estimate, real) => estimate.costUsd / real.costUsd - 1,
    wait: (estimate, real) => mean(estimate.waitsMs) / real.latencyMs - 1,
  };
  const rows = Object.entries(figures).flatMap(([figure, errorOf]) =>
    PATTERNS.slice(1).map((from) => {
      const source = PATTERNS.indexOf(from);
      const usable = scenarios.filter((runs) => runs[source].estimates);
      const cells = PATTERNS.map((to, index) => {
        const errors = usable.map((runs) => errorOf(runs[source].estimates[to], runs[index]));
        const worst = errors.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a));
        return percent(worst) === "0.0%" ? "0" : `${percent(mean(errors))} (${percent(worst)})`;
      });
      return [`${figure}, from ${from}`, usable.length, ...cells];
    }),
  );
  printMarkdown(`${title}: errors of offbook patterns`, ["Error of", "Runs", ...PATTERNS], rows);
}

const requests = byScenario(await runsOf("scenarios/patterns/requests.scenario.ts"));
printMarkdown(
  "Model calls",
  ["Request", ...PATTERNS],
  requests.map((runs) => [runs[0].scenario, ...runs.map(({ calls }) => calls)]),
);

printEstimateErrors("Requests", requests);

const sweep = await runsOf("scenarios/patterns/sweep.scenario.ts");
const points = byScenario(sweep);
printWins(`The sweep: at how many of its ${points.length} points each pattern is lowest`, points);
printMeans(
  POINT,
  sweep.filter(({ scenario }) => scenario === POINT),
);
printEstimateErrors("The sweep", points);
const charted = ["costUsd", "uncachedCostUsd", "peakTokens"].map((key) => ({
  title: FIGURES[key][0],
  cells: points.map((runs) => {
    const [turns, switches, instructions, results] = runs[0].scenario.match(/\d+/g).map(Number);
    const [best, second] = ranked(runs, key);
    return { turns, switches, instructions, results, winner: best.variant, lead: 1 - best[key] / second[key] };
  }),
}));
writeFileSync(join(ROOT, CHART), winnersChart(charted));
console.log(`\nWrote ${CHART}`);

if (process.env.TAU2_RESULTS && process.env.TAU2_BENCH) {
  // Some of the recorded conversations fail their task.
  const retail = await runsOf("scenarios/patterns/retail.scenario.ts", 1);
  printMeans("Retail: means for a conversation", retail);
  printEstimateErrors("Retail", byScenario(retail));
} else console.log("\nThe retail conversations need TAU2_BENCH and TAU2_RESULTS.");

const coding = await runsOf("scenarios/examples/coding-context.scenario.ts");
const [spawned, handed] = ["subagent", "handoff"].map((name) =>
  modelCallsOf(coding.find(({ variant }) => variant === name).events()).filter(({ agent }) => agent === "build"),
);
const context = ({ thread, response }) => [thread.length, formatCount(response.usage.inputTokens)];
printMarkdown(
  "Coding: what the builder's model is shown",
  ["Request", "Sub-agent: messages", "Tokens", "Handoff: messages", "Tokens"],
  spawned.map((request, index) => [index + 1, ...context(request), ...context(handed[index])]),
);
