/**
 * Times "support-call" on LiveKit through the adapter, against LiveKit's own test kit. Each side is measured warm, in a
 * process of its own, three times in turn.
 */
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { workload } from "./peers/workload.mjs";

const LATENCY_MS = 400;
const AT_ONCE = 20;
const [WARM_UP, CONVERSATIONS, IN_SERIES] = [200, 200, 20];

/** Each gives a function that holds one conversation and checks it. */
const sides = {
  async kit() {
    const { converse } = await import("./livekit/test-kit.mjs");
    return (latencyMs) => converse(workload(), latencyMs);
  },
  voice: () => sides.adapter(true),
  async adapter(voice = false) {
    const { call, run, scenario, script, scriptedModel } = await import("offbook");
    const { livekit } = await import("offbook/livekit");
    const { Support } = await import("./livekit/agents.mjs");
    const { caller, steps } = workload();
    const lines = steps.map(({ text, name, input }) => text ?? call(name, input));
    const taking = (latencyMs) =>
      scenario({
        name: "support-call",
        voice,
        agent: livekit(() => new Support()),
        caller: script(caller),
        model: scriptedModel({ "*": lines }, { latencyMs }),
        expect: {
          stack: ["support", "support > address", "support", "billing"],
          results: { address: { postcode: "LS1 4AB" } },
          says: steps.at(-1).text,
        },
      });
    const scenarios = { 0: taking(0), [LATENCY_MS]: taking(LATENCY_MS) };
    return async (latencyMs) => {
      const { reason, virtualMs } = await run(scenarios[latencyMs]);
      assert.equal(reason, null);
      return { virtualMs };
    };
  },
};

async function measure(side) {
  const converse = await sides[side]();
  const cpuMsEach = async (count) => {
    const before = process.cpuUsage();
    const held = [];
    while (held.length < count) held.push(...(await Promise.all(Array.from({ length: AT_ONCE }, () => converse(0)))));
    await Promise.all(held.map((conversation) => conversation?.closed));
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000 / count;
  };
  await cpuMsEach(WARM_UP);
  const cpuMs = await cpuMsEach(CONVERSATIONS);
  const count = side === "kit" ? 1 : IN_SERIES;
  const startMs = performance.now();
  let last;
  for (let done = 0; done < count; done++) last = await converse(LATENCY_MS);
  return { cpuMs, wallMs: (performance.now() - startMs) / count, virtualMs: last?.virtualMs };
}

if (process.argv[2]) {
  console.log(JSON.stringify(await measure(process.argv[2])));
  process.exit();
}

const apart = (side) => JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), side]));
const rounds = [1, 2, 3].map(() => ({ kit: apart("kit"), adapter: apart("adapter"), voice: apart("voice") }));
const median = (side, figure) => rounds.map((round) => round[side][figure]).toSorted((a, b) => a - b)[1];
const row = (figure, verdict) => {
  const [kit, adapter] = [median("kit", figure), median("adapter", figure)];
  return { "LiveKit's kit": Number(kit.toFixed(1)), Offbook: Number(adapter.toFixed(1)), "": verdict(kit, adapter) };
};
console.log(`Milliseconds for a LiveKit conversation, median of 3, Node ${process.version}`);
console.table({
  [`wall, ${LATENCY_MS} ms model`]: row("wallMs", (kit, adapter) => `${Math.round(kit / adapter)}x faster`),
  "CPU, instant model": row("cpuMs", (kit, adapter) => `${Math.round((adapter / kit - 1) * 100)}% added`),
});
const [callMs, wallMs] = [median("voice", "virtualMs"), median("voice", "wallMs")];
console.log(
  `With voice, a call of ${callMs} ms takes ${wallMs.toFixed(1)} ms: ${Math.round(callMs / wallMs)}x real time`,
);
