import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { provider, tapesIn } from "../../support/live.ts";
import { eventually, startOffbook } from "../../support/processes.ts";
import { project } from "../../support/project.ts";
import { stored } from "./suite.ts";

test("an interrupted recording resumes, runs on different tapes are never joined, and no floor excuses a lost tape", async () => {
  let hangs = true;
  // Each run makes two calls. The last trials' second calls get no answer, so their tapes are left half-written.
  const answer = ({ messages }, index) => (hangs && index >= 12 && messages.length > 2 ? new Promise(() => {}) : "Yes");
  const { baseURL, requests } = await provider(answer);
  const { offbook, folder, query } = project({
    "a.scenario.ts": `
      import { agent, liveModel, scenario, script } from "offbook";
      export default scenario({
        name: "asks twice", trials: 8, minPassRate: 0.5, agent: agent({ name: "desk", instructions: "Help." }),
        caller: script(["Hello?", "Sure?"]), model: liveModel({ baseURL: "${baseURL}", model: "stand-in" }),
      });`,
  });
  const { child, ended } = startOffbook(folder, ["run", "--record"]);
  await eventually(() => requests.length === 16 && stored(query) > 0);
  child.kill("SIGINT");
  expect((await ended).code).toBe(130);
  expect(stored(query)).toBeLessThan(8);
  hangs = false;
  const run = (...args) => offbook(["run", "--in-process", ...args]);
  expect(await run("--record", "--resume")).toMatchObject({ code: 0, stdout: expect.stringContaining("8 of 8") });
  expect(await run("--live", "--resume")).toMatchObject({ code: 2, stderr: expect.stringContaining("no batch") });

  const changed = { code: 2, stderr: expect.stringMatching(/the tape .*\.tape has changed/) };
  await run("--shard", "1/2", "--db", "1.db");
  rmSync(tapesIn(folder).find((path) => path.includes("/1.tape/")));
  expect((await run("--shard", "2/2", "--db", "2.db")).code).toBe(0);
  expect(await offbook(["merge", "--db", "all.db", "1.db", "2.db"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("same code, trials, seed and tapes"),
  });
  expect(await run("--resume")).toMatchObject(changed);
  expect(await run()).toMatchObject({ code: 1, stdout: expect.stringContaining("7 of 8 passed, but 1 broke") });
  await run("--record", "--db", "other.db");
  expect(await run("--resume")).toMatchObject(changed);
});
