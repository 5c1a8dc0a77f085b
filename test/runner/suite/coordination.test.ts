import { expect, test } from "vitest";
import { lending } from "../../../runner/workers/coordination.ts";
import { LocalCoordinator } from "../../../simulators/live/coordinator.ts";

test("a dead worker's permits come back at once, the one it still waited for too", async () => {
  const owner = new LocalCoordinator();
  const claim = (holder) => ({ provider: "p", concurrency: 1, holder, leaseMs: 3_600_000 });
  const { coordinator, reclaim } = lending(owner);
  await coordinator.acquire(claim("dead"));
  void coordinator.acquire(claim("dead"));
  const next = owner.acquire(claim("alive"));
  reclaim();
  await expect(next).resolves.toBe(3);
});

test("another process can have nothing but a tape written", () => {
  const { coordinator } = lending(new LocalCoordinator());
  expect(() => coordinator.keep("notes.txt", [])).toThrow("notes.txt is not a tape.");
});
