import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { startOffbook } from "../../support/processes.ts";
import { CLI, project } from "../../support/project.ts";

test.for(["SIGINT", "SIGTERM"])("%s while a file spins as it loads leaves no worker behind", async (signal) => {
  const { folder } = project({
    "a.scenario.js": `const { writeSync } = require("node:fs");
      writeSync(1, "loading");
      for (const until = Date.now() + 10_000; Date.now() < until; );
      writeSync(1, " and still alive");`,
  });
  const child = spawn(process.execPath, [CLI, "run"], { cwd: folder });
  let output = "";
  child.stdout.on("data", (data) => {
    output += data;
    child.kill(signal);
  });
  // The pipe closes only once the worker, which shares it, has gone too.
  const [code] = await once(child, "close");
  expect({ output, code }).toEqual({ output: "loading", code: signal === "SIGINT" ? 130 : 143 });
});

test.for([
  ["is interrupted", 'spawn("sh", SLEEPERS, { stdio: "inherit" })', "SIGINT"],
  ["is interrupted", 'spawnSync("sh", SLEEPERS, { stdio: "inherit" })', "SIGTERM"],
  ["loses its worker", 'spawn("sh", SLEEPERS, { stdio: "inherit" }); process.kill(process.pid, "SIGKILL")'],
  ["kills a worker that hangs", 'spawn("sh", SLEEPERS, { stdio: "inherit" }); for (;;);'],
])("a command that %s leaves no descendant of %s behind", async ([, work, signal]) => {
  const { folder } = project({
    "a.scenario.js": `import { spawn, spawnSync } from "node:child_process";
      import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
      const SLEEPERS = ["-c", "(sleep 50; echo still alive) & echo started; wait"];
      const work = tool({ description: "", run() { ${work} } });
      export default scenario({
        name: "a", agent: agent({ name: "a", instructions: "", tools: { work } }),
        caller: script(["go"]), model: scriptedModel({ a: [call("work"), "done"] }),
      });`,
  });
  const { child, says, ended } = startOffbook(folder, ["run", ...(signal ? [] : ["--timeout", "1"])]);
  if (signal) await says("started").then(() => child.kill(signal));
  // The pipe closes only once every process that shares it has gone.
  const { code, output } = await ended;
  expect(code).not.toBe(0);
  expect(output).not.toContain("still alive");
});
