import { z } from "zod";
import type { AnyState } from "../agents/definitions.ts";
import { adapterOf } from "../agents/runtime.ts";
import { hasCapability } from "../host/adapter.ts";
import type { Caller, Model } from "../host/scope.ts";
import { InputError } from "../input/errors.ts";
import { parseInput } from "../input/parse-input.ts";
import { combineAlways } from "../scoring/always/combine.ts";
import { type Always, alwaysSchemaOf } from "../scoring/always/schema.ts";
import type { Check } from "../scoring/check.ts";
import { scoresSchema } from "../scoring/custom-scores.ts";
import { mergeExpectations } from "../scoring/expect/merge.ts";
import {
  type Expectation,
  type ExpectationInput,
  expectationSchema,
  variantExpectationSchema,
} from "../scoring/expect/schema.ts";
import { findKeyUnsupportedByAdapter } from "./capabilities.ts";
import { DEFAULT_VARIANT, MAX_TRIALS } from "./defaults.ts";
import { withoutInheritedId, withScenarioLineage } from "./lineage.ts";
import { type Basis, basedOnSchema, type Perturbation, perturbationSchema } from "./perturbation.ts";
import type { Setup } from "./setup.ts";

interface ScenarioDefinition<State, Expect, Rules> extends Setup<State, Expect, Rules> {
  name: string;
  /** Seeds its random draws and names its tapes. By default it is `name`, so a renamed scenario gives its old name here. */
  id?: string;
  /** Names to choose it by, with `--tag`. */
  tags?: readonly string[];
  /** How often to run it, unless the command line says. */
  trials?: number;
  /** The share of its trials that must pass, for a scenario on a real model. */
  minPassRate?: number;
  /** What happens to the conversation that the other keys did not plan. `offbook explore` finds these. */
  perturb?: readonly Perturbation[];
  /** The run whose random draws and tape it uses. In YAML it also takes that scenario's keys. */
  basedOn?: Basis;
  /** Agents and tools that an expectation names, though they exist only at run time or in another process. */
  knownNames?: readonly string[];
  /** The first is the baseline. */
  variants?: Readonly<Record<string, Partial<Setup<State, Expect, Rules>>>>;
}

export type ScenarioOptions<State> = ScenarioDefinition<State, ExpectationInput, Always<State>>;
/** An interface, so that users' declaration files can name it. */
export interface Scenario extends Readonly<ScenarioDefinition<unknown, Expectation, Check<unknown>>> {}

const schemaRequiringKind = (kinds: string[], makers: string): z.ZodType =>
  z.custom((value) => kinds.includes((value as { kind?: string })?.kind ?? ""), `Expected a value made by ${makers}`);
const schemaRequiringMethod = <Value>(method: string, makers: string): z.ZodCustom<Value, Value> =>
  z.custom<Value>((value) => typeof Object(value)[method] === "function", `Expected a value made by ${makers}`);
const functionSchema = z.custom((value) => typeof value === "function", "Expected a function");

export const modelSchema = schemaRequiringMethod<Model>("open", "scriptedModel() or liveModel()");

const speechFaultConditionSchema = z.strictObject({
  service: z.enum(["recognition", "synthesis"]),
  on: z.union([z.int().min(1), z.array(z.int().min(1)).min(1)]).optional(),
  rate: z.number().min(0).max(1).optional(),
});

const voiceSchema = z.strictObject({
  wordsPerMinute: z.number().positive(),
  detectionMs: z.number().nonnegative(),
  recognitionMs: z.number().nonnegative(),
  synthesisMs: z.number().nonnegative(),
  faults: z.array(
    z.union([
      speechFaultConditionSchema.extend({ delayMs: z.number().nonnegative() }),
      speechFaultConditionSchema.extend({ error: z.string() }),
    ]),
  ),
});

export const setupSchema = z.strictObject({
  agent: schemaRequiringKind(["agent", "adapter"], "agent(), or by an adapter such as livekit()"),
  from: z
    .custom(
      (value) => Number.isInteger(Object(value).turns) && "open" in Object(value),
      "Expected a value made by playback()",
    )
    .optional(),
  caller: schemaRequiringMethod("call", "script() or simulatedCaller()").optional(),
  model: modelSchema.optional(),
  models: z.record(z.string(), z.union([z.string().min(1), modelSchema])).optional(),
  agents: z.array(schemaRequiringKind(["agent"], "agent()")).optional(),
  harness: schemaRequiringKind(["harness"], "harness()").optional(),
  state: functionSchema.optional(),
  instructions: z.record(z.string(), z.union([z.string(), functionSchema])).optional(),
  tools: z.record(z.string(), functionSchema).optional(),
  http: z.array(schemaRequiringMethod("run", "msw's http or graphql")).optional(),
  allowHosts: z.array(z.string()).optional(),
  voice: z.union([z.boolean(), voiceSchema.partial()]).optional(),
  startDate: z.union([z.iso.datetime({ offset: true }), z.iso.date()]).optional(),
  expect: expectationSchema.optional(),
  check: functionSchema.optional(),
  always: alwaysSchemaOf(z.custom((value) => typeof value === "function"))
    .transform((always) => combineAlways(always as Always<unknown>))
    .optional(),
  scores: scoresSchema.optional(),
});

