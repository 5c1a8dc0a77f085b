/** `offbook run --watch`: a batch for each change, of the scenario files that depend on it. Each batch has new workers. */
import { relative } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { Selection } from "../../engine/store/selection.ts";
import { colourText } from "../../reports/terminal/text.ts";
import { countWithNoun, escapeControlChars, toSingleLine } from "../../reports/text.ts";
import { loadEnvFile } from "../run/config.ts";
import { type SuiteChange, SuiteChangeWatcher } from "../suite/watch/changes.ts";
import { FailingCases } from "../suite/watch/failing-cases.ts";
import { discardPrestartedWorker, prestartWorkerWithPackages } from "../workers/spawn.ts";
import { runAndReport, type SuiteFlags } from "./run-and-report.ts";

export interface WatchedCommand {
  paths: string[];
  flags: SuiteFlags;
  selection: Selection | undefined;
}

const MAX_CHANGED_PATHS_LISTED = 3;

/** `readCommand` reads the command line over the config as it is now. It gives the exit code once a batch is interrupted. */
export function watchAndReport(readCommand: () => WatchedCommand): Promise<number> {
  return new WatchSession(readCommand).run();
}

class WatchSession {
  readonly #readCommand: () => WatchedCommand;
  readonly #changes = new SuiteChangeWatcher();
  readonly #failing = new FailingCases();
  #command: WatchedCommand;
  /** The scenario files that have not been judged since they last changed. */
  #pending = new Set<string>();
  #isFirstBatch = true;
  #spentUsd = 0;

  constructor(readCommand: () => WatchedCommand) {
    this.#readCommand = readCommand;
    this.#command = readCommand();
  }

  async run(): Promise<number> {
    if (process.stdin.isTTY) process.stdin.on("data", () => this.#changes.force());
    this.#changes.force();
    for (let nextChange = this.#nextChange(); ; this.#isFirstBatch = false) {
      const change = await nextChange;
      if (!this.#isFirstBatch) console.log(describeChange(change));
      const interruptedExitCode = await this.#handle(change).catch((error: unknown) => this.#reportError(error));
      if (interruptedExitCode !== undefined) return interruptedExitCode;
      // Its first comparison comes before the message, so that a later save is not taken for the batch's output.
      nextChange = this.#nextChange();
      prestartWorkerWithPackages([...this.#changes.dependencies.packages.values()]);
      console.log(this.#describeState());
    }
  }

  #nextChange(): Promise<SuiteChange> {
    return this.#changes.next(this.#command.paths, this.#command.flags.baseline || undefined);
  }

  async #handle(change: SuiteChange): Promise<number | undefined> {
    let { scenarioFiles } = change;
    const present = new Set(scenarioFiles);
    this.#pending = new Set([...this.#pending, ...change.staleFiles].filter((file) => present.has(file)));
    if (change.isSettingsChange && !this.#isFirstBatch) discardPrestartedWorker();
    loadEnvFile();
    this.#command = this.#readCommand();
    if (change.isSettingsChange) {
      // The config may name other paths.
      scenarioFiles = this.#changes.scan(this.#command.paths);
      this.#pending = new Set(scenarioFiles);
    }
    const isWhole = this.#pending.size === scenarioFiles.length;
    this.#failing.keepOnly(scenarioFiles);
    return isWhole || this.#pending.size > 0 ? this.#runPending(isWhole) : undefined;
  }

  /** Gives an exit code only if the batch is interrupted. */
  async #runPending(isWhole: boolean): Promise<number | undefined> {
    const { paths, flags, selection } = this.#command;
    const { dependencies } = this.#changes;
    const files = [...this.#pending];
    const maxCost = flags.maxCost && Math.max(0, flags.maxCost - this.#spentUsd);
    let plan: readonly PlannedCase[] = [];
    let ran: string[] = [];
    let isInterrupted = false;
    const exitCode = await runAndReport(paths, { ...flags, maxCost }, isWhole ? selection : { ...selection, files }, {
      onFileUse: (use) => dependencies.add(use),
      onStart: (planned) => {
        plan = planned;
        if (!flags.record) dependencies.addTapes(plan);
        if (plan.length > 0) return;
        this.#failing.forget(files, isWhole);
        this.#pending.clear();
        throw new InputError("No scenario that is chosen depends on that.");
      },
      onFinish: ({ tally, gate, live }) => {
        // What the batch has just recorded is no change.
        if (flags.record) dependencies.addTapes(plan);
        this.#spentUsd += live.costUsd;
        isInterrupted = !gate;
        ran = files;
        this.#failing.forget(files, isWhole);
        this.#failing.add(plan, tally, gate?.changes ?? []);
        // A misspelt name belongs to no case, so its files are run again until it is mended.
        if (gate?.exitCode !== 2) this.#pending.clear();
      },
    }).finally(() => dependencies.finishBatch(ran));
    return isInterrupted ? exitCode : undefined;
  }

  /** Only a file that does not load is worth waiting on at the start. Any other mistake is in the command. */
  #reportError(error: unknown): undefined {
    const isInCommand = this.#isFirstBatch && !this.#changes.dependencies.isSuiteLoading;
    if (!(error instanceof InputError) || isInCommand) throw error;
    console.error(escapeControlChars(error.message));
  }

  #describeState(): string {
    const keys = process.stdin.isTTY ? " Enter runs everything, and Ctrl-C stops." : "";
    const unjudged = `${countWithNoun(this.#pending.size, "scenario file")} will run again with the next change`;
    return [
      "",
      ...this.#failing.describe(),
      ...(this.#pending.size > 0 ? [`${colourText("red", "Error")}    ${unjudged}`] : []),
      colourText("dim", `Watching for changes.${keys}`),
    ].join("\n");
  }
}

function describeChange({ paths, outputs }: SuiteChange): string {
  const shown = (path: string): string => toSingleLine(relative(".", path));
  const more = paths.length - MAX_CHANGED_PATHS_LISTED;
  const list = paths.slice(0, MAX_CHANGED_PATHS_LISTED).map(shown).join(", ") + (more > 0 ? `, and ${more} more` : "");
  return [
    paths.length > 0 ? `\n${colourText("bold", "Changed")}  ${list}` : "",
    ...outputs.map(
      (path) =>
        `Note     ${shown(path)} changes during every batch, so from now on only a change between batches counts.`,
    ),
  ].join("\n");
}
