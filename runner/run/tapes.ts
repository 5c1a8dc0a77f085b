/** Where a run's tape is, and how it is used. */
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { DEFAULT_SEED, DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import type { RunKey } from "../../engine/scenario/run-scope.ts";
import { shellQuote } from "../../reports/text.ts";
import type { LiveCallLimits } from "../../simulators/live/permit.ts";
import { TAPE_EXTENSION, type TapeOrigin } from "../../simulators/tapes/layout.ts";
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
const RENAMED_SCENARIO_ADVICE =
  "\nIf the scenario was renamed, give it its old name as its id, and it keeps its tapes.";

/** The folder that holds all the tapes of the scenario with that id. */
export const scenarioTapeFolder = (file: string | null, id: string, tapeDir?: string): string =>
  join(tapeDir ?? join(dirname(file ?? "."), TAPE_FOLDER), safeFileName(id));

/** What comes before the trial's number in the names of that variant's tapes. */
export const variantTapePrefix = (variant: string): string =>
  variant === DEFAULT_VARIANT ? "" : `${safeFileName(variant)}.`;

export const variantPrefixOfTape = (tape: string): string => basename(tape).replace(/\d+\.tape$/, "");

/** `file` is the scenario's, if `offbook run` can load it. `key` names the scenario by its id. */
export function locateTape(
  file: string | null,
  key: RunKey,
  tapeDir?: string,
): { path: string; remedy: string; origin: TapeOrigin } {
  const { scenario, variant, trial, seed } = key;
  const folder = scenarioTapeFolder(file, scenario, tapeDir);
  // `offbook run` knows the whole suite, and so names the likely old folder itself.
  const mayBeRenamed = file === null && !existsSync(folder) && existsSync(dirname(folder));
  return {
    path: join(folder, `${variantTapePrefix(variant)}${trial}${TAPE_EXTENSION}`),
    remedy: describeHowToRecord(file, key) + (mayBeRenamed ? RENAMED_SCENARIO_ADVICE : ""),
    origin: {
      scenario,
      file: file === null ? undefined : basename(file),
      seed: seed === DEFAULT_SEED ? undefined : seed,
    },
  };
}

function describeHowToRecord(file: string | null, { variant, trial, seed }: RunKey): string {
  if (file === null) return `To record it: run it with ${TAPE_MODE_ENV_VAR}=record, or give run() { tapes: "record" }`;
  const flags = [
    variant !== DEFAULT_VARIANT && `--variant ${shellQuote(variant)}`,
    trial > 1 && `--trials ${trial}`,
    seed !== DEFAULT_SEED && `--seed ${seed}`,
  ];
  return ["To record it: offbook run", shellQuote(file), "--record", ...flags].filter(Boolean).join(" ");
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
