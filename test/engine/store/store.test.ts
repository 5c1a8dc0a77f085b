import { readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "offbook";
import { expect, test } from "vitest";
import { recordOf } from "../../../engine/store/record.ts";
import { Store } from "../../../engine/store/store.ts";
import movingHouse from "../../support/moving-house.scenario.ts";
import { project, ROOT } from "../../support/project.ts";

const MOVING_HOUSE = join(ROOT, "test/support/moving-house.scenario.ts");

test("SQL shows every transition with its cause, and the messages, turns and calls", async () => {
  const { offbook, query } = project();
  expect((await offbook(["run", "--in-process", MOVING_HOUSE])).code).toBe(0);
  const rows = (sql) => query(sql).map(Object.values);
  expect(rows("SELECT id, batch, variant, trial, seed, verdict, reason, virtual_ms FROM runs")).toEqual([
    [1, 1, "default", 1, 1, "pass", null, 2800],
  ]);
  expect(rows("SELECT at_ms, session, kind, from_agent, to_agent, stack, cause FROM transitions ORDER BY seq")).toEqual(
    [
      [0, 0, "start", null, "support", "support", "call began"],
      [400, 0, "delegate", "support", "address", "support > address", "tool change_address"],
      [1600, 0, "return", "address", "support", "support", "tool save_address"],
      [2400, 0, "handoff", "support", "billing", "billing", "tool transfer_to_billing"],
      [2800, 0, "end", "billing", null, "", "hang-up"],
    ],
  );
  expect(rows("SELECT at_ms, role, agent, text FROM messages WHERE run_id = 1 ORDER BY seq LIMIT 3")).toEqual([
    [0, "user", "support", "I have moved"],
    [800, "assistant", "address", "What is the new address?"],
    [800, "user", "address", "12 Mill Lane, LS1 4AB"],
  ]);
  expect(rows("SELECT turn, latency_ms FROM turns")).toEqual([
    [1, 800],
    [2, 400],
    [3, 800],
    [4, 800],
  ]);
  const address = '{"line1":"12 Mill Lane","postcode":"LS1 4AB"}';
  expect(rows("SELECT agent, name, input, output, error FROM tool_calls ORDER BY seq LIMIT 2")).toEqual([
    ["support", "change_address", "{}", address, null],
    ["address", "save_address", address, null, null],
  ]);
  expect(
    rows("SELECT count(*), sum(input_tokens), sum(cached_tokens), sum(output_tokens), sum(cost_usd) FROM model_calls"),
  ).toEqual([[7, null, null, null, null]]);
});

test("runs are stored whole or not at all", async () => {
  const { folder, query } = project();
  const store = new Store(join(folder, "runs.db"), { create: true });
  const record = recordOf(await run(movingHouse), null);
  expect(() =>
    store.add(store.beginBatch({ paths: [], seed: 1 }), [record, { ...record, trial: 2, verdict: null }]),
  ).toThrow(/NOT NULL/);
  store[Symbol.dispose]();
  expect(query("SELECT * FROM runs", "runs.db")).toEqual([]);
});

test("a file that is not an Offbook database is refused and left as it was", async () => {
  const { offbook, folder } = project({
    "notes.db": "Some notes that are long enough to look like a header.\n".repeat(9),
  });
  const before = readFileSync(join(folder, "notes.db"));
  const result = await offbook(["run", "--in-process", MOVING_HOUSE, "--db", "notes.db"]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/notes\.db.*not a.* database/) });
  expect(readFileSync(join(folder, "notes.db"))).toEqual(before);
});
