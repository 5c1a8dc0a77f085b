#!/usr/bin/env node
/** The start of `offbook`. It imports little, so that a worker can be booting while the rest loads. */
import { blankSecretsInOutput } from "../../engine/input/blank-output.ts";
import { InputError } from "../../engine/input/errors.ts";
import { escapeControlChars } from "../../reports/text.ts";
import { loadEnvFile } from "../run/config.ts";
import { prestartWorker } from "../workers/spawn.ts";

const USAGE_EXIT_CODE = 2;
const [name = "", ...words] = process.argv.slice(2);

// A closed pipe, as with `head`, is not an error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

// JSON and reports are made from blanked runs, and a secret of digits could break one of their numbers.
blankSecretsInOutput(
  name === "report" || words.includes("--json") ? [process.stderr] : [process.stdout, process.stderr],
);

// With --in-process, users' code can call process.exit(), which must not pass for the command's own 0.
let finalExitCode: typeof process.exitCode | null = null;
process.on("exit", (code) => {
  if (finalExitCode !== null) process.exitCode = finalExitCode;
  else if (code === 0) {
    console.error(
      "process.exit(0) was called before the command had finished. Without --in-process, the run that calls it is named.",
    );
    process.exitCode = 1;
  }
});

try {
  loadEnvFile();
  // Dates that tools format must read the same on every machine.
  process.env.TZ = "UTC";
  if (["run", "regrade", "replay", "explore"].includes(name) && !words.includes("--in-process"))
    prestartWorker(words.includes("--json"));
  const { runProgram } = await import("./program.ts");
  if (!(await runProgram(name))) process.exitCode = USAGE_EXIT_CODE;
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(escapeControlChars(error.message));
  process.exitCode = USAGE_EXIT_CODE;
}
finalExitCode = process.exitCode ?? 0;
// Users' code may have left a connection pool or a server open, which must not hang a CI job.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));
