/** A test file may need Vitest's mocks, aliases and setup, so only Vitest can run it again. */

import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { escapeRegExp } from "../../engine/input/escape-regexp.ts";
import type { RunKey } from "../../engine/scenario/run-scope.ts";
import type { RunRecord } from "../../engine/store/record.ts";

const REPLAY_ENV_VAR = "OFFBOOK_REPLAY";

interface ReplayRequest {
  key: RunKey;
  /** Where the test is to write the run. */
  out: string;
}

/** The one run that this Vitest was started for, if `offbook replay` started it. */
export function replayRequestFromEnv(): ReplayRequest | undefined {
  return process.env[REPLAY_ENV_VAR] ? JSON.parse(process.env[REPLAY_ENV_VAR]) : undefined;
}

export function replayInVitest(run: RunKey, file: string, directory: string, timeZone: string): RunRecord {
  const { scenario, variant, trial, seed } = run;
  const folder = mkdtempSync(join(tmpdir(), "offbook-"));
  try {
    const replay: ReplayRequest = { key: { scenario, variant, trial, seed }, out: join(folder, "run.json") };
    const pattern = `--testNamePattern=${escapeRegExp(scenario)}`;
    const env = { ...process.env, TZ: timeZone, OFFBOOK_TAPES: "", [REPLAY_ENV_VAR]: JSON.stringify(replay) };
    const args = [findVitestScript(directory), "run", join(directory, file), pattern];
    const { stderr } = spawnSync(process.execPath, args, { cwd: directory, env, stdio: ["ignore", "ignore", "pipe"] });
    if (existsSync(replay.out)) return JSON.parse(readFileSync(replay.out, "utf8"));
    throw new InputError(
      `Vitest did not run "${scenario}" with the variant ${variant} from ${file}.\n${stderr}`.trim(),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function findVitestScript(directory: string): string {
  try {
    return join(dirname(createRequire(join(directory, "package.json")).resolve("vitest/package.json")), "vitest.mjs");
  } catch {
    throw new InputError(`This run came from a Vitest test, and Vitest is not installed in ${directory}.`);
  }
}
