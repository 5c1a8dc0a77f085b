#!/usr/bin/env node
/** The start of `offbook`. It imports little, so that a worker can be booting while the rest loads. */
import { blankOutput } from "../../engine/input/blank-output.ts";
import { InputError } from "../../engine/input/errors.ts";
import { printable } from "../../reports/text.ts";
import { loadEnvironment } from "../suite/config.ts";
import { spawnSpare } from "../workers/spawn.ts";

const USAGE_EXIT_CODE = 2;
const [name = "", ...words] = process.argv.slice(2);

// A closed pipe, as with `head`, is not an error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

// JSON and reports are made from blanked runs, and a secret of digits could break one of their numbers.
blankOutput(name === "report" || words.includes("--json") ? [process.stderr] : [process.stdout, process.stderr]);

try {
  loadEnvironment();
  // Dates that tools format must read the same on every machine.
  process.env.TZ = "UTC";
  if (["run", "replay", "explore"].includes(name) && !words.includes("--in-process"))
    spawnSpare(words.includes("--json"));
  const { runProgram } = await import("./program.ts");
  if (!(await runProgram(name))) process.exitCode = USAGE_EXIT_CODE;
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(printable(error.message));
  process.exitCode = USAGE_EXIT_CODE;
}
// Users' code may have left a connection pool or a server open, which must not hang a CI job.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));
