/**
 * In a regrade no tool has run, so a check must not read what a tool could have changed. This finds those values, from
 * what `exposeReadsPlugin` reports: whatever a function other than the scenarios' grading is handed or may write to.
 */
import { types } from "node:util";
import { currentStoredRunScope } from "../../../engine/scenario/stored-run-scope.ts";
import { exposeReadsPlugin, type ReadReporter, type ReportedVariable, USE_ID_PATTERN } from "./expose-reads.ts";
import type { ModuleNode } from "./module-graph.ts";
import { isObject, isPlainData, isStandardSchema } from "./module-state.ts";
import { isStatelessPackageExport, mayHideState, specifierOfExport } from "./packages.ts";
import { SharedModuleLoad, stateReporter } from "./shared-load.ts";
import { compilerSettings } from "./source-file.ts";
import { EVERY_KEY, type VariableUse } from "./variable-use.ts";

interface DeclaredVariable extends ReportedVariable {
  getValue(): unknown;
  /** The module that was loading. */
  node: ModuleNode | undefined;
}

/** Their functions read what the run may have written. */
const STORAGE_PACKAGE_PATTERN = /^(node:)?(fs|fs\/promises|child_process)$|^(fs-extra|graceful-fs)$|sqlite/;
/** They never change what they are given. An adapter may hand it to its framework. */
const NON_MUTATING_PACKAGE_PATTERN = /^offbook$|^(zod|msw)(\/|$)/;
const BUILT_IN_DATA_CLASSES: readonly unknown[] = [Map, Set, Date, RegExp, URL];
const MUTABLE_READ_ADVICE =
  "No tool runs in a regrade. Keep what tools change in the scenario's state, and freeze constant data at every depth, with Object.freeze.";

export class MutableValueReadGuard {
  readonly #variables: DeclaredVariable[] = [];
  readonly #variablesByUse = new Map<string, DeclaredVariable>();
  /** What code other than the grading can reach. */
  readonly #handedOn: unknown[] = [];
  /** Among those, what may be changed even if it is a function. */
  readonly #written = new Set<unknown>();
  /** Offbook's own values, schemas and handlers. */
  readonly #stateless = new WeakSet<object>([globalThis, process]);
  /** By use, the last value that was found to be constant. */
  readonly #constantValues = new Map<string, unknown>();
  #gradingSource = "";
  #hasUnloadedCode = false;
  #shared: Set<unknown> | undefined;

