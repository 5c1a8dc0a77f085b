import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { eventually, startOffbook } from "../../support/processes.ts";
import { project } from "../../support/project.ts";
import { startRedis } from "../../support/redis.ts";
import { digests, SLOWLY, stored, suite } from "./suite.ts";

const RUN = ["run", "--trials", "300"];

test("two queue workers, one of them killed midway, give the digests of a local batch", async (context) => {
  const { url } = await startRedis(context);
  const { offbook, query, folder } = project(suite(SLOWLY));
  const workers = [1, 2].map(() =>
    startOffbook(project(suite(SLOWLY)).folder, ["worker", "--queue", url, "--workers", "1", "--once"]),
  );
  const dispatcher = startOffbook(folder, [...RUN, "--queue", url]);
  await Promise.all(workers.map((worker) => worker.says("Joined")));
  await eventually(() => stored(query) > 100);
  workers[0].child.kill("SIGKILL");
  expect(stored(query)).toBeLessThan(900);
  expect(await dispatcher.ended).toMatchObject({ code: 0, output: expect.stringContaining("900 of 900 passed") });
  expect((await workers[1].ended).code).toBe(0);

  await offbook([...RUN, "--db", "local.db"]);
  expect(digests(query)).toEqual(digests(query, "local.db"));
  const redis = new Redis(url);
  expect(await redis.keys("*").finally(() => redis.disconnect())).toEqual([]);
});

test("a worker whose suite differs is refused, and one that matches does the runs", async (context) => {
  const { url } = await startRedis(context);
  const { folder } = project(suite());
  const dispatcher = startOffbook(folder, ["run", "--queue", url]);
  const stale = project({ ...suite(), "desk.mjs": 'export const instructions = "Hinder.";' });
  expect(await stale.offbook(["worker", "--queue", url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("suite differs"),
  });
  await dispatcher.says("was refused");
  startOffbook(folder, ["worker", "--queue", url]);
  expect(await dispatcher.ended).toMatchObject({ code: 0, output: expect.stringContaining("3 of 3 passed") });
});

test("a Redis that is down is named, and its password is not", async (context) => {
  const { url, server } = await startRedis(context);
  server.child.kill("SIGKILL");
  await server.ended;
  const result = await project(suite()).offbook(["run", "--queue", url.replace("//", "//:hunter2@")]);
  expect(result).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^Cannot use Redis at 127\.0\.0\.1:\d+: .*ECONNREFUSED/),
  });
  expect(result.stderr).not.toContain("hunter2");
});
