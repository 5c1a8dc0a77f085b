import { expect, test } from "vitest";
import { coordinatorRpcMethods } from "../../../runner/workers/coordination.ts";
import { LocalCoordinator } from "../../../simulators/live/coordinator.ts";

test("a dead worker's permits come back at once, and its waiting requests are refused", async () => {
  const coordinator = coordinatorRpcMethods(new LocalCoordinator());
  const acquire = (holder) => coordinator.acquire({ provider: "p", concurrency: 1, holder, leaseMs: 3_600_000 });
  await acquire("dead");
  const waiting = Promise.allSettled([acquire("dead"), acquire("alive")]);
  await coordinator.evict("dead");
  expect((await waiting).map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
});

test("another process can have nothing but a tape written", () => {
  expect(() => coordinatorRpcMethods(new LocalCoordinator()).keep("notes.txt", [])).toThrow("notes.txt is not a tape.");
});
