import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { setInterval as every } from "node:timers/promises";
import { promisify } from "node:util";
import { run } from "offbook";
import { Temporal as TemporalPolyfill } from "temporal-polyfill";
import { expect, test } from "vitest";
import { callingTool, sleep } from "../../support/conversation.ts";

// Not every build of Node 26 has Temporal. The polyfill reads `Date.now`, so it is bound to the clock outside any run.
if (!globalThis.Temporal) {
  globalThis.Temporal = TemporalPolyfill;
  for (const name of Object.getOwnPropertyNames(Temporal.Now)) {
    Temporal.Now[name] = AsyncLocalStorage.bind(Temporal.Now[name]);
  }
}

const outputOf = async (work, options?) => {
  const result = await run(callingTool(work), options);
  expect(result.reason).toBeNull();
  return result.toolCalls[0].error ?? result.toolCalls[0].output;
};

test("every clock agrees that an hour has passed", async () => {
  const output = await outputOf(async () => {
    const before = [Date.now(), performance.now(), process.hrtime(), process.hrtime.bigint()];
    await sleep(3_600_000);
    const elapsed = [Date.now() - before[0], performance.now() - before[1], process.hrtime(before[2])];
    return [...elapsed, process.hrtime.bigint() - before[3], new Date().toISOString(), new Date(0).getTime()];
  });
  expect(output).toEqual([3_600_000, 3_600_000, [3600, 0], "3600000000000", "2025-01-06T10:00:00.000Z", 0]);
});

test("so does Temporal, in any time zone, and only inside the run", async () => {
  const { Now } = Temporal;
  const read = () => [
    Now.instant(),
    Now.zonedDateTimeISO("Asia/Tokyo"),
    Now.plainDateTimeISO("UTC"),
    Now.plainDateISO("Pacific/Pago_Pago"),
    Now.plainTimeISO("UTC"),
    Now.zonedDateTimeISO().epochMilliseconds - Date.now(),
  ];
  expect(await outputOf(() => sleep(3_600_000).then(() => read().map(String)))).toEqual([
    "2025-01-06T10:00:00Z",
    "2025-01-06T19:00:00+09:00[Asia/Tokyo]",
    "2025-01-06T10:00:00",
    "2025-01-05",
    "10:00:00",
    "0",
  ]);
  expect(Math.abs(read().at(-1))).toBeLessThan(60_000);
});

test("timers behave as Node's own do", async () => {
  const program = async () => {
    const log = [];
    clearImmediate(setImmediate(() => log.push("cleared immediate")));
    setImmediate(() => log.push("immediate"));
    process.nextTick(() => log.push("tick"));
    await promisify(setImmediate)();
    setTimeout((word) => log.push(word), 60, "late");
    setTimeout(() => Promise.resolve().then(() => log.push("promise of the first")), 30);
    setTimeout(() => log.push("second"), 30);
    clearTimeout(setTimeout(() => log.push("cleared"), 1));
    clearTimeout(Number(setTimeout(() => log.push("cleared by number"), 1)));
    await promisify(setTimeout)(90);
    let ticks = 0;
    await new Promise((resolve) => {
      const interval = setInterval(() => ++ticks === 3 && resolve(clearInterval(interval)), 2);
    });
    for await (const _ of every(2)) if (++ticks === 5) break;
    const signal = AbortSignal.timeout(5);
    await sleep(1000, null, { signal }).catch((error) => log.push(error.name, error.code, signal.reason.name));
    return [...log, ticks, new Date() instanceof Date, new Date().constructor === Date, typeof Date()];
  };
  expect(await outputOf(program)).toEqual(await program());
});

test("a timer keeps the async context in which it was set", async () => {
  const storage = new AsyncLocalStorage();
  const read = (value) =>
    storage.run(value, () => new Promise((resolve) => setTimeout(() => resolve(storage.getStore()), 5)));
  expect(await outputOf(() => Promise.all([read("a"), read("b")]))).toEqual(["a", "b"]);
});

test("runs in flight together keep their own time, and the process keeps the real one", async () => {
  const realBefore = Date.now();
  const waits = Array.from({ length: 50 }, (_, index) => (index + 1) * 86_400_000 * 0.25);
  const outputs = await Promise.all(waits.map((waitMs) => outputOf(() => sleep(waitMs).then(() => performance.now()))));
  expect(outputs).toEqual(waits);
  expect(Date.now()).toBeGreaterThanOrEqual(realBefore);
  expect(Math.random()).not.toBe(Math.random());
});

test("randomness follows the seed and the trial, and one consumer does not move another", async () => {
  const draw = () => [Math.random(), randomUUID(), crypto.randomUUID()];
  const first = await outputOf(draw);
  expect(first[1]).toMatch(/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  expect(await outputOf(draw)).toEqual(first);
  expect(await outputOf(draw, { seed: 2 })).not.toEqual(first);
  expect(await outputOf(draw, { trial: 2 })).not.toEqual(first);
  expect(await outputOf(() => [Math.random(), Math.random(), randomUUID()].at(-1))).toBe(first[1]);
});

test("a tool that awaits a promise nobody resolves ends its run with a diagnosis, and the others go on", async () => {
  const [stuck, fine] = await Promise.all([
    run(callingTool(() => new Promise(() => {}))),
    run(callingTool(() => sleep(10))),
  ]);
  expect(stuck.verdict).toBe("fail");
  expect(stuck.reason).toMatch(/stuck.*The stack is a\. a waits for its tool work\..*ctx\.io/);
  expect(fine.verdict).toBe("pass");
});

test("so does one whose timers tick for ever", async () => {
  const result = await run(callingTool(() => new Promise(() => setInterval(() => {}, 10))));
  expect(result.reason).toMatch(/timers keep firing.*a waits for its tool work/);
});

test("an unhandled rejection or an uncaught exception fails only its own run", async () => {
  const explode = () => {
    throw new Error("late boom");
  };
  const [rejected, thrown, inMicrotask, fine] = await Promise.all([
    run(callingTool(() => void Promise.reject(new Error("boom")))),
    run(callingTool(() => setTimeout(explode, 5) && sleep(10))),
    run(callingTool(() => queueMicrotask(explode))),
    run(callingTool(() => sleep(10))),
  ]);
  expect(rejected.reason).toMatch(/rejected and nothing handled it: boom/);
  expect(thrown.reason).toMatch(/not caught: late boom/);
  expect(inMicrotask.reason).toMatch(/not caught: late boom/);
  expect([rejected.verdict, thrown.verdict, fine.verdict]).toEqual(["fail", "fail", "pass"]);
});

test("date formats, the time origin and the uptime follow the run's clock, and only inside it", async () => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC" });
  const read = () => [
    format.format(),
    format.formatToParts().at(-1).value,
    format.format(0),
    performance.timeOrigin + performance.now() - Date.now(),
    process.uptime(),
  ];
  const result = await run(callingTool(() => sleep(86_400_000).then(read), { startDate: "2001-02-03" }));
  expect(result.toolCalls[0].output).toEqual(["04/02/2001", "2001", "01/01/1970", 0, 86_400]);
  expect(read()[0]).toBe(format.format(new Date()));
  expect(Math.abs(read()[3])).toBeLessThan(60_000);
});