  /** Make it before users' modules are loaded. */
  constructor() {
    Object.assign(compilerSettings, { plugin: exposeReadsPlugin, version: import.meta.url, cacheFolder: "regrade" });
    Object.assign(stateReporter, this.#createReporter());
  }

  /** `hasUnloadedCode` is set if a run would load more of users' modules. */
  finishLoading(gradingFunctions: readonly unknown[], hasUnloadedCode: boolean): void {
    this.#gradingSource = [...new Set(gradingFunctions.map(String))].join();
    this.#hasUnloadedCode ||= hasUnloadedCode;
  }

  #createReporter(): ReadReporter {
    const atLoad =
      (note: (value: unknown, callee?: unknown) => unknown) =>
      <T>(value: T, callee?: unknown): T => {
        if (stateReporter.active && isObject(value)) note(value, callee);
        return value;
      };
    return {
      declared: (getValue, variable) => {
        const declared = { ...variable, getValue, node: SharedModuleLoad.current()?.node };
        this.#variables.push(declared);
        for (const id of Object.keys(variable.uses)) this.#variablesByUse.set(id, declared);
      },
      used: (value, id) => {
        const variable = this.#variablesByUse.get(id);
        const scope = variable && currentStoredRunScope();
        if (!scope || (this.#constantValues.has(id) && this.#constantValues.get(id) === value)) return value;
        if (this.#mayHaveChanged(value, variable, variable.uses[id] as VariableUse))
          throwIfReadInRegrade(variable.name);
        this.#constantValues.set(id, value);
        return value;
      },
      usedUnknown: throwIfReadInRegrade,
      importsLater: () => {
        this.#hasUnloadedCode = true;
      },
      receiver: atLoad((value) => this.#written.add(value)),
      passedTo: atLoad((value, callee) => {
        const specifier = specifierOfExport(callee);
        if (specifier && !NON_MUTATING_PACKAGE_PATTERN.test(specifier)) this.#handedOn.push(value);
      }),
      returnedBy: atLoad((value, callee) => {
        if (isStatelessPackageExport(callee) && !Array.isArray(value)) this.#stateless.add(value as object);
        else if (mayHideState(value, callee)) for (const each of this.#reach([value])) this.#written.add(each);
      }),
    };
  }

  #mayHaveChanged(value: unknown, variable: DeclaredVariable, { keys }: VariableUse): boolean {
    if (variable.isReassigned) return true;
    const specifier = specifierOfExport(value);
    if (specifier !== undefined && value !== process) return STORAGE_PACKAGE_PATTERN.test(specifier);
    const { containers, values } = valuesAtKeys(value, keys);
    const isFixed = (each: unknown): boolean => typeof each === "function" || this.#isStateless(each);
    const imports = variable.isLiteral || values.every(isFixed) ? [] : (variable.node?.withImports() ?? []);
    // A run loads such a module in its own world, where the time and the random draws are others.
    if ([...imports].some(({ usedRealGlobals }) => usedRealGlobals) && value !== process) return true;
    // An import follows the variable that it names.
    const followed = variable.isImported ? this.#variables.filter((each) => each.isReassigned && each.isExported) : [];
    if (followed.some((each) => [...containers, ...values].includes(readVariable(each)))) return true;
    this.#shared ??= this.#findShared();
    const shared = this.#shared;
    return [...containers, ...this.#reach(values)].some((each) => shared.has(each));
  }

  #findShared(): Set<unknown> {
    const gradingUses = new Set(this.#gradingSource.match(USE_ID_PATTERN));
    for (const variable of this.#variables) {
      const value = readVariable(variable);
      if (this.#hasUnloadedCode && (variable.isExported || variable.isImported)) this.#handedOn.push(value);
      for (const [id, { keys, kind }] of Object.entries(variable.uses)) {
        for (const each of valuesAtKeys(value, keys).values) {
          if (kind === "assign" || (kind === "method" && mayHaveMutatingMethods(each))) this.#written.add(each);
          else if (kind === "read" && !gradingUses.has(id)) this.#handedOn.push(each);
        }
      }
    }
    const instances = [...this.#reach(this.#variables.map(readVariable))].filter(isClassInstance);
    const reached = this.#reach([...this.#handedOn, ...this.#written, ...instances]);
    return new Set([...reached].filter((each) => this.#written.has(each) || isMutable(each)));
  }

  #isStateless(value: unknown): boolean {
    if (!isObject(value) || types.isProxy(value)) return false;
    return this.#stateless.has(value) || specifierOfExport(value) !== undefined || isStandardSchema(value);
  }

  /** The objects among `roots`, and all that they hold. */
  #reach(roots: readonly unknown[]): Set<object> {
    const canHoldState = (value: unknown): value is object => isObject(value) && !this.#isStateless(value);
    const reached = new Set(roots.filter(canHoldState));
    for (const object of reached) for (const each of contentsOf(object)) if (canHoldState(each)) reached.add(each);
    return reached;
  }
}

function throwIfReadInRegrade(name: string): void {
  const scope = currentStoredRunScope();
  if (scope)
    throw scope.cannotKnow(`its grading reads ${name}, which the run may have changed. ${MUTABLE_READ_ADVICE}`);
}

function readVariable({ getValue }: DeclaredVariable): unknown {
  try {
    return getValue();
  } catch {
    // Its declaration was never reached.
    return undefined;
  }
}

/** The values that `keys` lead to from `root`, and the objects on the way. */
function valuesAtKeys(root: unknown, keys: readonly string[]): { containers: object[]; values: unknown[] } {
  let [containers, values]: [object[], unknown[]] = [[], [root]];
  for (const key of keys) {
    const objects = values.filter(isObject);
    containers = containers.concat(objects);
    values = objects.flatMap((object) => (key === EVERY_KEY ? contentsOf(object) : [fieldOf(object, key)]));
  }
  return { containers, values };
}

/** It calls no getter but those by which a module re-exports. */
function fieldOf(object: object, key: string | symbol): unknown {
  if (types.isProxy(object)) return undefined;
  return "__esModule" in object ? Reflect.get(object, key) : Object.getOwnPropertyDescriptor(object, key)?.value;
}

function contentsOf(object: object): unknown[] {
  if (types.isProxy(object) || ArrayBuffer.isView(object)) return [];
  const keys = typeof object === "function" ? Object.keys(object) : Reflect.ownKeys(object);
  const items = object instanceof Map || object instanceof Set ? [...object.keys(), ...object.values()] : [];
  return [...items, ...keys.map((key) => fieldOf(object, key))];
}

const isClassInstance = (value: object): boolean =>
  types.isProxy(value) ||
  (typeof value === "object" &&
    !isPlainData(value) &&
    !BUILT_IN_DATA_CLASSES.includes(Object.getPrototypeOf(value).constructor));

function isMutable(value: object): boolean {
  if (types.isProxy(value)) return true;
  if (value instanceof RegExp) return value.global || value.sticky;
  return typeof value !== "function" && !(isPlainData(value) && Object.isFrozen(value));
}

/** The methods of a plain object or a function are users' own code, which reports for itself. */
function mayHaveMutatingMethods(value: unknown): boolean {
  if (typeof value === "function") return String(value).startsWith("class");
  return isObject(value) && isMutable(value) && (Array.isArray(value) || !isPlainData(value));
}
