/** How the time of a run grows with its length, when its instructions change every turn and tokens are counted. */
import { readSource, writeProject } from "./project.mjs";
import { CLI, printTable, sideBySide, timed } from "./timing.mjs";

const ROUNDS = 3;

/** The difference between two batches leaves out the start of the process, which would flatter the ratio. */
async function msPerRun(CHARACTERS, TURNS, extraTrials) {
  const seconds = async (trials) => {
    const cwd = writeProject({ "a.scenario.ts": readSource("test/bench/instructions.scenario.ts") });
    const args = [CLI, "run", "--trials", `${trials}`, "--workers", "1"];
    return (await timed(args, { cwd, env: { CHARACTERS, TURNS } })).seconds;
  };
  return (1000 * ((await seconds(1 + extraTrials)) - (await seconds(1)))) / extraTrials;
}

export default async function instructions() {
  const rows = [];
  for (const [characters, trials] of [
    [2000, 12],
    [20_000, 3],
  ]) {
    const { short, long } = await sideBySide(ROUNDS, {
      short: () => msPerRun(characters, 1000, 2 * trials),
      long: () => msPerRun(characters, 2000, trials),
    });
    rows.push([`${characters / 1000} KB of changing instructions`, short, long, long / short]);
  }
  printTable(`Milliseconds a run: 1,000 turns, 2,000 turns, and their ratio (median of ${ROUNDS})`, rows);
  return rows.map(([name, , , figure]) => ({ measure: `${name}, 2,000 turns against 1,000`, figure, atMost: 2.2 }));
}
