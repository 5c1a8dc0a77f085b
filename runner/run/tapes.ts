/** Gives a run its tape. */
import { dirname, join } from "node:path";
import type { Model, Responder } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { InputError } from "../../engine/input/errors.ts";
import { DEFAULT_SEED, DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import type { RunKey } from "../../engine/scenario/environment.ts";
import type { Failure } from "../../engine/scoring/failure.ts";
import { shellWord } from "../../reports/text.ts";
import type { Limits } from "../../simulators/live/call.ts";
import type { Coordinator } from "../../simulators/live/coordinator.ts";
import { isLive } from "../../simulators/live/live-model.ts";
import { TAPE_MODES, type TapeMode, TapePlayer } from "../../simulators/tapes/player.ts";
import { idOf } from "../../simulators/tapes/request-hasher.ts";

export interface TapeSettings extends Limits {
  /** By default "replay", which never calls a provider. */
  tapes?: TapeMode;
  /** Removes from each run's tape the calls that it did not use. */
  prune?: boolean;
  /** By default `__tapes__`, beside the scenario's file or else in the working directory. */
  tapeDir?: string;
}

export const TAPE_FOLDER = "__tapes__";
const MODE_VARIABLE = "OFFBOOK_TAPES";
/** After any other failure the run may have stopped short of calls that are still wanted. */
const RAN_TO_ITS_END: readonly Failure["kind"][] = ["expectation", "check", "always"];

export class Taping {
  readonly #file: string | null;
  readonly #key: RunKey;
  readonly #settings: TapeSettings;
  readonly #coordinator: Coordinator;
  #deck: TapePlayer | undefined;

  constructor({ file, key }: { file: string | null; key: RunKey }, settings: TapeSettings, coordinator: Coordinator) {
    this.#file = file;
    this.#key = key;
    this.#settings = settings;
    this.#coordinator = coordinator;
  }

  readonly openModel = (model: Model, scope: Scope): Responder => {
    if (!isLive(model)) return model.open(scope);
    const { tapes = "replay", concurrency, maxCostUsd } = this.#settings;
    this.#deck ??= new TapePlayer({
      mode: checkMode(tapes, "tapes"),
      path: this.#path,
      remedy: this.#remedy,
      coordinator: this.#coordinator,
      limits: { concurrency, maxCostUsd },
    });
    return this.#deck.open(model.liveSource, scope);
  };

  /** Call it when the run is over. */
  finish(failures: readonly Failure[]): Promise<void> | undefined {
    const { tapes, prune } = this.#settings;
    if (!(prune || tapes === "rerecord") || tapes === "live" || !this.#deck) return undefined;
    if (!failures.every(({ kind }) => RAN_TO_ITS_END.includes(kind))) return undefined;
    return this.#coordinator.prune(this.#path, [...this.#deck.used]);
  }

  get #path(): string {
    const { scenario, variant, trial } = this.#key;
    const folder = this.#settings.tapeDir ?? join(dirname(this.#file ?? "."), TAPE_FOLDER);
    const prefix = variant === DEFAULT_VARIANT ? "" : `${fileNameOf(variant)}.`;
    return join(folder, fileNameOf(scenario), `${prefix}${trial}.tape.jsonl`);
  }

  get #remedy(): string {
    if (this.#file === null) return `run it with ${MODE_VARIABLE}=record, or give run() { tapes: "record" }`;
    const { variant, trial, seed } = this.#key;
    const flags = [
      variant !== DEFAULT_VARIANT && `--variant ${shellWord(variant)}`,
      trial > 1 && `--trials ${trial}`,
      seed !== DEFAULT_SEED && `--seed ${seed}`,
    ];
    return ["offbook run", shellWord(this.#file), "--record", ...flags].filter(Boolean).join(" ");
  }
}

/** Safe on every file system. The hash parts names that differ only in what the rest leaves out. */
function fileNameOf(name: string): string {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return [words.join("-").slice(0, 60), idOf(name).slice(0, 8)].filter(Boolean).join("-");
}

function checkMode(mode: string, subject: string): TapeMode {
  if (TAPE_MODES.includes(mode as TapeMode)) return mode as TapeMode;
  throw new InputError(`${subject} is "${mode}", but must be one of ${TAPE_MODES.join(", ")}.`);
}

/** A test runner passes no flags on, so there the environment sets the mode. "prune" replays and prunes. */
export function tapeSettingsFromEnvironment(): TapeSettings {
  const mode = process.env[MODE_VARIABLE];
  if (!mode) return {};
  return mode === "prune" ? { prune: true } : { tapes: checkMode(mode, MODE_VARIABLE) };
}
