import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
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
