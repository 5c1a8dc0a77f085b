/** Every figure of docs/benchmarks.md. Name sections to run only those: `npm run bench -- rate start`. */
import { rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import apps from "./apps.mjs";
import explore from "./explore.mjs";
import instructions from "./instructions.mjs";
import { CLI, freshFolder, MACHINE, median, printTable, printTargets, sideBySide, timed } from "./timing.mjs";
import watch from "./watch.mjs";

const SUPPORT_CALL = "test/bench/support-call.scenario.ts";
const PEERS = { "@openai/agents": "openai-agents", "@langchain/langgraph": "langgraph", "@livekit/agents": "livekit" };

const eachPeer = (measure) =>
  Object.fromEntries(
    Object.entries(PEERS).map(([name, file]) => [name, () => measure(`test/bench/peers/${file}.mjs`)]),
  );

/** One `offbook run` into a new database, with checks and invariants on as they always are. */
async function offbook(trials, { workers = 1, file = SUPPORT_CALL, keep = false, ...options } = {}) {
  const db = join(freshFolder(), "runs.db");
  const flags = workers === "default" ? [] : ["--workers", `${workers}`];
  const result = await timed([CLI, "run", file, "--trials", `${trials}`, ...flags, "--db", db], {
    ...options,
    env: { VARY: "1", ...options.env },
  });
  const bytes = statSync(db).size;
  if (!keep) rmSync(dirname(db), { recursive: true });
  return { ...result, db, bytes };
}

const SECTIONS = {
  async rate() {
    const rate = (workers) => async () => 100_000 / (await offbook(100_000, { workers })).seconds;
    const rounds = [];
    for (let round = 0; round < 3; round++) {
      const ours = await sideBySide(1, { offbook: rate("default"), "offbook, one worker": rate(1) });
      const peers = await sideBySide(
        1,
        eachPeer(async (file) => Number((await timed([file])).stdout)),
      );
      rounds.push({ rates: { ...ours, ...peers }, lead: ours.offbook / Math.max(...Object.values(peers)) });
    }
    const rows = Object.keys(rounds[0].rates).map((name) => [name, ...rounds.map(({ rates }) => rates[name])]);
    printTable("Conversations a second, in each of 3 rounds", rows);
    const figure = Math.min(...rounds.map(({ lead }) => lead));
    return [{ measure: "support-call against the fastest peer, in the worst round", figure, atLeast: 20 }];
  },

  async start() {
    const { offbook: ours, ...peers } = await sideBySide(15, {
      offbook: async () => 1000 * (await offbook(1)).seconds,
      ...eachPeer(async (file) => 1000 * (await timed([file, "once"])).seconds),
    });
    const rows = Object.entries(peers).map(([name, ms]) => [name, ms, (ours / ms).toFixed(2)]);
    const cold = await sideBySide(5, {
      ms: async () => 1000 * (await offbook(1, { env: { JITI_FS_CACHE: "false" } })).seconds,
    });
    printTable("Milliseconds from process start to one result (median of 15)", [
      ["offbook", ours],
      ["offbook, with no file compiled before", cold.ms],
      ...rows,
    ]);
    const figure = ours / Math.min(...Object.values(peers));
    const atMost = process.version.startsWith("v20.") ? 0.6 : 0.5;
    return [{ measure: "Start to first result, against the quickest peer", figure, atMost }];
  },

  apps,
  instructions,
  watch,
  explore,

  async regrade() {
    const rows = [];
    for (const [name, options] of [
      ["support-call, one trace for all trials", { env: { VARY: "" } }],
      ["support-call, a trace for each trial", {}],
      ["parcel, through app()", { file: "test/bench/parcel/parcel.scenario.ts", env: { CLIENT: "openai", TURNS: 3 } }],
    ]) {
      let db;
      const { run, regrade } = await sideBySide(3, {
        async run() {
          const result = await offbook(10_000, { ...options, keep: true });
          db = result.db;
          return result.seconds;
        },
        async regrade() {
          const { seconds } = await timed([CLI, "regrade", "--workers", "1", "--db", db], { env: options.env });
          rmSync(dirname(db), { recursive: true });
          return seconds;
        },
      });
      rows.push([name, run, regrade, `${(run / regrade).toFixed(1)}x`]);
    }
    printTable("Seconds for 10,000 runs, one worker: to run them, and to regrade them (median of 3)", rows);
  },

  async length() {
    const rows = [];
    for (const env of [{}, { LIKE: "openai/gpt-4.1" }]) {
      // The difference between two batches leaves out the start of the process, which would flatter the ratio.
      const bytes = {};
      const seconds = (turns) => async () => {
        const [trials, options] = [40_000 / turns, { env: { ...env, TURNS: turns } }];
        const [few, many] = [await offbook(trials, options), await offbook(4 * trials, options)];
        bytes[turns] = (many.bytes - few.bytes) / (3 * trials);
        return (many.seconds - few.seconds) / (3 * trials);
      };
      const time = await sideBySide(3, { short: seconds(200), long: seconds(2000) });
      const label = env.LIKE ? ", counting tokens" : "";
      rows.push([`ms a run${label}`, 1000 * time.short, 1000 * time.long, time.long / time.short]);
      rows.push([`KB a run${label}`, bytes[200] / 1000, bytes[2000] / 1000, bytes[2000] / bytes[200]]);
    }
    printTable("200 turns, 2,000 turns, and their ratio", rows);
  },

  async workers() {
    const shares = [];
    const rate = (workers) => async () => {
      const { seconds, ownCpuShare } = await offbook(100_000, { workers, samples: true });
      shares.push(ownCpuShare);
      return 100_000 / seconds;
    };
    const { one, two } = await sideBySide(3, { one: rate(1), two: rate(2) });
    printTable("Conversations a second (median of 3)", [
      ["one worker", one],
      ["two workers", two],
    ]);
    return [
      { measure: "Two workers against one", figure: two / one, atLeast: 1.7 },
      { measure: "The command's share of the CPU, in percent", figure: 100 * median(shares), atMost: 5 },
    ];
  },

  async memory() {
    const [small, large] = [await offbook(10_000, { samples: true }), await offbook(100_000, { samples: true })];
    printTable("10,000 runs, 100,000 runs, and their ratio", [
      ["peak MB, the command and its worker together", small.peakMb, large.peakMb, large.peakMb / small.peakMb],
      ["database bytes a run", small.bytes / 10_000, large.bytes / 100_000],
    ]);
  },

  async reports() {
    const { db, seconds } = await offbook(1000, { file: "test/bench/variants.scenario.ts", keep: true });
    const page = join(dirname(db), "report.html");
    printTable("Over 100,000 runs", [
      ["seconds to run them", seconds],
      ["seconds for report", (await timed([CLI, "report", "--db", db, "--out", page])).seconds],
      ["seconds for compare", (await timed([CLI, "compare", "--db", db])).seconds],
      ["MB of HTML", statSync(page).size / 1e6],
    ]);
  },
};

for (const name of [
  "features",
  "livekit",
  "livekit-parity",
  "openai-agents",
  "live",
  "usage",
  "report",
  "sharing",
  "rerecord",
]) {
  SECTIONS[name] = async () => console.log((await timed([`test/bench/${name}.mjs`])).stdout.trimEnd());
}

console.log(MACHINE);
const targets = [];
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS))
  targets.push(...((await SECTIONS[name]()) ?? []));
if (targets.length > 0) printTargets(targets);
