/** Where a run's tape is, and how it is used. */
import { dirname, join } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { DEFAULT_SEED, DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import type { RunKey } from "../../engine/scenario/run-scope.ts";
import { shellQuote } from "../../reports/text.ts";
import type { LiveCallLimits } from "../../simulators/live/permit.ts";
import { TAPE_MODES, type TapeMode } from "../../simulators/tapes/modes.ts";
import { contentHashId } from "../../simulators/tapes/request-hasher.ts";

export interface TapeSettings extends LiveCallLimits {
  /** By default "replay", which never calls a provider. */
  tapes?: TapeMode;
  /** Removes from each run's tape the calls that it did not use. */
  prune?: boolean;
  /** By default `__tapes__`, beside the scenario's file or else in the working directory. */
  tapeDir?: string;
}

export const TAPE_FOLDER = "__tapes__";
const TAPE_MODE_ENV_VAR = "OFFBOOK_TAPES";

/** `file` is the scenario's, if `offbook run` can load it. */
export function locateTape(file: string | null, key: RunKey, tapeDir?: string): { path: string; remedy: string } {
  const { scenario, variant, trial, seed } = key;
  const prefix = variant === DEFAULT_VARIANT ? "" : `${safeFileName(variant)}.`;
  const path = join(
    tapeDir ?? join(dirname(file ?? "."), TAPE_FOLDER),
    safeFileName(scenario),
    `${prefix}${trial}.tape.jsonl`,
  );
  if (file === null)
    return { path, remedy: `To record it: run it with ${TAPE_MODE_ENV_VAR}=record, or give run() { tapes: "record" }` };
  const flags = [
    variant !== DEFAULT_VARIANT && `--variant ${shellQuote(variant)}`,
    trial > 1 && `--trials ${trial}`,
    seed !== DEFAULT_SEED && `--seed ${seed}`,
  ];
  return {
    path,
    remedy: ["To record it: offbook run", shellQuote(file), "--record", ...flags].filter(Boolean).join(" "),
  };
}

/** Safe on every file system. The hash separates names that differ only in what the rest leaves out. */
function safeFileName(name: string): string {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return [words.join("-").slice(0, 60), contentHashId(name).slice(0, 8)].filter(Boolean).join("-");
}

export function parseTapeMode(mode: string, subject: string): TapeMode {
  if (TAPE_MODES.includes(mode as TapeMode)) return mode as TapeMode;
  throw new InputError(`${subject} is "${mode}", but must be one of ${TAPE_MODES.join(", ")}.`);
}

/** A test runner passes no flags on, so there the environment sets the mode. "prune" replays and prunes. */
export function tapeSettingsFromEnvironment(): TapeSettings {
  const mode = process.env[TAPE_MODE_ENV_VAR];
  if (!mode) return {};
  return mode === "prune" ? { prune: true } : { tapes: parseTapeMode(mode, TAPE_MODE_ENV_VAR) };
}
