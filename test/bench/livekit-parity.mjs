/**
 * Holds each of the timed LiveKit calls on the virtual clock, and then all at once on the wall clock. It fails unless
 * their events are the same and each turn's latency is within 50 ms. Run it on an idle machine.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { run, script, session } from "offbook";
import { setupOf, TIMED_CALLS } from "./livekit/timed-calls.mjs";
import { printTable } from "./timing.mjs";

const TOLERANCE_MS = 50;
/** The calls start apart, so that they do not wait for each other at the same moments. */
const STAGGER_MS = 137;
const TIME_FIELDS = new Set(["atMs", "durationMs", "firstTokenMs", "parts"]);

async function holdOnWallClock(call) {
  const live = session(setupOf(call));
  const startMs = performance.now();
  await Promise.all(
    call.steps.map(async ({ say, noiseMs, atMs }) => {
      await sleep(atMs - (performance.now() - startMs));
      await (say ? live.send(say) : live.makeSound({ noiseMs }));
    }),
  );
  return live.hangUp();
}

const describe = (event) => JSON.stringify(event, (key, value) => (TIME_FIELDS.has(key) ? undefined : value));
const largest = (values) => Math.max(0, ...values.map(Math.abs));

const calls = Object.entries(TIMED_CALLS);
const virtual = [];
for (const [name, call] of calls) virtual.push(await run({ name, ...setupOf(call), caller: script(call.steps) }));
const wall = await Promise.all(calls.map(([, call], at) => sleep(at * STAGGER_MS).then(() => holdOnWallClock(call))));

const rows = calls.map(([name], at) => {
  const [expected, received] = [virtual[at], wall[at]].map(({ events }) => events.map(describe));
  const differsAt = [...expected, undefined].findIndex((event, seq) => event !== received[seq]);
  if (differsAt >= 0) console.error(`${name}\n  virtual ${expected[differsAt]}\n  wall    ${received[differsAt]}`);
  const gapMs = largest(virtual[at].turns.map((turn, index) => turn.latencyMs - wall[at].turns[index]?.latencyMs));
  if (differsAt >= 0 || !(gapMs <= TOLERANCE_MS)) process.exitCode = 1;
  return [name.slice(0, 45), expected.length, differsAt < 0 ? "same" : "DIFFER", gapMs];
});
printTable("Events, whether the wall clock gives the same, and the largest gap in latency (ms)", rows);