export const variantSchema = setupSchema.extend({ expect: variantExpectationSchema }).partial();

export const scenarioSchema = setupSchema.extend({
  name: z.string().min(1),
  id: z.string().min(1).optional(),
  tags: z.array(z.string().min(1)).optional(),
  trials: z.int().min(1).max(MAX_TRIALS).optional(),
  knownNames: z.array(z.string()).optional(),
  minPassRate: z.number().min(0).max(1).optional(),
  perturb: z.array(perturbationSchema).optional(),
  basedOn: basedOnSchema.optional(),
  variants: z.record(z.string(), variantSchema).optional(),
});

const MISSING_MODEL_PROBLEM = { key: "model", problem: "Expected a value made by scriptedModel() or liveModel()" };
const validatedScenarios = new WeakSet<object>();

/** Parsing a scenario again changes nothing, so `scenario({ ...other, name })` derives one from another. */
export function scenario<State = AnyState>(options: ScenarioOptions<State>): Scenario {
  if (validatedScenarios.has(options)) return options as Scenario;
  const subject = typeof options?.name === "string" ? `The scenario "${options.name}"` : "A scenario";
  const own = withoutInheritedId(parseInput(scenarioSchema, options, subject), options);
  const parsed = Object.freeze(withScenarioLineage(own, options)) as Scenario;
  for (const variant of variantNames(parsed)) {
    const overrides = parsed.variants?.[variant];
    const setup = withOverrides(parsed, overrides);
    if (!setup.agent) continue;
    const lacksModel = !setup.model && !parsed.model && needsModel(setup);
    const { key, problem } = lacksModel
      ? MISSING_MODEL_PROBLEM
      : (findKeyUnsupportedByAdapter(setup, overrides?.agent ? overrides : setup) ??
        findExpectationOnPlayedTurn(setup) ??
        {});
    if (key)
      throw new InputError(`${subject}${overrides ? `, under the variant ${variant}` : ""}, at ${key}: ${problem}`, [
        key,
      ]);
  }
  validatedScenarios.add(parsed);
  return parsed;
}

/** The recording alone would decide it, and a user who counts from the first new turn would not be told. */
function findExpectationOnPlayedTurn({ from, expect }: Scenario): { key: string; problem: string } | undefined {
  const played = from && Object.keys(expect?.afterTurn ?? {}).find((turn) => Number(turn) <= from.turns);
  if (!played) return undefined;
  const problem = `Turn ${played} of afterTurn is played from the recording. The first new turn is ${from.turns + 1}.`;
  return { key: "expect", problem };
}

export function variantNames({ variants = {} }: Scenario): string[] {
  const names = Object.keys(variants);
  return names.length > 0 ? names : [DEFAULT_VARIANT];
}

/** The scenario with that variant's overrides in place. */
export function withVariant(base: Scenario, variant: string): Scenario {
  const names = variantNames(base);
  if (!names.includes(variant)) {
    throw new InputError(`The scenario "${base.name}" has no variant ${variant}. It has: ${names.join(", ")}.`);
  }
  const overrides = base.variants?.[variant];
  if (!overrides) return base;
  const setup = withOverrides(base, overrides);
  // An `undefined` removes a key. Keeping the baseline's instead would compare it with itself.
  const lacking = (["agent", "caller", "model"] as const).find(
    (key) => !setup[key] && (key !== "model" || needsModel(setup)) && (key !== "caller" || base.caller),
  );
  if (lacking) throw new InputError(`The variant ${variant} of "${base.name}" has undefined for its ${lacking}.`);
  return hasCapability(adapterOf(setup), "replacesModel") ? setup : { ...setup, model: undefined, models: undefined };
}

/** `scenario` has its variant's overrides in place. Only `start()` takes one that has no caller. */
export function requireCaller({ name, caller }: Scenario, file?: string): Caller {
  if (caller) return caller;
  throw new InputError(
    `${file ? `${file}: ` : ""}The scenario "${name}" has no caller. Give it a script() or a simulatedCaller(), or drive it from a test with start().`,
  );
}

function needsModel(setup: Scenario): boolean {
  const adapter = adapterOf(setup);
  return hasCapability(adapter, "replacesModel") && !adapter.providerModel;
}

function withOverrides(base: Scenario, overrides: Partial<Scenario> = {}): Scenario {
  // By name, so that a variant with a stand-in of its own does not let the other real tools run.
  const byName = <Key extends "instructions" | "models" | "tools" | "scores">(key: Key): Scenario[Key] =>
    overrides[key] ? ({ ...base[key], ...overrides[key] } as Scenario[Key]) : base[key];
  const expect = overrides.expect ? mergeExpectations(base.expect, overrides.expect) : base.expect;
  return {
    ...base,
    ...overrides,
    expect,
    instructions: byName("instructions"),
    models: byName("models"),
    tools: byName("tools"),
    scores: byName("scores"),
  };
}
