/** How long `offbook explore` takes on one scenario, with one worker and with two: a short call, a long one, and two adapters. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { CLI, freshFolder, printTable, ROOT, timed } from "./timing.mjs";

const SUPPORT_CALL = "test/bench/support-call.scenario.ts";
const BASELINE = join(ROOT, "scenarios/examples/offbook.baseline.json");
const CASES = [
  ["support-call, 6 turns", SUPPORT_CALL],
  ["support-call, 60 turns", SUPPORT_CALL, { TURNS: "60" }],
  ["the OpenAI Agents example", "scenarios/examples/openai-agents"],
  ["the LiveKit example", "scenarios/examples/livekit"],
];

async function search(path, env, workers) {
  const cwd = freshFolder();
  const args = [CLI, "explore", join(ROOT, path), "--workers", `${workers}`, "--json"];
  const { seconds, stdout } = await timed([...args, "--baseline", BASELINE], { cwd, env });
  return { seconds, result: JSON.parse(stdout) };
}

export default async function explore() {
  const rows = [];
  for (const [name, path, env] of CASES) {
    const [one, two] = [await search(path, env, 1), await search(path, env, 2)];
    assert.deepEqual(two.result, one.result);
    const { runs } = one.result;
    rows.push([name, runs, runs / one.seconds, runs / two.seconds, one.seconds / two.seconds]);
  }
  printTable("Runs of explore; runs a second with one worker and two, start-up included; the gain", rows);
  return rows.map(([name, , , , figure]) => ({ measure: `explore on two workers, ${name}`, figure, atLeast: 1.6 }));
}
