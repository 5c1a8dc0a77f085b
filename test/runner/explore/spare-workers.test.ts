import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

const SEATS = `
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
const reserve_seat = tool({ description: "", run: async (_, { state, signal }) => {
  appendFileSync("pids", process.pid + "\\n");
  // Holds the search back until every worker has started.
  if (new Set(readFileSync("pids", "utf8").trim().split("\\n")).size < process.env.WORKERS)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  state.held++;
  await sleep(240, undefined, { signal });
  state.held--;
} });
const print_ticket = tool({ description: "", run: (_, { history }) => {
  if (history.some(({ text }) => text === "Sorry, one moment.")) execFileSync("touch", ["printed"]);
} });
export default scenario({
  name: "books",
  agent: agent({ name: "desk", instructions: "", tools: { reserve_seat, print_ticket } }),
  state: () => ({ held: 0 }),
  caller: script(["A seat", "Thanks"]),
  model: scriptedModel({ desk: [call("reserve_seat"), "Done.", "Bye."] }, { latencyMs: { minMs: 100, maxMs: 900 } }),
  always: ({ state }) => state.held === 0,
});`;

test("two workers share one scenario's runs, give the result that one gives, and have no side effect", async () => {
  const { offbook, folder } = project({ "seats.scenario.ts": SEATS });
  const exploreWith = async (workers) => {
    const args = ["explore", "--runs", "800", "--json", "--workers", workers];
    const { stdout } = await offbook(args, { WORKERS: workers });
    const pids = readFileSync(join(folder, "pids"), "utf8").trim().split("\n");
    for (const name of ["pids", ".offbook"]) rmSync(join(folder, name), { recursive: true });
    return { result: JSON.parse(stdout), callsInSearch: pids.filter((pid) => pid === pids[0]).length };
  };
  const [one, two] = [await exploreWith("1"), await exploreWith("2")];
  expect(one.result.findings).toHaveLength(1);
  expect(JSON.stringify(one.result.scenarios)).toContain("touch");
  expect(two.result).toEqual(one.result);
  expect(two.callsInSearch).toBeLessThan(one.callsInSearch);
  expect(existsSync(join(folder, "printed"))).toBe(false);
});
