import { adapterOf } from "../../engine/agents/runtime.ts";
import { hasCapability } from "../../engine/host/adapter.ts";
import type { Model } from "../../engine/host/scope.ts";
import { InputError } from "../../engine/input/errors.ts";
import { scenarioIdOf } from "../../engine/scenario/lineage.ts";
import { unconfirmedNames } from "../../engine/scenario/names.ts";
import { reusedRunOf } from "../../engine/scenario/reused-run.ts";
import { requireCaller, type Scenario, variantNames, withVariant } from "../../engine/scenario/scenario.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { BatchOptions } from "../../engine/store/store.ts";
import { caseKey, caseName } from "../../reports/statistics/tally.ts";
import type { JobModules, RunJob } from "./execute.ts";
import { listNames, selectScenarios } from "./select.ts";

export interface SuiteEntry {
  scenario: Scenario;
  /** Relative to the working directory. */
  file: string;
  modulesOf?(variant: string): JobModules;
}

/** One scenario under one variant, and how many trials it gets. */
export interface LoadedCase {
  /** With the variant's overrides in place. */
  scenario: Scenario;
  /** Without them. */
  base: Scenario;
  row: PlannedCase;
  modules: JobModules | undefined;
  /** Replaces the batch's, for a case that failed under this one. */
  seed?: number;
}

export function planBatch(
  suite: readonly SuiteEntry[],
  options: Pick<BatchOptions, "trials" | "variants" | "selection">,
): LoadedCase[] {
  refuseSharedIds(suite);
  const known = new Set(suite.flatMap(({ scenario }) => variantNames(scenario)));
  const unknown = options.variants?.find((name) => !known.has(name));
  if (unknown !== undefined) {
    throw new InputError(`No scenario has a variant ${unknown}. There are: ${[...known].join(", ")}.`);
  }
  const { selection } = options;
  const selected = new Set(
    selectScenarios(
      suite.map(({ scenario }) => scenario),
      selection,
    ),
  );
  const files = selection?.files && new Set(selection.files);
  const failed = selection?.failed && new Map(selection.failed.map((each) => [caseKey(each), each]));
  const plan = suite.flatMap(({ scenario: base, file, modulesOf }) =>
    (selected.has(base) && (files?.has(file) ?? true) ? variantNames(base) : [])
      .filter((variant) => options.variants?.includes(variant) ?? true)
      .filter((variant) => failed?.has(caseKey({ scenario: base.name, variant })) ?? true)
      .map((variant) => {
        const scenario = withVariant(base, variant);
        requireCaller(scenario, file);
        // Playing a recording twice would count one sample as two.
        const { samples, scripted } = scenario.model ?? {};
        const failure = failed?.get(caseKey({ scenario: base.name, variant }));
        const wanted = failure?.trials ?? options.trials ?? base.trials ?? samples ?? 1;
        const trials = Math.min(wanted, samples ?? Number.POSITIVE_INFINITY);
        const overrides = Object.keys(base.variants?.[variant] ?? {});
        const byAgent = { ...scenario.instructions, ...base.variants?.[variant]?.models };
        const instructed = Object.keys(byAgent).length > 0 ? Object.keys(byAgent) : undefined;
        const adapter = adapterOf(scenario);
        const remote = hasCapability(adapter, "replacesModel") ? adapter.startsServer : (true as const);
        const facts = {
          remote,
          fixedModel: scripted !== undefined && Object.values(scenario.models ?? {}).every(isNameOrScriptedModel),
          overrides,
          instructed,
          minPassRate: base.minPassRate,
          unconfirmedNames: unconfirmedNames(scenario, base),
          id: base.id,
          basedOn: base.basedOn,
        };
        return {
          scenario,
          base,
          row: { scenario: base.name, variant, file, trials, facts },
          modules: modulesOf?.(variant),
          seed: failure?.seed,
        };
      }),
  );
  if (plan.length > 0 || files) return plan;
  throw new InputError(
    failed
      ? `No case that is failing is among those chosen. If it was removed or renamed, run without --failed. These are failing:\n${listNames([...failed.values()].map(caseName))}`
      : `No scenario that was chosen has the variant ${options.variants?.join(" or ")}. They have: ${[...new Set([...selected].flatMap(variantNames))].join(", ")}.`,
  );
}

/** A scenario of the loaded suite, with the tapes that it may play. */
export interface ScenarioTapeUse {
  name: string;
  file: string;
  /** The scenario file that those tapes are beside. */
  tapeFile: string;
  id: string;
  variants: string[];
  /** Those of the scenario itself, which differ if it plays another's tape. */
  ownVariants: string[];
}

export function scenarioTapeUseOf({ scenario, file }: SuiteEntry): ScenarioTapeUse {
  const reused = reusedRunOf(scenario);
  const variants = reused?.variant === undefined ? variantNames(scenario) : [reused.variant];
  return {
    name: scenario.name,
    file,
    tapeFile: reused?.file ?? file,
    id: scenarioIdOf(scenario),
    variants,
    ownVariants: variantNames(scenario),
  };
}

function refuseSharedIds(suite: readonly SuiteEntry[]): void {
  const namesById = new Map<string, string>();
  for (const { scenario } of suite) {
    if (reusedRunOf(scenario)) continue;
    const id = scenarioIdOf(scenario);
    const twin = namesById.get(id) ?? scenario.name;
    if (twin !== scenario.name) {
      throw new InputError(
        `The scenarios "${twin}" and "${scenario.name}" both have the id "${id}", so they would share their tapes. ` +
          "Give one of them another id. A scenario with no id has its name as one.",
      );
    }
    namesById.set(id, twin);
  }
}

const isNameOrScriptedModel = (model: Model | string): boolean =>
  typeof model === "string" || model.scripted !== undefined;

export function jobForTrial(loaded: LoadedCase, trial: number, batchSeed: number): RunJob {
  const { scenario, row, modules, seed = batchSeed } = loaded;
  return { scenario, modules, file: row.file, key: { scenario: row.scenario, variant: row.variant, trial, seed } };
}
