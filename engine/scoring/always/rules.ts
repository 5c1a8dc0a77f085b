/** Holds the calls of a run to one rule of `always`. */

import { inspect } from "node:util";
import { createFailure, type Failure } from "../../trace/failure.ts";
import type { Json } from "../../trace/json.ts";
import { isAgentNamed } from "../../trace/shared-id.ts";
import { describeValue, findMismatch } from "../match.ts";
import type { PossiblySucceededCall } from "./effective-calls.ts";
import { type AtMostOnceRule, agentsNamedBy, type OnlyAfterRule, prerequisiteOf, type Rule } from "./schema.ts";

interface Violation {
  call: PossiblySucceededCall;
  /** The words that follow "went through". */
  circumstance: string;
  /** Why the trace cannot show that the rule was broken, if it cannot. */
  doubt?: string | undefined;
}

/** The first call that breaks the rule, or else the first that may have. */
export function ruleFailure(rule: Rule, calls: readonly PossiblySucceededCall[]): Failure | undefined {
  const exceptions = [rule.unless ?? []].flat();
  const counted = calls.filter(
    (call) => call.name === rule.tool && !exceptions.some((each) => matchesInputAndOutput(call, each)),
  );
  let undecided: Failure | undefined;
  for (const { call, circumstance, doubt = uncertainOutcomeReasonOf(call) } of violationsOf(rule, counted, calls)) {
    if (doubt && undecided) continue;
    const detail = { rule: describeRule(rule), received: describeCall(call), seq: call.seq };
    if (!doubt) {
      const message = `The rule "${detail.rule}" is broken: ${call.name} went through ${circumstance}.`;
      return createFailure("always.failed", { ...detail, message });
    }
    undecided = createFailure("bench.check", {
      ...detail,
      message: `The rule "${detail.rule}" cannot be checked: ${doubt}. Check the state with a function instead.`,
    });
  }
  return undecided;
}

function violationsOf(
  rule: Rule,
  counted: PossiblySucceededCall[],
  all: readonly PossiblySucceededCall[],
): Iterable<Violation> {
  if ("onlyAfter" in rule) return callsWithoutPrerequisite(rule, counted, all);
  if ("atMostOnce" in rule) return repeatedCalls(rule, counted);
  return counted
    .filter(({ agent }) => agentsNamedBy(rule).some((name) => isAgentNamed(agent, name)))
    .map((call) => ({ call, circumstance: `in ${call.agent}` }));
}

function* callsWithoutPrerequisite(
  rule: OnlyAfterRule,
  counted: PossiblySucceededCall[],
  all: readonly PossiblySucceededCall[],
): Iterable<Violation> {
  const prerequisite = prerequisiteOf(rule);
  const pairs = sharedArgumentPairs(rule);
  const [ownNames, otherNames] = [pairs.map(([own]) => own), pairs.map(([, other]) => other)];
  const byArguments = new Map<string, PossiblySucceededCall[]>();
  for (const call of all) {
    if (call.name !== prerequisite.name) continue;
    if (!matchesInputAndOutput(call, call.isCertain ? prerequisite : { input: prerequisite.input })) continue;
    const values = argumentValuesOf(call, otherNames);
    // Otherwise a misspelt name, which both calls lack, would make any two calls alike.
    if (values.includes(undefined)) continue;
    const key = inspectWithSortedKeys(values);
    byArguments.get(key)?.push(call) ?? byArguments.set(key, [call]);
  }
  for (const call of counted) {
    const candidates = byArguments.get(inspectWithSortedKeys(argumentValuesOf(call, ownNames))) ?? [];
    if (candidates.some((other) => other !== call && other.isCertain && isKnownToPrecede(other, call))) continue;
    const possible = candidates.find((other) => other !== call && mayPrecede(other, call));
    const overlap = `${call.name} began while ${prerequisite.name} was running, and may or may not have waited for it`;
    yield {
      call,
      circumstance: `before any such call to ${prerequisite.name} had succeeded`,
      doubt: possible && (uncertainOutcomeReasonOf(possible) ?? overlap),
    };
  }
}

function isKnownToPrecede(first: PossiblySucceededCall, second: PossiblySucceededCall): boolean {
  // Results are recorded at the end of their instant, after all the calls of their round.
  if (first.seq < second.seq) return first.endMs <= second.atMs;
  // A task or a sub-agent that `second` started, and waited for.
  return first.endSeq < second.endSeq && (first.agent !== second.agent || first.session !== second.session);
}

const mayPrecede = (first: PossiblySucceededCall, second: PossiblySucceededCall): boolean =>
  (first.isCertain ? first.endMs : first.atMs) <= second.endMs &&
  (first.seq < second.seq || second.endMs > second.atMs);

function* repeatedCalls({ same }: AtMostOnceRule, counted: PossiblySucceededCall[]): Iterable<Violation> {
  const earlier = new Map<string, PossiblySucceededCall>();
  for (const call of counted) {
    const key = inspectWithSortedKeys(same === undefined ? call.input : argumentValuesOf(call, [same].flat()));
    const first = earlier.get(key);
    if (first) yield { call, circumstance: "a second time", doubt: uncertainOutcomeReasonOf(first) };
    if (!first?.isCertain) earlier.set(key, call);
  }
}

const uncertainOutcomeReasonOf = ({ name, isCertain }: PossiblySucceededCall): string | undefined =>
  isCertain ? undefined : `nothing shows whether a call to ${name} went through`;

const matchesInputAndOutput = (call: PossiblySucceededCall, patterns: { input?: unknown; output?: unknown }): boolean =>
  (["input", "output"] as const).every((key) => patterns[key] === undefined || !findMismatch(call[key], patterns[key]));

const argumentValuesOf = ({ input }: PossiblySucceededCall, names: readonly string[]): (Json | undefined)[] =>
  names.map((name) => (Object.hasOwn(Object(input), name) ? Object(input)[name] : undefined));

function sharedArgumentPairs({ same = [] }: Pick<OnlyAfterRule, "same">): [own: string, other: string][] {
  if (typeof same === "string") return [[same, same]];
  return Array.isArray(same) ? same.map((name) => [name, name]) : Object.entries(same);
}

/** The same for equal values, whatever the order of their keys. */
const inspectWithSortedKeys = (value: unknown): string =>
  inspect(value, {
    sorted: true,
    compact: true,
    depth: null,
    maxArrayLength: null,
    maxStringLength: null,
    breakLength: Number.POSITIVE_INFINITY,
  });

/** The rule's identity too. It leaves out `unless`, so that one more wording of a refusal makes no new rule. */
function describeRule(rule: Rule): string {
  if ("neverIn" in rule) return `${rule.tool} never in ${agentsNamedBy(rule).toSorted().join(" or ")}`;
  const names = sharedArgumentPairs(rule).map(([own, other]) => (own === other ? own : `${own} as ${other}`));
  const shared = names.length > 0 ? ` for the same ${names.toSorted().join(" and ")}` : "";
  if ("atMostOnce" in rule) return `${rule.tool} at most once${rule.same ? shared : " for the same arguments"}`;
  const { name, input, output } = prerequisiteOf(rule);
  const given = input === undefined ? "" : `(${inspectWithSortedKeys(input)})`;
  return `${rule.tool} only after ${name}${given}${output === undefined ? "" : ` gives ${inspectWithSortedKeys(output)}`}${shared}`;
}

const describeCall = ({ name, input, output }: PossiblySucceededCall): string =>
  `${name}(${describeValue(input)})${output === undefined ? "" : ` giving ${describeValue(output)}`}`;
